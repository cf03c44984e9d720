/* SPDX-License-Identifier: BSD-3-Clause */
/* The library's table by itself: its lookups beside another build's, and how full it gets. */
#include <cuckoo/table.h>
#include <dlfcn.h>
#include <errno.h>

#include "memory/huge_pages.h"
#include "queries.h"

#define LOAD_SLOTS scaled(MEBI)
#define DEEP_SEARCH_BUDGET 32768U

struct library {
	__typeof__(cuckoo_table_create) *create;
	__typeof__(cuckoo_table_insert) *insert;
	__typeof__(cuckoo_table_lookup_array) *look_up;
	__typeof__(cuckoo_table_destroy) *destroy;
	struct cuckoo_table *table;
};

static void *find_call(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW);
	void *call = library ? dlsym(library, name) : NULL;

	require(call, "%s; set CUCKOOFLOW_OTHER_LIBRARY to the path of a libcuckoo.so", dlerror());
	return call;
}

static void fill(struct library *library, uint32_t flows)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(flow_key_size(FAMILY_IPV4), VALUE_SIZE, flows);
	int error;

	config.concurrent = true;
	config.allocator = transparent_page_allocator;
	error = library->create(&config, &library->table);
	for (uint32_t number = 0; !error && number < flows; number++) {
		const struct flow_key key = numbered_key(number, FAMILY_IPV4);

		error = library->insert(library->table, &key, NULL, NULL);
	}
	require(!error, "cannot put %u keys in a table: %s", flows, strerror(-error));
}

static void look_up(void *context, size_t count)
{
	const struct library *library = context;

	for (size_t done = 0; done < count; done += CUCKOO_BURST_MAX) {
		const struct queries queries = queries_next();
		void *values[CUCKOO_BURST_MAX];

		require(library->look_up(library->table, queries.keys, UINT64_MAX, values, NULL) ==
		                queries.hits,
		        "a table gave a wrong answer; this is a bug");
	}
}

static double take_turn(void *library)
{
	return nanos_each(look_up, library, scaled(MEBI / 2));
}

void bench_library(void)
{
	const char *path = getenv("CUCKOOFLOW_OTHER_LIBRARY");
	struct library both[2] = {{cuckoo_table_create, cuckoo_table_insert,
	                           cuckoo_table_lookup_array, cuckoo_table_destroy}};
	const unsigned count = path ? 2 : 1;

	if (path)
		both[1] = (struct library){find_call(path, "cuckoo_table_create"),
		                           find_call(path, "cuckoo_table_insert"),
		                           find_call(path, "cuckoo_table_lookup_array"),
		                           find_call(path, "cuckoo_table_destroy")};
	begin_mean();
	for (const uint32_t *flows = table_sizes(); *flows; flows++) {
		for (unsigned i = 0; i < count; i++)
			fill(&both[i], *flows);
		for (const int *percent = hit_percents; *percent >= 0; percent++) {
			queries_draw(FAMILY_IPV4, *flows, *percent);
			race(named("library flows=%u hit=%d", *flows, *percent), "ns/key", 21,
			     take_turn, both, path ? "other" : NULL, &both[1]);
		}
		for (unsigned i = 0; i < count; i++)
			both[i].destroy(both[i].table);
	}
	print_mean("geometric mean library");
}

/* Each turn has the next hash key, so every run gives the same figures. */
static double load_at_refusal(void *context)
{
	struct cuckoo_table_config *config = context;
	struct cuckoo_table_stats stats;
	struct cuckoo_table *table;
	int error = 0;

	config->hash.seed++;
	require(cuckoo_table_create(config, &table) == 0, OUT_OF_MEMORY);
	for (uint64_t number = 0; !error; number++)
		error = cuckoo_table_insert(table, &(uint64_t){scramble(number + GOLDEN_RATIO)},
		                            NULL, NULL);
	require(error == -ENOSPC, "cannot fill a table: %s", strerror(-error));
	stats = cuckoo_table_stats(table);
	cuckoo_table_destroy(table);
	return (double)stats.count / (double)stats.slots;
}

void bench_load(void)
{
	struct cuckoo_table_config config = cuckoo_table_defaults(sizeof(uint64_t), 0, LOAD_SLOTS);
	const unsigned budgets[] = {DEEP_SEARCH_BUDGET, config.search_budget};

	config.max_load = 1;
	config.stash_size = 0;
	config.when_stuck = CUCKOO_REFUSE;
	for (config.choices = 2; config.choices <= 4; config.choices++) {
		for (config.slots = 1; config.slots <= 8; config.slots *= 2) {
			for (size_t i = bench.quick; i < ARRAY_SIZE(budgets); i++) {
				config.search_budget = budgets[i];
				config.hash.seed = 0;
				race(named("%ux%u budget=%u", config.choices, config.slots,
				           budgets[i]),
				     "share", 5, load_at_refusal, &config, NULL, NULL);
			}
		}
	}
}
