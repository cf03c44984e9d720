/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows in our own table, which already has the store's contract. */
#include "flow/store.h"
#include "memory/huge_pages.h"

static int create(const struct store_config *wanted, void **store)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(wanted->key_size, wanted->value_size, wanted->capacity);
	struct cuckoo_table *table = NULL;
	int error;

	config.max_capacity = wanted->max_capacity;
	config.prefilter = wanted->prefilter;
	config.concurrent = true;
	config.allocator = huge_page_allocator(NUMA_NODE_ANY);
	error = cuckoo_table_create(&config, &table);
	*store = table;
	return error;
}

static void destroy(void *store)
{
	cuckoo_table_destroy(store);
}

static uint64_t lookup(const void *store, const void *const keys[], unsigned count, void *values[],
                       uint64_t *rejected)
{
	if (rejected)
		return cuckoo_table_lookup_filtered(store, keys, count, values, rejected);
	return cuckoo_table_lookup_burst(store, keys, count, values);
}

static int insert(void *store, const void *key, const void *value, void **stored)
{
	return cuckoo_table_insert(store, key, value, stored);
}

static int remove_key(void *store, const void *key)
{
	return cuckoo_table_delete(store, key);
}

static uint64_t retired(const void *store)
{
	return cuckoo_table_retired(store);
}

static void reclaim(void *store, uint64_t mark)
{
	cuckoo_table_reclaim(store, mark);
}

static void *next(const void *store, size_t *cursor)
{
	return cuckoo_table_next(store, cursor);
}

static struct cuckoo_table_stats stats(const void *store)
{
	return cuckoo_table_stats(store);
}

const struct store_kind store_cuckoo = {
	.name = "cuckoo",
	.grows = true,
	.create = create,
	.destroy = destroy,
	.lookup = lookup,
	.insert = insert,
	.remove = remove_key,
	.retired = retired,
	.reclaim = reclaim,
	.next = next,
	.stats = stats,
};
