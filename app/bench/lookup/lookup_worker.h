/* SPDX-License-Identifier: BSD-3-Clause */
/* What a worker does with parsed packets, and nothing else: look up, count, read the action. */
#ifndef BENCH_LOOKUP_WORKER_H
#define BENCH_LOOKUP_WORKER_H

#include "filled_table.h"
#include "flow/flow_reader.h"

struct lookup_worker {
	_Alignas(RTE_CACHE_LINE_SIZE) struct filled_table *filled;
	struct flow_reader reader;
	const struct queries *queries;
	size_t next_burst;
	struct packet packet;
	uint64_t hits;
	uint64_t wrong_bursts;

	/* May be changed before a run. */
	unsigned burst_size; /* divides CUCKOO_BURST_MAX */
	bool shares_counters;
	struct rte_rcu_qsbr *grace; /* if set, it reports there as reader 0 after each burst */
};

void lookup_worker_init(struct lookup_worker *worker, struct filled_table *filled,
                        enum prefilter_mode prefilter, const struct queries *queries,
                        size_t first_burst);
/* A contender's `run`. It goes round the queries, so `packets` must be whole bursts. */
void lookup_worker_run(void *context, size_t packets);
/* Tells the table what was counted on it. Says what is wrong, if an answer was. */
bool lookup_worker_finish(struct lookup_worker *worker);

#endif
