/* SPDX-License-Identifier: BSD-3-Clause */
/* A stream of keys to look up, in bursts, with the answers that they must get. */
#ifndef BENCH_QUERIES_H
#define BENCH_QUERIES_H

#include <cuckoo/common.h>

#include "packet/key.h"

enum traffic_kind {
	TRAFFIC_IPV4,
	TRAFFIC_IPV6,
	TRAFFIC_ZIPF, /* half the flows are of each family, and the nth busiest gets 1/n as much */
};

struct query_mix {
	enum traffic_kind traffic;
	uint32_t flows; /* the table holds the keys numbered below this */
	uint32_t churning; /* the last of those, which come and go, and are never asked for */
	unsigned hit_percent;
};

/* One bit for each key of a burst. */
struct query_answer {
	uint64_t hits;
	uint64_t odd_hits; /* on a key with an odd number, to tell one flow from another */
	uint64_t ipv6;
};

struct queries {
	struct query_mix mix;
	size_t key_stride;
	uint8_t *keys;
	struct query_answer *answers;
	size_t burst_count;
};

struct flow_key traffic_key(enum traffic_kind traffic, uint64_t number);

/* Says so when out of memory. Either way, end with queries_free(). */
bool queries_init(struct queries *queries, size_t keys);
void queries_free(struct queries *queries);

/* A miss is drawn uniformly from far more keys than any table holds, all numbered below 2^33. */
void queries_draw(struct queries *queries, struct query_mix mix);

/* Starts to fetch a later burst: a worker has just parsed its keys, and never waits for them. */
const uint8_t *queries_burst(const struct queries *queries, size_t burst);

#endif
