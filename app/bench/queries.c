/* SPDX-License-Identifier: BSD-3-Clause */
#include "queries.h"

#include <rte_prefetch.h>

#include "harness.h"
#include "keys.h"

#define BATCHES_MAX (8 * MEBI / CUCKOO_BURST_MAX) /* 128 MiB of keys, which no cache can learn */

const int hit_percents[] = {0, 5, 50, 100, -1};

static uint8_t *keys;
static struct query_answer answers[BATCHES_MAX];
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

void queries_draw(enum ip_family family, uint32_t flows, int hit_percent)
{
	const size_t key_size = flow_key_size(family);
	uint64_t random = (uint64_t)flows * 100 + hit_percent;

	if (!keys)
		keys = bench_allocate(BATCHES_MAX * CUCKOO_BURST_MAX * sizeof(struct flow_key));
	batch_bytes = CUCKOO_BURST_MAX * key_size;
	batch_count = scaled(BATCHES_MAX);
	for (size_t batch = 0; batch < batch_count; batch++) {
		answers[batch] = (struct query_answer){0};
		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++) {
			const uint64_t hit = (int)random_below(&random, 100) < hit_percent;
			const uint64_t number = (hit ? 0 : (uint64_t)flows) +
			                        random_below(&random, hit ? flows : UINT32_MAX);
			const struct flow_key key = numbered_key(number, family);

			memcpy(keys + batch * batch_bytes + i * key_size, &key, key_size);
			answers[batch].hits |= hit << i;
			answers[batch].odd_hits |= (hit & number) << i;
		}
	}
}

const uint8_t *queries_next(struct query_answer *answer)
{
	const size_t batch = next_batch++ & (batch_count - 1);
	const uint8_t *later = keys + ((batch + 2) & (batch_count - 1)) * batch_bytes;

	/* A worker has just parsed its keys, so nobody should be timed waiting for them. */
	for (size_t offset = 0; offset < batch_bytes; offset += RTE_CACHE_LINE_SIZE)
		rte_prefetch1(later + offset);
	*answer = answers[batch];
	return keys + batch * batch_bytes;
}
