/* SPDX-License-Identifier: BSD-3-Clause */
#include "queries.h"

#include <math.h>
#include <stdlib.h>

#include <rte_prefetch.h>

#include "keys.h"
#include "memory/huge_pages.h"
#include "text/text.h"

#define BURST_BYTES_MAX (CUCKOO_BURST_MAX * sizeof(struct flow_key))
#define LARGE_PRIME 2654435761U

struct flow_key traffic_key(enum traffic_kind traffic, uint64_t number)
{
	/* The lowest bit picks the action, so the next one picks the family. */
	bool ipv6 = traffic == TRAFFIC_ZIPF ? number & 2 : traffic == TRAFFIC_IPV6;

	return ipv6 ? numbered_ipv6_key(number) : numbered_ipv4_key(number);
}

bool queries_init(struct queries *queries, size_t keys)
{
	size_t count = keys / CUCKOO_BURST_MAX;

	*queries = (struct queries){
		.keys = huge_page_allocator(NUMA_NODE_ANY).allocate(NULL, count * BURST_BYTES_MAX),
		.answers = calloc(count, sizeof(struct query_answer)),
		.burst_count = count,
	};
	if (queries->keys && queries->answers)
		return true;
	report("out of memory; this suite needs about 4 GB");
	return false;
}

void queries_free(struct queries *queries)
{
	if (queries->keys)
		huge_page_allocator(NUMA_NODE_ANY)
			.release(NULL, queries->keys, queries->burst_count * BURST_BYTES_MAX);
	free(queries->answers);
}

static uint64_t draw_hit(const struct query_mix *mix, uint64_t *random)
{
	uint32_t present = mix->flows - mix->churning;
	uint64_t rank;

	if (mix->traffic != TRAFFIC_ZIPF)
		return random_below(random, present);
	/* Zipf's law in its continuous form. The prime keeps the busy flows apart. */
	rank = (uint64_t)pow(present + 1, (double)random_below(random, UINT32_MAX) / UINT32_MAX);
	return rank * LARGE_PRIME % present;
}

void queries_draw(struct queries *queries, struct query_mix mix)
{
	uint64_t random = (uint64_t)mix.flows * 100 + mix.hit_percent;
	uint8_t *place = queries->keys;

	queries->mix = mix;
	queries->key_stride =
		flow_key_size(mix.traffic == TRAFFIC_IPV4 ? FAMILY_IPV4 : FAMILY_IPV6);
	for (size_t burst = 0; burst < queries->burst_count; burst++) {
		struct query_answer answer = {0};

		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++, place += queries->key_stride) {
			uint64_t hit = random_below(&random, 100) < mix.hit_percent;
			uint64_t number =
				hit ? draw_hit(&mix, &random)
				    : (uint64_t)mix.flows + random_below(&random, UINT32_MAX);
			struct flow_key key = traffic_key(mix.traffic, number);

			memcpy(place, &key, queries->key_stride);
			answer.hits |= hit << i;
			answer.odd_hits |= (hit & number) << i;
			answer.ipv6 |= (uint64_t)(key.family == FAMILY_IPV6) << i;
		}
		queries->answers[burst] = answer;
	}
}

const uint8_t *queries_burst(const struct queries *queries, size_t burst)
{
	size_t size = CUCKOO_BURST_MAX * queries->key_stride;
	const uint8_t *later = queries->keys + (burst + 2) % queries->burst_count * size;

	for (size_t offset = 0; offset < size; offset += RTE_CACHE_LINE_SIZE)
		rte_prefetch1(later + offset);
	return queries->keys + burst * size;
}
