/* SPDX-License-Identifier: BSD-3-Clause */
/* The headline cells, and what the prefilter's automatic mode loses to the better fixed one. */
#include "lookup_parts.h"

enum {
	FORCED_ON = PAIR,
	FORCED_OFF,
	SIDE_COUNT
};

static const struct schedule full_schedule = {11, MEBI, 2 * MEBI};

static const enum prefilter_mode prefilter_of[SIDE_COUNT] = {
	[OURS] = PREFILTER_AUTO,
	[PEER] = PREFILTER_OFF,
	[FORCED_ON] = PREFILTER_ON,
	[FORCED_OFF] = PREFILTER_OFF,
};

/* A worker that warms up on one stream, and is timed from the moment that the other starts. */
struct side {
	struct lookup_worker worker;
	const struct queries *before; /* NULL if the stream never changes */
	const struct queries *after;
	bool is_warm;
};

static void run_side(void *context, size_t packets)
{
	struct side *side = context;

	side->worker.queries = side->before && !side->is_warm ? side->before : side->after;
	side->is_warm = !side->is_warm;
	lookup_worker_run(&side->worker, packets);
}

static bool race_sides(struct lookup_bench *bench, const struct schedule *schedule,
                       const struct queries *before, struct figure times[SIDE_COUNT])
{
	struct side sides[SIDE_COUNT];
	struct contender contenders[SIDE_COUNT];
	bool right = true;

	for (unsigned i = 0; i < SIDE_COUNT; i++) {
		sides[i] = (struct side){.before = before, .after = &bench->queries};
		/* They start far apart in the stream, so that none fetches for the next. */
		lookup_worker_init(&sides[i].worker, &bench->tables[i == PEER ? PEER : OURS],
		                   prefilter_of[i], &bench->queries,
		                   bench->queries.burst_count / SIDE_COUNT * i);
		contenders[i] = (struct contender){run_side, &sides[i]};
	}
	measure_interleaved(schedule, contenders, SIDE_COUNT, times);
	for (unsigned i = 0; right && i < SIDE_COUNT; i++)
		right = lookup_worker_finish(&sides[i].worker);
	return right;
}

static void print_auto(const struct lookup_bench *bench, const char *prefix,
                       const struct figure times[SIDE_COUNT])
{
	bool on = times[FORCED_ON].value < times[FORCED_OFF].value;
	struct figure pair[PAIR] = {times[OURS], times[on ? FORCED_ON : FORCED_OFF]};

	bench_print(bench, prefix, on ? "on" : "off", pair);
}

bool measure_headline(struct lookup_bench *bench, struct geometric_mean *mean)
{
	struct figure times[SIDE_COUNT];

	if (!race_sides(bench, bench->quick ? &bench->schedule : &full_schedule, NULL, times))
		return false;
	mean_add(mean, times);
	bench_print(bench, "ipv4", store_rte_hash.name, times);
	bench_print(bench, "prefilter=on", NULL, &times[FORCED_ON]);
	bench_print(bench, "prefilter=off", NULL, &times[FORCED_OFF]);
	print_auto(bench, "auto", times);
	return true;
}

bool measure_flips(struct lookup_bench *bench)
{
	struct queries before;
	bool done = queries_init(&before, bench->queries.burst_count * CUCKOO_BURST_MAX);

	for (unsigned percent = 0; done && percent <= 100; percent += 100) {
		struct figure times[SIDE_COUNT];

		queries_draw(&before, (struct query_mix){.flows = bench->flows,
		                                         .hit_percent = 100 - percent});
		bench_draw(bench, percent);
		done = race_sides(bench, &bench->schedule, &before, times);
		if (done)
			print_auto(bench, "auto flipped", times);
	}
	queries_free(&before);
	return done;
}
