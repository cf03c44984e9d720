/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The tail of a worker's burst time while the control thread changes the table, beside the same
 * table just before, when nothing changed.
 */
#include <errno.h>
#include <unistd.h>

#include "live_worker.h"
#include "pipeline.h"
#include "text/text.h"

#define STAYING ((uint32_t)scaled(500000)) /* the flows that the worker meets */
#define CHANGING (2 * STAYING)
#define PERCENTILE 0.999
#define QUIET_MICROS scaled(250000)
#define ROUNDS 5U

struct latency_trial {
	struct live_worker worker;
	const struct scratch *scratch;
	struct cuckooflow *engine;
	struct cuckooflow_policy *policy; /* for the next change */
};

static bool stay_quiet(struct latency_trial *trial)
{
	(void)trial;
	usleep(QUIET_MICROS);
	return true;
}

static bool apply(struct latency_trial *trial, enum cuckooflow_change_kind kind, size_t removed)
{
	struct cuckooflow_change change = {sizeof(change), kind, trial->policy};
	int error;

	while ((error = cuckooflow_apply(trial->engine, &change, NULL)) == -EINPROGRESS)
		cuckooflow_control(trial->engine);
	return !error && change.added == CHANGING && change.removed == removed;
}

static bool grow(struct latency_trial *trial)
{
	return apply(trial, CUCKOOFLOW_LOAD, 0) &&
	       cuckooflow_stats(trial->engine, NULL)->growths > 0;
}

static bool replace(struct latency_trial *trial)
{
	return apply(trial, CUCKOOFLOW_REPLACE, CHANGING);
}

/* In this order, on one table. */
static const struct change {
	const char *name;
	bool (*make)(struct latency_trial *trial);
} changes[] = {{"growth", grow}, {"replace", replace}}, no_change = {"quiet", stay_quiet};

#define CHANGE_COUNT ARRAY_SIZE(changes)

static bool time_during(struct latency_trial *trial, const struct change *change, double *micros)
{
	bool made;

	if (!live_worker_start(&trial->worker, trial->engine, 0, STAYING))
		return false;
	made = change->make(trial);
	live_worker_stop(&trial->worker);
	*micros = live_worker_percentile(&trial->worker, PERCENTILE);
	if (!made)
		report("the %s did not come out as planned; check for free memory", change->name);
	else if (cuckooflow_stats(trial->engine, NULL)->misses > 0)
		report("a worker missed a flow that was there throughout; this is a bug");
	return made && cuckooflow_stats(trial->engine, NULL)->misses == 0;
}

static bool play_round(struct latency_trial *trial, unsigned round, double quiet[][ROUNDS],
                       double busy[][ROUNDS])
{
	bool done;

	trial->engine = live_engine_start((struct cuckooflow_config){.capacity = STAYING},
	                                  trial->scratch, "staying");
	done = trial->engine != NULL;
	for (size_t i = 0; done && i < CHANGE_COUNT; i++) {
		trial->policy = live_policy_read(trial->scratch, changes[i].name);
		done = trial->policy && time_during(trial, &no_change, &quiet[i][round]) &&
		       time_during(trial, &changes[i], &busy[i][round]);
		cuckooflow_policy_free(trial->policy);
	}
	cuckooflow_destroy(trial->engine);
	return done;
}

bool pipeline_latency(const struct pipeline *pipeline)
{
	static struct latency_trial trial;
	unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	double quiet[CHANGE_COUNT][ROUNDS];
	double busy[CHANGE_COUNT][ROUNDS];
	/* Flow numbers wrap, so the last file has those that stay, and others from just below 2^32.
	 */
	bool done =
		traffic_write_flows(&pipeline->scratch, "staying", 0, STAYING) &&
		traffic_write_flows(&pipeline->scratch, "growth", STAYING, CHANGING) &&
		traffic_write_flows(&pipeline->scratch, "replace", -CHANGING, CHANGING + STAYING);

	trial.scratch = &pipeline->scratch;
	for (unsigned round = 0; done && round < rounds; round++)
		done = play_round(&trial, round, quiet, busy);
	for (size_t i = 0; done && i < CHANGE_COUNT; i++) {
		struct result result = {.unit = "us/burst",
		                        .ours = summarize(busy[i], rounds),
		                        .peer = no_change.name,
		                        .theirs = summarize(quiet[i], rounds)};

		snprintf(result.name, sizeof(result.name), "p99.9 %s burst=%u", changes[i].name,
		         CUCKOOFLOW_BURST_MAX);
		results_print(pipeline->results, &result);
	}
	return done;
}
