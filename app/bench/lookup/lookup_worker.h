/* SPDX-License-Identifier: BSD-3-Clause */
/* A worker's own code from parsed keys on: look up, count, decide, and keep the statistics. */
#ifndef BENCH_LOOKUP_LOOKUP_WORKER_H
#define BENCH_LOOKUP_LOOKUP_WORKER_H

#include "filled_table.h"

struct lookup_worker {
	struct cuckooflow_worker
		worker; /* a copy of one of the engine's, with its own prefilter mode */
	struct filled_table *filled;
	const struct queries *queries;
	size_t next_burst;
	unsigned next_key;
	uint64_t now;
	uint64_t hits;
	uint64_t wrong_bursts;
	unsigned burst_size; /* may be changed before a run; a power of two */
};

/* It stands in for worker 0. */
void lookup_worker_init(struct lookup_worker *worker, struct filled_table *filled,
                        enum cuckooflow_prefilter prefilter, const struct queries *queries,
                        size_t first_burst);
/* A contender's `run`. It goes round the queries, so `packets` must be whole bursts. */
void lookup_worker_run(void *context, size_t packets);
/* Tells the table what was counted on it. Says what is wrong, if an answer was. */
bool lookup_worker_finish(struct lookup_worker *worker);

#endif
