/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts of the lookup suite share: a pair of filled tables, queries, and printing. */
#ifndef BENCH_LOOKUP_BENCH_H
#define BENCH_LOOKUP_BENCH_H

#include "lookup_worker.h"
#include "results.h"

#define HIT_RATE_COUNT 4U

extern const unsigned hit_percents[HIT_RATE_COUNT];

struct lookup_bench {
	struct results *results;
	bool quick;
	struct schedule schedule; /* for all but the headline cells */
	struct queries queries;
	uint32_t flows;
	struct filled_table tables[PAIR];
};

/* Starts zeroed. */
struct geometric_mean {
	double logarithms[PAIR];
	unsigned cells;
};

/* Every function that returns false has said why. */

/* Whether about this much memory is free. */
bool bench_has_memory(uint32_t flows, size_t bytes_per_flow);
/* Fills our table, and the peer's if wanted. Either way, end with bench_release(). */
bool bench_fill(struct lookup_bench *bench, enum traffic_kind traffic, uint32_t flows,
                bool with_peer);
/* Checks the counters, unless the measurement has already failed. */
bool bench_release(struct lookup_bench *bench, bool done);

/* Draws the queries of one cell for the filled tables. */
void bench_draw(struct lookup_bench *bench, unsigned hit_percent);
/* A worker for each table, far apart in the stream so that neither fetches for the other. */
void bench_workers(struct lookup_bench *bench, struct lookup_worker workers[PAIR]);
/* Times two workers against each other, and checks their answers. */
bool bench_race(const struct lookup_bench *bench, struct lookup_worker workers[PAIR],
                struct figure times[PAIR]);
/* Times our table beside what is no flow table, or alone if `peer` is NULL, and prints. */
bool bench_challenge(struct lookup_bench *bench, const char *prefix, const char *peer,
                     struct contender challenger);

/* Names the case after the cell that was drawn last. With no `peer`, there is only one time. */
void bench_print(const struct lookup_bench *bench, const char *prefix, const char *peer,
                 const struct figure times[]);

void mean_add(struct geometric_mean *mean, const struct figure times[PAIR]);
/* Beside rte_hash. A mean of fewer than `cells` is named so, and one of none is left out. */
void mean_print(const struct lookup_bench *bench, const struct geometric_mean *mean,
                const char *suffix, unsigned cells);

#endif
