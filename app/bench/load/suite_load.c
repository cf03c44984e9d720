/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How full each geometry of the table gets, how many moves an insert makes on the way, and how
 * often a stash saves a small table. These are counts, so every run gives the same figures.
 */
#include <cuckoo/table.h>
#include <errno.h>
#include <string.h>

#include "keys.h"
#include "suite.h"
#include "text/text.h"

#define LARGE_SLOTS scaled(MEBI)
#define DEEP_SEARCH_BUDGET 32768U
#define HASH_KEYS 5U
#define SMALL_SLOTS 256U
#define SMALL_STASH_MAX 4U
#define SMALL_TABLES 100000U
#define SMALL_TABLES_QUICK 10000U

struct geometry {
	unsigned choices;
	unsigned slots;
	bool headline; /* has published figures; --quick measures only these */
};

static const struct geometry geometries[] = {
	{2, 1, true},  {3, 1, true},  {4, 1, true},  {2, 4, true},  {2, 8, true},  {2, 2, false},
	{3, 2, false}, {3, 4, false}, {3, 8, false}, {4, 2, false}, {4, 4, false}, {4, 8, false},
};

static const unsigned move_percents[] = {25, 45, 75, 90, 95, 97, 99};

/* Each load is near enough to the geometry's limit for failures to be counted. */
static const struct small_case {
	struct geometry geometry;
	unsigned percent;
} small_cases[] = {{{2, 1}, 45}, {{3, 1}, 88}, {{2, 4}, 95}};

/* The same table, filled under each hash key in turn. */
struct fills {
	double loads[HASH_KEYS]; /* at the first refusal */
	double moves[ARRAY_SIZE(move_percents)][HASH_KEYS]; /* an insert, in the last 1% before */
};

/* A set of exactly `slots` slots with no stash, which neither grows nor rehashes. */
static struct cuckoo_table_config bare_config(const struct geometry *geometry, size_t slots)
{
	struct cuckoo_table_config config = cuckoo_table_defaults(sizeof(uint64_t), 0, slots);

	config.choices = geometry->choices;
	config.slots = geometry->slots;
	config.max_load = 1;
	config.stash_size = 0;
	config.when_stuck = CUCKOO_REFUSE;
	return config;
}

static bool succeeded(int error)
{
	if (error != 0 && error != -ENOSPC)
		report("cannot fill a table: %s", strerror(-error));
	return error == 0 || error == -ENOSPC;
}

/* Adds keys until the table holds `count`, or to the first failure. */
static int fill_to(struct cuckoo_table *table, size_t count)
{
	int error = 0;

	for (size_t held = cuckoo_table_stats(table).count; held < count && !error; held++) {
		uint64_t key = numbered_word_key(held);

		error = cuckoo_table_insert(table, &key, NULL, NULL);
	}
	return error;
}

static int count_moves(struct cuckoo_table *table, unsigned percent, double *moves)
{
	int error = fill_to(table, LARGE_SLOTS * (percent - 1) / 100);
	struct cuckoo_table_stats before = cuckoo_table_stats(table);
	struct cuckoo_table_stats after;

	if (!error)
		error = fill_to(table, LARGE_SLOTS * percent / 100);
	if (error)
		return error;
	after = cuckoo_table_stats(table);
	*moves = (double)(after.moves - before.moves) / (double)(after.count - before.count);
	return 0;
}

static bool fill_until_refused(struct cuckoo_table_config config, struct fills *fills)
{
	for (unsigned run = 0; run < HASH_KEYS; run++) {
		struct cuckoo_table *table = NULL;
		int error;

		config.hash.seed = run + 1;
		error = cuckoo_table_create(&config, &table);
		for (size_t i = 0; !error && i < ARRAY_SIZE(move_percents); i++)
			error = count_moves(table, move_percents[i], &fills->moves[i][run]);
		if (!error)
			error = fill_to(table, LARGE_SLOTS);
		if (table) {
			struct cuckoo_table_stats stats = cuckoo_table_stats(table);

			fills->loads[run] = (double)stats.count / (double)stats.slots;
		}
		cuckoo_table_destroy(table);
		if (!succeeded(error))
			return false;
	}
	return true;
}

