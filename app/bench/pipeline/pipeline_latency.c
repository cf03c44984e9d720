/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The tail of a reader's burst time while the control thread changes the table, beside the same
 * table just before, when nothing changed.
 */
#include <stdlib.h>
#include <unistd.h>

#include "flow/changeover.h"
#include "formats/flow_list.h"
#include "keys.h"
#include "pipeline.h"
#include "text/text.h"
#include "timed_reader.h"

#define STAYING 500000U /* the flows that the reader asks for, and the first capacity */
#define GROWN 1500000U
#define PERCENTILE 0.999
#define QUIET_MICROS 250000U
#define ROUNDS 5U

static const struct action pass = {.kind = ACTION_PASS};

struct latency_trial {
	struct timed_reader reader;
	struct flow_table *table;
	struct flow_list successors;
};

static int add_flows(struct flow_table *table, uint32_t end)
{
	const struct flow_settings settings = {.action = &pass};
	int error = 0;

	for (size_t number = flow_table_count(table); number < end && !error; number++) {
		struct flow_key key = numbered_ipv4_key(number);

		error = flow_table_set(table, &key, &settings);
		if (number % RETIRED_FLOWS_MAX == 0)
			flow_table_tidy(table);
	}
	return error;
}

static bool stay_quiet(struct latency_trial *trial)
{
	(void)trial;
	usleep(QUIET_MICROS);
	return true;
}

static bool grow(struct latency_trial *trial)
{
	return add_flows(trial->table, GROWN) == 0 && flow_table_stats(trial->table).growths > 0;
}

static bool replace(struct latency_trial *trial)
{
	struct ageing ageing = {.table = trial->table};
	struct changeover change = {
		.kind = CHANGE_REPLACE,
		.list = &trial->successors,
		.ageing = &ageing,
		.hooks = {.publish = timed_reader_publish, .context = &trial->reader}};

	while (changeover_step(&change))
		flow_table_tidy(trial->table);
	return !change.error && change.added == GROWN - STAYING && change.removed == change.added;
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

	if (!timed_reader_start(&trial->reader, trial->table, STAYING))
		return false;
	made = change->make(trial);
	if (!made)
		report("the %s did not come out as planned; check for free memory", change->name);
	if (!timed_reader_stop(&trial->reader))
		return false;
	*micros = timed_reader_percentile(&trial->reader, PERCENTILE);
	return made;
}

static bool play_round(struct latency_trial *trial, unsigned round, double quiet[][ROUNDS],
                       double busy[][ROUNDS])
{
	struct flow_table_config config = {.kind = &store_cuckoo,
	                                   .capacity = STAYING,
	                                   .max_flows = GROWN,
	                                   .expected = {[FAMILY_IPV4] = STAYING},
	                                   .readers = 1};
	bool done;

	trial->table = NULL;
	done = flow_table_create(&config, &trial->table) == 0 &&
	       add_flows(trial->table, STAYING) == 0;
	if (!done)
		report("out of memory; this suite needs about 1 GB");
	for (size_t i = 0; done && i < CHANGE_COUNT; i++)
		done = time_during(trial, &no_change, &quiet[i][round]) &&
		       time_during(trial, &changes[i], &busy[i][round]);
	flow_table_destroy(trial->table);
	return done;
}

/* As many flows as the grown table has, and all new but for those that stay. */
static bool list_successors(struct flow_list *list)
{
	static char no_labels[1];

	*list = (struct flow_list){.rows = calloc(GROWN, sizeof(*list->rows)),
	                           .count = GROWN,
	                           .family_counts = {[FAMILY_IPV4] = GROWN},
	                           .labels = no_labels};
	if (!list->rows) {
		report("out of memory; this suite needs about 1 GB");
		return false;
	}
	for (uint32_t i = 0; i < GROWN; i++)
		list->rows[i] =
			(struct flow_row){numbered_ipv4_key(i < STAYING ? i : GROWN + i), pass};
	return true;
}

bool pipeline_latency(const struct pipeline *pipeline)
{
	static struct latency_trial trial;
	unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	double quiet[CHANGE_COUNT][ROUNDS];
	double busy[CHANGE_COUNT][ROUNDS];
	bool done = list_successors(&trial.successors);

	for (unsigned round = 0; done && round < rounds; round++)
		done = play_round(&trial, round, quiet, busy);
	free(trial.successors.rows);
	for (size_t i = 0; done && i < CHANGE_COUNT; i++) {
		struct result result = {.unit = "us/burst",
		                        .ours = summarize(busy[i], rounds),
		                        .peer = no_change.name,
		                        .theirs = summarize(quiet[i], rounds)};

		snprintf(result.name, sizeof(result.name), "p99.9 %s burst=%u", changes[i].name,
		         CUCKOO_BURST_MAX);
		results_print(pipeline->results, &result);
	}
	return done;
}
