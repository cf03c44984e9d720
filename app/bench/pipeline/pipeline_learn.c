/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * New flows learned a second on a live engine, while as many expire. The worker offers more than
 * the control thread can take, so the rate is the control thread's.
 */
#include "live_worker.h"
#include "pipeline.h"
#include "text/text.h"

#define IDLE_MICROS scaled(250000)
#define CAPACITY scaled(8000000) /* more than that timeout lets live at once */
#define ROUNDS 5U

static void run_control(struct cuckooflow *engine, double seconds)
{
	for (double end = clock_seconds() + seconds; clock_seconds() < end;)
		cuckooflow_control(engine);
}

static void count_ended(void *context, const struct cuckooflow_flow *flow)
{
	*(uint64_t *)context += flow->total.packets;
}

static bool measure_rate(enum cuckooflow_table table, double *rate)
{
	static struct live_worker worker;
	uint64_t ended = 0;
	struct cuckooflow *engine =
		live_engine_start((struct cuckooflow_config){.learn = true,
	                                                     .idle_timeout = IDLE_MICROS,
	                                                     .table = table,
	                                                     .capacity = CAPACITY,
	                                                     .on_end = count_ended,
	                                                     .context = &ended},
	                          NULL, NULL);
	const struct cuckooflow_stats *stats;
	uint64_t before;
	double start;
	bool right;

	if (!engine || !live_worker_start(&worker, engine, 0)) {
		cuckooflow_destroy(engine);
		return false;
	}
	run_control(engine, 3.0 * IDLE_MICROS / MICROS_PER_SECOND);
	before = cuckooflow_stats(engine, NULL)->learned;
	start = clock_seconds();
	run_control(engine, 4.0 * IDLE_MICROS / MICROS_PER_SECOND);
	*rate = 1e-6 * (double)(cuckooflow_stats(engine, NULL)->learned - before) /
	        (clock_seconds() - start);
	live_worker_stop(&worker);
	cuckooflow_finish(engine);
	stats = cuckooflow_stats(engine, NULL);
	right = stats->learned + stats->learn_refused == stats->packets &&
	        ended == stats->expired && stats->learned == stats->expired + stats->flows;
	if (!right)
		report("the flows that were learned and expired do not add up; this is a bug");
	cuckooflow_destroy(engine);
	return right;
}

bool pipeline_learn(const struct pipeline *pipeline)
{
	struct result result = {"learn while expiring", "M flows/s", .more_is_better = true,
	                        .peer = "rte_hash"};
	unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	double rates[PAIR][ROUNDS];
	bool done = live_start_dpdk();

	for (unsigned round = 0; done && round < rounds; round++)
		done = measure_rate(CUCKOOFLOW_TABLE_CUCKOO, &rates[OURS][round]) &&
		       measure_rate(CUCKOOFLOW_TABLE_RTE_HASH, &rates[PEER][round]);
	if (done) {
		result.ours = summarize(rates[OURS], rounds);
		result.theirs = summarize(rates[PEER], rounds);
		results_print(pipeline->results, &result);
	}
	return done;
}
