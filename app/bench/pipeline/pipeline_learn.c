/* SPDX-License-Identifier: BSD-3-Clause */
/* Live engines that learn: new flows a second, what bans cost their hits, and what a flood costs a
 * reload. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "keys.h"
#include "live_worker.h"
#include "pipeline.h"
#include "text/text.h"

#define FULL_TABLE scaled(1000000)
#define SECONDS (is_tiny ? 0.01 : 0.5)
#define FLOWS ((uint32_t)scaled(200000))
#define FLOWS_FILE "learn.csv"
#define BANS 10000U
#define BAN_LENGTHS 17U
#define ROUNDS 5U

static struct live_worker workers[2];

static void run_control(struct cuckooflow *engine, double seconds)
{
	for (double end = clock_seconds() + seconds; clock_seconds() < end;) {
		if (!cuckooflow_control(engine))
			usleep(500);
	}
}

/* Returns when the table is full. */
static bool start_flood(struct cuckooflow *engine, unsigned count)
{
	for (unsigned i = 0; engine && i < count; i++) {
		if (!live_worker_start(&workers[i], engine, i, 0)) {
			while (i > 0)
				live_worker_stop(&workers[--i]);
			return false;
		}
	}
	while (engine && cuckooflow_stats(engine, NULL)->evicted < FULL_TABLE / 4)
		run_control(engine, SECONDS / 10);
	return engine != NULL;
}

static bool flood_rate(unsigned count, double *rate)
{
	struct cuckooflow *engine =
		live_engine_start((struct cuckooflow_config){.stateful = true,
	                                                     .workers = count,
	                                                     .max_flows = FULL_TABLE,
	                                                     .capacity = FULL_TABLE},
	                          NULL, NULL);
	bool right = start_flood(engine, count);

	if (right) {
		const struct cuckooflow_stats *stats = cuckooflow_stats(engine, NULL);
		const uint64_t before = stats->learned;
		const double start = clock_seconds();

		run_control(engine, SECONDS);
		*rate = 1e-6 * (double)(cuckooflow_stats(engine, NULL)->learned - before) /
		        (clock_seconds() - start);
		while (count > 0)
			live_worker_stop(&workers[--count]);
		stats = cuckooflow_stats(engine, NULL);
		right = stats->learned == stats->packets &&
		        stats->learned == stats->evicted + stats->flows &&
		        stats->flows <= FULL_TABLE;
		if (!right)
			report("an opener was refused, or the flows do not add up; this is a bug");
	}
	cuckooflow_destroy(engine);
	return right;
}

static bool open_connections(const struct pipeline *pipeline, unsigned side, double *rate)
{
	(void)pipeline;
	return flood_rate(side == OURS ? 2 : 1, rate);
}

static bool reload(const struct pipeline *pipeline, unsigned side, double *millis)
{
	struct cuckooflow *engine = live_engine_start(
		(struct cuckooflow_config){.stateful = true, .max_flows = FULL_TABLE}, NULL, NULL);
	struct cuckooflow_change change = {sizeof(change), CUCKOOFLOW_RELOAD,
	                                   live_policy_read(&pipeline->scratch, FLOWS_FILE)};
	int error = engine && change.policy && (side == PEER || start_flood(engine, 1))
	                    ? -EINPROGRESS
	                    : -EINVAL;
	const bool floods = side == OURS && error == -EINPROGRESS;
	const double start = clock_seconds();

	while (error == -EINPROGRESS) {
		error = cuckooflow_apply(engine, &change, NULL);
		cuckooflow_control(engine);
	}
	*millis = 1e3 * (clock_seconds() - start);
	if (floods)
		live_worker_stop(workers);
	if (error || change.added != FLOWS)
		report("the reload failed, or missed a flow; this is a bug");
	cuckooflow_policy_free(change.policy);
	cuckooflow_destroy(engine);
	return !error && change.added == FLOWS;
}

/* Returns whether that ran on both sides in every round. */
static bool compare(const struct pipeline *pipeline, struct result result,
                    bool (*measure)(const struct pipeline *pipeline, unsigned side, double *value))
{
	const unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	double values[PAIR][ROUNDS];

	for (unsigned i = 0; i < PAIR * rounds; i++) {
		if (!measure(pipeline, i % PAIR, &values[i % PAIR][i / PAIR]))
			return false;
	}
	result.ours = summarize(values[OURS], rounds);
	result.theirs = summarize(values[PEER], rounds);
	results_print(pipeline->results, &result);
	return true;
}

