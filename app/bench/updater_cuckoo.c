/* SPDX-License-Identifier: BSD-3-Clause */
/* Our table as the classifier sets it up: concurrent, with or without a prefilter to keep. */
#include <cuckoo/table.h>

#include "harness.h"
#include "memory/huge_pages.h"
#include "updater.h"

static void *create_table(size_t capacity, size_t slots, bool prefilter)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(UPDATE_KEY_SIZE, UPDATE_VALUE_SIZE, capacity);
	struct cuckoo_table *table;

	config.max_load = (double)capacity / (double)slots;
	config.prefilter = prefilter;
	config.concurrent = true;
	config.allocator = huge_page_allocator(NUMA_NODE_ANY);
	require(cuckoo_table_create(&config, &table) == 0, OUT_OF_MEMORY);
	return table;
}

static void *create(size_t capacity, size_t slots)
{
	return create_table(capacity, slots, false);
}

static void *create_prefiltered(size_t capacity, size_t slots)
{
	return create_table(capacity, slots, true);
}

static void destroy(void *table)
{
	cuckoo_table_destroy(table);
}

static size_t insert(void *table, const void *keys[], const void *flows[], unsigned count)
{
	return cuckoo_table_insert_burst(table, keys, flows, count, NULL, NULL);
}

static size_t remove_keys(void *table, const void *keys[], unsigned count)
{
	return cuckoo_table_delete_burst(table, keys, count, NULL);
}

static void reclaim(void *table)
{
	cuckoo_table_reclaim(table, cuckoo_table_retired(table));
}

/* Through any prefilter, so that a key that it has lost shows. */
static uint64_t lookup(const void *table, const void *keys[], unsigned count, void *flows[])
{
	uint64_t rejected;

	return cuckoo_table_lookup_filtered(table, keys, count, flows, &rejected);
}

const struct updater updater_cuckoo = {"cuckoo",    create,  destroy, insert,
                                       remove_keys, reclaim, lookup};
const struct updater updater_cuckoo_prefiltered = {
	"prefiltered cuckoo", create_prefiltered, destroy, insert, remove_keys, reclaim, lookup};
