/* SPDX-License-Identifier: BSD-3-Clause */
/* The headline cells, and what the prefilter's automatic mode loses to the better fixed one. */
#include "lookup_parts.h"
#include "text/text.h"

#define PREFILTER_FLOWS 4000000U

enum {
	FORCED_ON = PAIR,
	FORCED_OFF,
	MODE_COUNT
};

static const struct schedule full_schedule = {11, MEBI, 2 * MEBI};

static const enum cuckooflow_prefilter prefilter_of[MODE_COUNT] = {
	[OURS] = CUCKOOFLOW_PREFILTER_AUTO,
	[PEER] = CUCKOOFLOW_PREFILTER_OFF,
	[FORCED_ON] = CUCKOOFLOW_PREFILTER_ON,
	[FORCED_OFF] = CUCKOOFLOW_PREFILTER_OFF,
};

/* A worker that warms up on one stream, and is timed from the moment that the other starts. */
struct racer {
	struct lookup_worker worker;
	const struct queries *before; /* NULL if the stream never changes */
	const struct queries *after;
	bool is_warm;
};

static void run_racer(void *context, size_t packets)
{
	struct racer *racer = context;

	racer->worker.queries = racer->before && !racer->is_warm ? racer->before : racer->after;
	racer->is_warm = !racer->is_warm;
	lookup_worker_run(&racer->worker, packets);
}

static bool race_modes(struct lookup_bench *bench, const struct schedule *schedule,
                       const struct queries *before, struct figure times[MODE_COUNT])
{
	struct racer racers[MODE_COUNT];
	struct contender contenders[MODE_COUNT];
	bool right = true;

	for (unsigned i = 0; i < MODE_COUNT; i++) {
		racers[i] = (struct racer){.before = before, .after = &bench->queries};
		/* They start far apart in the stream, so that none fetches for the next. */
		lookup_worker_init(&racers[i].worker, &bench->tables[i == PEER ? PEER : OURS],
		                   prefilter_of[i], &bench->queries,
		                   bench->queries.burst_count / MODE_COUNT * i);
		contenders[i] = (struct contender){run_racer, &racers[i]};
	}
	measure_interleaved(schedule, contenders, MODE_COUNT, times);
	for (unsigned i = 0; right && i < MODE_COUNT; i++)
		right = lookup_worker_finish(&racers[i].worker);
	return right;
}

static void print_auto(const struct lookup_bench *bench, const char *prefix,
                       const struct figure times[MODE_COUNT])
{
	bool on = times[FORCED_ON].value < times[FORCED_OFF].value;
	struct figure pair[PAIR] = {times[OURS], times[on ? FORCED_ON : FORCED_OFF]};

	bench_print(bench, prefix, on ? "on" : "off", pair);
}

bool measure_headline(struct lookup_bench *bench, struct geometric_mean *mean)
{
	struct figure times[MODE_COUNT];

	if (!race_modes(bench, bench->quick ? &bench->schedule : &full_schedule, NULL, times))
		return false;
	mean_add(mean, times);
	bench_print(bench, "ipv4", store_rte_hash.name, times);
	bench_print(bench, "prefilter=on", "off", &times[FORCED_ON]);
	print_auto(bench, "auto", times);
	return true;
}

bool measure_prefilter(struct lookup_bench *bench)
{
	static const unsigned percents[] = {0, 1, 5, 10, 20};
	bool done = bench_fill(bench, TRAFFIC_IPV4, scaled(PREFILTER_FLOWS), false);

	for (size_t i = 0; done && i < ARRAY_SIZE(percents); i++) {
		struct lookup_worker workers[PAIR];
		struct figure times[PAIR];

		bench_draw(bench, percents[i]);
		lookup_worker_init(&workers[OURS], bench->tables, CUCKOOFLOW_PREFILTER_ON,
		                   &bench->queries, 0);
		lookup_worker_init(&workers[PEER], bench->tables, CUCKOOFLOW_PREFILTER_OFF,
		                   &bench->queries, bench->queries.burst_count / 2);
		done = bench_race(bench, workers, times);
		if (done)
			bench_print(bench, "prefilter", "table alone", times);
		workers[OURS].burst_size = workers[PEER].burst_size = CUCKOOFLOW_BURST_MAX;
		workers[OURS].hits = workers[PEER].hits = 0;
		done = done && bench_race(bench, workers, times);
		if (done)
			bench_print(bench, "prefilter burst256", "table alone", times);
	}
	return bench_release(bench, done);
}

bool measure_flips(struct lookup_bench *bench)
{
	struct queries before;
	bool done = queries_init(&before, bench->queries.burst_count * CUCKOO_BURST_MAX);

	for (unsigned percent = 0; done && percent <= 100; percent += 100) {
		struct figure times[MODE_COUNT];

		queries_draw(&before, (struct query_mix){.flows = bench->flows,
		                                         .hit_percent = 100 - percent});
		bench_draw(bench, percent);
		done = race_modes(bench, &bench->schedule, &before, times);
		if (done)
			print_auto(bench, "auto flipped", times);
	}
	queries_free(&before);
	return done;
}