struct hitter {
	struct cuckooflow *engine;
	uint8_t (*bytes)[TRAFFIC_FRAME_MAX];
	struct cuckooflow_frame *frames;
	uint32_t next;
};

static void hit(void *context, size_t packets)
{
	struct hitter *self = context;
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	for (size_t done = 0; done < packets; done += CUCKOOFLOW_BURST_MAX) {
		const struct cuckooflow_burst burst = {sizeof(burst), self->frames + self->next,
		                                       .count = CUCKOOFLOW_BURST_MAX};

		cuckooflow_classify(cuckooflow_worker(self->engine, 0), &burst, verdicts);
		self->next = (self->next + CUCKOOFLOW_BURST_MAX) % FLOWS;
	}
}

/* They cover about one flow in thirty. */
static bool ban_many(struct cuckooflow *engine)
{
	uint64_t random = 0;
	int error = 0;

	for (unsigned i = 0; !error && cuckooflow_stats(engine, NULL)->bans < BANS; i++) {
		struct cuckooflow_ban ban = {sizeof(ban), {4, 32 - i % BAN_LENGTHS}};

		memcpy(ban.prefix.address, &(uint32_t){random_below(&random, UINT32_MAX)}, 4);
		error = cuckooflow_ban(engine, &ban, NULL);
	}
	return !error;
}

static bool hits_beside_bans(const struct pipeline *pipeline, bool stateful)
{
	const struct schedule schedule = {pipeline->quick ? 1 : 3 * ROUNDS, FLOWS,
	                                  (size_t)4 * FLOWS};
	struct hitter hitters[PAIR] = {
		{NULL, calloc(FLOWS, TRAFFIC_FRAME_MAX),
	         calloc(FLOWS + CUCKOOFLOW_BURST_MAX, sizeof(struct cuckooflow_frame))}};
	struct result result = {.unit = "ns", .peer = "no bans"};
	bool good = hitters->bytes && hitters->frames;
	struct figure figures[PAIR];
	uint64_t random = 0;

	for (uint32_t i = 0; good && i < FLOWS + CUCKOOFLOW_BURST_MAX; i++) {
		const uint32_t size = i < FLOWS ? traffic_frame(hitters->bytes[i], i, FRAME_IPV4)
		                                : hitters->frames->size;

		hitters->frames[i] =
			(struct cuckooflow_frame){hitters->bytes[i % FLOWS], size, size};
	}
	hitters[PEER] = hitters[OURS];
	for (unsigned side = 0; good && side < PAIR; side++) {
		hitters[side].engine = live_engine_start(
			(struct cuckooflow_config){.stateful = stateful, .capacity = FLOWS},
			&pipeline->scratch, stateful ? NULL : FLOWS_FILE);
		good = hitters[side].engine != NULL;
		if (good)
			hit(&hitters[side], FLOWS);
	}
	/* The flows were learned in one order, and are met in another. */
	for (uint32_t i = 0; good && i < FLOWS; i++)
		traffic_frame(hitters->bytes[i], random_below(&random, FLOWS), FRAME_IPV4);
	good = good && ban_many(hitters[OURS].engine);
	if (good) {
		measure_interleaved(
			&schedule,
			(struct contender[]){{hit, &hitters[OURS]}, {hit, &hitters[PEER]}}, PAIR,
			figures);
		good = cuckooflow_stats(hitters[OURS].engine, NULL)->flows == FLOWS;
		snprintf(result.name, sizeof(result.name), "hit %s flows=%u bans=%u",
		         stateful ? "stateful" : "configured", FLOWS, BANS);
		result.ours = figures[OURS];
		result.theirs = figures[PEER];
	}
	if (good)
		results_print(pipeline->results, &result);
	else
		report("cannot set up the flows and bans; see that there is enough memory");
	cuckooflow_destroy(hitters[OURS].engine);
	cuckooflow_destroy(hitters[PEER].engine);
	free(hitters->bytes);
	free(hitters->frames);
	return good;
}

bool pipeline_learn(const struct pipeline *pipeline)
{
	return traffic_write_flows(&pipeline->scratch, FLOWS_FILE, 0, FLOWS) &&
	       compare(pipeline,
	               (struct result){"open in a full table, two workers", "M flows/s", true,
	                               .peer = "one"},
	               open_connections) &&
	       compare(pipeline, (struct result){"reload during a flood", "ms", .peer = "quiet"},
	               reload) &&
	       hits_beside_bans(pipeline, false) && hits_beside_bans(pipeline, true);
}