static void print_moves(struct results *results, const struct geometry *geometry,
                        struct fills *fills)
{
	double least_load = 1;

	for (unsigned run = 0; run < HASH_KEYS; run++)
		least_load = fills->loads[run] < least_load ? fills->loads[run] : least_load;
	for (size_t i = 0; i < ARRAY_SIZE(move_percents) && move_percents[i] < 100 * least_load;
	     i++) {
		struct result result = {.unit = "moves",
		                        .ours = summarize(fills->moves[i], HASH_KEYS)};

		snprintf(result.name, sizeof(result.name), "moves %ux%u load=0.%02u",
		         geometry->choices, geometry->slots, move_percents[i]);
		results_print(results, &result);
	}
}

static bool measure_deep_search(struct results *results, const struct geometry *geometry)
{
	struct cuckoo_table_config config = bare_config(geometry, LARGE_SLOTS);
	struct result result = {.unit = "share", .more_is_better = true};
	struct fills fills = {0};

	config.search_budget = DEEP_SEARCH_BUDGET;
	if (!fill_until_refused(config, &fills))
		return false;
	snprintf(result.name, sizeof(result.name), "%ux%u", config.choices, config.slots);
	result.ours = summarize(fills.loads, HASH_KEYS);
	results_print(results, &result);
	if (geometry->headline)
		print_moves(results, geometry, &fills);
	return true;
}

static bool measure_default_search(struct results *results, const struct geometry *geometry)
{
	struct cuckoo_table_config config = bare_config(geometry, LARGE_SLOTS);
	struct result result = {.unit = "share", .more_is_better = true};
	struct fills fills = {0};

	if (!fill_until_refused(config, &fills))
		return false;
	snprintf(result.name, sizeof(result.name), "%ux%u budget=%u", config.choices, config.slots,
	         config.search_budget);
	result.ours = summarize(fills.loads, HASH_KEYS);
	results_print(results, &result);
	return true;
}

static bool measure_small_tables(struct results *results, const struct small_case *small,
                                 unsigned stash_size, unsigned tables)
{
	struct cuckoo_table_config config = bare_config(&small->geometry, SMALL_SLOTS);
	struct result result = {.unit = "share"};
	unsigned failures = 0;

	config.stash_size = stash_size;
	for (config.hash.seed = 1; config.hash.seed <= tables; config.hash.seed++) {
		struct cuckoo_table *table = NULL;
		int error = cuckoo_table_create(&config, &table);

		if (!error)
			error = fill_to(table, SMALL_SLOTS * small->percent / 100);
		cuckoo_table_destroy(table);
		if (!succeeded(error))
			return false;
		failures += error == -ENOSPC;
	}
	snprintf(result.name, sizeof(result.name), "failures %ux%u load=0.%02u stash=%u",
	         config.choices, config.slots, small->percent, stash_size);
	result.ours.value = (double)failures / tables;
	results_print(results, &result);
	return true;
}

bool suite_load(struct results *results, bool quick)
{
	for (size_t i = 0; i < ARRAY_SIZE(geometries); i++) {
		if (quick && !geometries[i].headline)
			continue;
		if (!measure_deep_search(results, &geometries[i]))
			return false;
		if (!quick && !measure_default_search(results, &geometries[i]))
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(small_cases); i++) {
		for (unsigned stash_size = 0; stash_size <= SMALL_STASH_MAX; stash_size++) {
			if (!measure_small_tables(
				    results, &small_cases[i], stash_size,
				    scaled(quick ? SMALL_TABLES_QUICK : SMALL_TABLES)))
				return false;
		}
	}
	return true;
}
