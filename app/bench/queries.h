/* SPDX-License-Identifier: BSD-3-Clause */
/* A stream of keys to look up, in batches of 64, with the answers that they must get. */
#ifndef BENCH_QUERIES_H
#define BENCH_QUERIES_H

#include <cuckoo/common.h>

#include "packet/key.h"

/* One bit for each key. */
struct query_answer {
	uint64_t hits;
	uint64_t odd_hits; /* on a key with an odd number, to tell one flow from another */
};

/* The cells of a table of results. The sizes end with 0, and the percentages with -1. */
const uint32_t *table_sizes(void);
extern const int hit_percents[];

/* Makes the stream anew, for a table of the keys numbered below `flows`. */
void queries_draw(enum ip_family family, uint32_t flows, int hit_percent);
/*
 * The keys of the next batch, side by side. Contenders share the stream, so none meets keys that
 * another has just fetched the lines for.
 */
const uint8_t *queries_next(struct query_answer *answer);

#endif
