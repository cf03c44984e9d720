/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A live engine learns ten million flows from nothing, is walked as for `top`, and gives each flow
 * an interim record: the longest that one call holds the control thread up, and a flow's bytes.
 */
#include <math.h>

#include "live_worker.h"
#include "pipeline.h"
#include "text/text.h"

#define FLOWS scaled(10000000)
#define FLOWS_QUICK scaled(2000000)
#define BURSTS_A_TURN 8U
#define ENTRIES_A_SLICE 16384U /* as `top` takes them */

struct growth_trial {
	struct cuckooflow *engine;
	double longest;
	uint64_t records;
};

/* It stands still, until the flows are to give their records. */
static uint64_t now;

static uint64_t read_clock(void)
{
	return now;
}

static void count_record(void *context, const struct cuckooflow_flow *flow,
                         enum cuckooflow_reason reason)
{
	((struct growth_trial *)context)->records +=
		flow->record.packets == 1 && reason == CUCKOOFLOW_REASON_ACTIVE;
}

/* Calls the control side, or with a `walk` that, until there is no more to do. */
static void see_through(struct growth_trial *trial, struct cuckooflow_walk *walk)
{
	for (bool more = true; more;) {
		double start = clock_seconds();

		more = walk ? cuckooflow_walk(trial->engine, walk, ENTRIES_A_SLICE)
		            : cuckooflow_control(trial->engine);
		trial->longest = fmax(trial->longest, clock_seconds() - start);
	}
}

static uint64_t learn(struct growth_trial *trial, size_t flows)
{
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	struct traffic_burst traffic;
	uint64_t sent = 0;

	traffic_burst_init(&traffic);
	while (sent < flows) {
		for (unsigned i = 0; i < BURSTS_A_TURN; i++) {
			traffic_burst_renew(&traffic, &sent, 0);
			cuckooflow_classify(cuckooflow_worker(trial->engine, 0), &traffic.burst,
			                    verdicts);
		}
		see_through(trial, NULL);
	}
	return sent;
}

static void print(const struct pipeline *pipeline, const char *name, size_t flows, const char *unit,
                  double value)
{
	struct result result = {.unit = unit, .ours.value = value};

	snprintf(result.name, sizeof(result.name), "%s flows=%zu", name, flows);
	results_print(pipeline->results, &result);
}

static bool measure(const struct pipeline *pipeline, bool bidirectional)
{
	size_t flows = pipeline->quick ? FLOWS_QUICK : FLOWS;
	struct growth_trial trial = {0};
	struct cuckooflow_walk walk = {sizeof(walk), .min_bytes = UINT64_MAX};
	uint64_t sent;

	trial.engine = live_engine_start((struct cuckooflow_config){.clock = read_clock,
	                                                            .learn = true,
	                                                            .bidirectional = bidirectional,
	                                                            .active_timeout = 1,
	                                                            .on_record = count_record,
	                                                            .context = &trial},
	                                 NULL, NULL);
	if (!trial.engine)
		return false;
	sent = learn(&trial, flows);
	see_through(&trial, &walk);
	now++;
	see_through(&trial, NULL);
	if (trial.records == sent) {
		print(pipeline, bidirectional ? "pause two-way" : "pause", flows, "ms",
		      1e3 * trial.longest);
		print(pipeline, bidirectional ? "memory two-way" : "memory", flows, "bytes/flow",
		      (double)cuckooflow_stats(trial.engine, NULL)->memory_bytes / (double)sent);
	} else {
		report("not every flow was learned and gave its record; check for free memory");
	}
	cuckooflow_destroy(trial.engine);
	return trial.records == sent;
}

bool pipeline_growth(const struct pipeline *pipeline)
{
	return measure(pipeline, false) && measure(pipeline, true);
}
