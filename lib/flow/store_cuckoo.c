/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows in our own table, which already has the store's contract. */
#include <errno.h>
#include <stdlib.h>

#include "flow/growing_table.h"
#include "flow/store.h"
#include "memory/huge_pages.h"

static struct cuckoo_table *table_of(const void *store)
{
	return ((const struct growing_table *)store)->table;
}

static void destroy(void *store)
{
	if (store)
		cuckoo_table_destroy(table_of(store));
	free(store);
}

static int create(const struct store_config *wanted, void **store)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(wanted->key_size, wanted->value_size, wanted->capacity);

	config.max_capacity = 2 * wanted->max_flows;
	config.concurrent = true;
	config.allocator = huge_page_allocator(wanted->node);
	/* Workers read it, so it shares its cache line with nothing. */
	*store = aligned_alloc(64, 64);
	_Static_assert(sizeof(struct growing_table) <= 64, "it fits that line");
	if (!*store ||
	    growing_table_init(*store, config, wanted->max_flows, wanted->prefilter) != 0)
		return -ENOMEM;
	return cuckoo_table_reserve(table_of(*store), wanted->is_ready);
}

static void lookup_start(const void *store, union store_lookup *lookup, const void *keys,
                         uint64_t wanted, void *values[], bool filtered)
{
	cuckoo_table_lookup_start(table_of(store), &lookup->cuckoo, keys, wanted, values, filtered);
}

static void lookup_advance(union store_lookup *lookup)
{
	cuckoo_table_lookup_advance(&lookup->cuckoo);
}

static uint64_t lookup_finish(union store_lookup *lookup, uint64_t *rejected)
{
	return cuckoo_table_lookup_finish(&lookup->cuckoo, rejected);
}

static void insert(void *store, const void *const keys[], const void *const values[], size_t count,
                   void *stored[], uint32_t numbers[], int results[])
{
	growing_table_insert(store, keys, values, count, stored, numbers, results);
}

static void *find(const void *store, const void *key, uint32_t *number)
{
	return cuckoo_table_find(table_of(store), key, number);
}

static void remove_entries(void *store, const uint32_t numbers[], size_t count)
{
	cuckoo_table_delete_numbered(table_of(store), numbers, count);
}

static uint64_t live_values(const void *store, uint32_t first, unsigned count, void *values[])
{
	return cuckoo_table_values(table_of(store), first, count, values);
}

static uint32_t numbers_used(const void *store)
{
	return cuckoo_table_numbers_used(table_of(store));
}

static bool continue_growth(void *store, size_t entries)
{
	return cuckoo_table_continue_growth(table_of(store), entries);
}

static uint64_t retired(const void *store)
{
	return cuckoo_table_retired(table_of(store));
}

static void reclaim(void *store, uint64_t mark)
{
	cuckoo_table_reclaim(table_of(store), mark);
}

static struct cuckoo_table_stats stats(const void *store)
{
	return cuckoo_table_stats(table_of(store));
}

const struct store_kind store_cuckoo = {
	.name = "cuckoo",
	.grows = true,
	.create = create,
	.destroy = destroy,
	.lookup_start = lookup_start,
	.lookup_advance = lookup_advance,
	.lookup_finish = lookup_finish,
	.insert = insert,
	.find = find,
	.remove = remove_entries,
	.values = live_values,
	.numbers_used = numbers_used,
	.continue_growth = continue_growth,
	.retired = retired,
	.reclaim = reclaim,
	.stats = stats,
};
