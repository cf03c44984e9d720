/* SPDX-License-Identifier: BSD-3-Clause */
/* A stream of keys to look up, in batches of 64, with the answers that they must get. */
#ifndef BENCH_QUERIES_H
#define BENCH_QUERIES_H

#include <cuckoo/common.h>

#include "harness.h"
#include "packet/key.h"

#define VALUE_SIZE 48U /* which fills a cache line with an IPv4 key */

struct queries {
	const uint8_t *keys; /* side by side */
	uint64_t hits; /* one bit for each key */
	uint64_t odd_hits; /* on a key with an odd number, to tell one flow from another */
};

/* The cells of a table of results. The sizes end with 0, and the percentages with -1. */
const uint32_t *table_sizes(void);
extern const int hit_percents[];

/* Different numbers give different keys, which look random. */
struct flow_key numbered_key(uint64_t number, enum ip_family family);

/* Makes the stream anew, for a table of the keys numbered below `flows`. */
void queries_draw(enum ip_family family, uint32_t flows, int hit_percent);
/* Both sides share the stream, so neither meets keys that the other has fetched the lines for. */
struct queries queries_next(void);

#endif
