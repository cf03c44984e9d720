/* SPDX-License-Identifier: BSD-3-Clause */
#include "queries.h"

#include <rte_prefetch.h>

#include "memory/huge_pages.h"

#define BATCHES_MAX (8 * MEBI / CUCKOO_BURST_MAX) /* 128 MiB of keys, which no cache can learn */

const int hit_percents[] = {0, 5, 50, 100, -1};

static uint8_t *keys;
static struct queries batches[BATCHES_MAX];
static size_t batch_bytes;
static size_t batch_count;
static size_t next_batch;

const uint32_t *table_sizes(void)
{
	/* rte_hash has a power of two of slots. These fill 89 to 90% of them, as they do ours. */
	static const uint32_t usual[] = {58000, 940000, 3770000, 15000000};
	static uint32_t sizes[ARRAY_SIZE(usual) + 1];

	sizes[0] = bench.flows;
	for (size_t i = 0; !bench.flows && i < ARRAY_SIZE(usual) - bench.quick; i++)
		sizes[i] = scaled(usual[i]);
	return sizes;
}

struct flow_key numbered_key(uint64_t number, enum ip_family family)
{
	uint64_t words[5]; /* the ports, and then the addresses */
	struct flow_key key;

	for (size_t i = 0; i <= 2 * address_size(family) / sizeof(*words); i++)
		words[i] = scramble(number += GOLDEN_RATIO);
	flow_key_set(&key, family, IPPROTO_UDP, &words[1], (uint16_t)words[0],
	             (const char *)&words[1] + address_size(family), (uint16_t)(words[0] >> 16));
	return key;
}

void queries_draw(enum ip_family family, uint32_t flows, int hit_percent)
{
	const size_t key_size = flow_key_size(family);
	uint64_t random = (uint64_t)flows * 100 + hit_percent;

	if (!keys)
		keys = transparent_page_allocator.allocate(NULL, BATCHES_MAX * CUCKOO_BURST_MAX *
		                                                         sizeof(struct flow_key));
	require(keys, OUT_OF_MEMORY);
	batch_bytes = CUCKOO_BURST_MAX * key_size;
	batch_count = scaled(BATCHES_MAX);
	for (size_t batch = 0; batch < batch_count; batch++) {
		batches[batch] = (struct queries){keys + batch * batch_bytes};
		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++) {
			const uint64_t hit = (int)random_below(&random, 100) < hit_percent;
			const uint64_t number = (hit ? 0 : (uint64_t)flows) +
			                        random_below(&random, hit ? flows : UINT32_MAX);
			const struct flow_key key = numbered_key(number, family);

			memcpy(keys + batch * batch_bytes + i * key_size, &key, key_size);
			batches[batch].hits |= hit << i;
			batches[batch].odd_hits |= (hit & number) << i;
		}
	}
}

struct queries queries_next(void)
{
	const uint8_t *later = batches[(next_batch + 2) & (batch_count - 1)].keys;

	/* A worker has just parsed its keys, so nobody should be timed waiting for them. */
	for (size_t offset = 0; offset < batch_bytes; offset += RTE_CACHE_LINE_SIZE)
		rte_prefetch1(later + offset);
	return batches[next_batch++ & (batch_count - 1)];
}
