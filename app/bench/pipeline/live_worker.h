/* SPDX-License-Identifier: BSD-3-Clause */
/* A live engine, and a thread that is its worker and times every burst. */
#ifndef BENCH_PIPELINE_LIVE_WORKER_H
#define BENCH_PIPELINE_LIVE_WORKER_H

#include <pthread.h>
#include <stdatomic.h>

#include "traffic.h"

#define TIME_BIN_NANOS 20U
#define TIME_BINS 500000U /* the last takes all from 10 ms up */

struct live_worker {
	/* Constant while it runs. */
	struct cuckooflow *engine;
	unsigned number;
	uint32_t flows;
	pthread_t thread;

	atomic_bool stopping; /* set by the control thread */

	/* The thread's own, until it has stopped. */
	_Alignas(64) uint64_t bursts;
	uint32_t bins[TIME_BINS];
};

/* Makes and starts a live engine, with a flows file unless that is NULL. Says why if it fails. */
struct cuckooflow *live_engine_start(struct cuckooflow_config config, const struct scratch *scratch,
                                     const char *flows);
struct cuckooflow *live_engine_with_policy(struct cuckooflow_config config,
                                           struct cuckooflow_policy *policy);
bool live_start_dpdk(void); /* with room for rte_hash */
struct cuckooflow_policy *live_policy_read(const struct scratch *scratch, const char *flows);

/*
 * It sends random packets of the flows numbered below `flows`, or if that is 0, packets that each
 * begin a new flow. Says why if it fails.
 */
bool live_worker_start(struct live_worker *worker, struct cuckooflow *engine, unsigned number,
                       uint32_t flows);
void live_worker_stop(struct live_worker *worker);

/* The microseconds within which `share` of the bursts ended. */
double live_worker_percentile(const struct live_worker *worker, double share);

#endif
