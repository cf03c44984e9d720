/* SPDX-License-Identifier: BSD-3-Clause */
/* Bans a second, made one at a time as by a command, while a worker counts in a million flows. */
#include "keys.h"
#include "live_worker.h"
#include "pipeline.h"
#include "text/text.h"

#define FLOWS_FILE "beside-bans.csv"
#define FLOWS ((uint32_t)scaled(1000000))
#define BANS scaled(5120)
#define ROUNDS 5U

static void ignore(void *context, const struct cuckooflow_flow *flow)
{
	(void)context;
	(void)flow;
}

/* With the search for a configured flow that outranks it. */
static bool ban_host(struct cuckooflow *engine, uint64_t number)
{
	struct cuckooflow_ban ban = {sizeof(ban), {4, 32}, "bench", 600ULL * MICROS_PER_SECOND};
	struct cuckooflow_walk walk = {sizeof(walk), ignore, .outranking = &ban.prefix};

	memcpy(ban.prefix.address, &(uint32_t){(uint32_t)numbered_word_key(~number)}, 4);
	if (cuckooflow_ban(engine, &ban, NULL) != 0)
		return false;
	cuckooflow_walk(engine, &walk, SIZE_MAX);
	cuckooflow_control(engine);
	return true;
}

bool pipeline_bans(const struct pipeline *pipeline)
{
	static struct live_worker worker;
	struct result result = {"ban beside 1M flows", "K bans/s", .more_is_better = true};
	const unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	struct cuckooflow *engine = traffic_write_flows(&pipeline->scratch, FLOWS_FILE, 0, FLOWS)
	                                    ? live_engine_start((struct cuckooflow_config){0},
	                                                        &pipeline->scratch, FLOWS_FILE)
	                                    : NULL;
	bool good = true;
	double rates[ROUNDS];

	if (!engine || !live_worker_start(&worker, engine, FLOWS)) {
		cuckooflow_destroy(engine);
		return false;
	}
	for (unsigned round = 0; round < rounds; round++) {
		double start = clock_seconds();

		for (size_t i = 0; good && i < BANS; i++)
			good = ban_host(engine, round * BANS + i);
		rates[round] = 1e-3 * (double)BANS / (clock_seconds() - start);
	}
	live_worker_stop(&worker);
	good = good && cuckooflow_stats(engine, NULL)->bans == rounds * BANS &&
	       cuckooflow_stats(engine, NULL)->dropped == 0;
	cuckooflow_destroy(engine);
	if (!good) {
		report("a ban was lost, or stopped a configured flow; this is a bug");
		return false;
	}
	result.ours = summarize(rates, rounds);
	results_print(pipeline->results, &result);
	return true;
}
