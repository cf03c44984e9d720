/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/store.h"

#include <errno.h>
#include <sys/param.h>

#include "memory/huge_pages.h"

/* Up to here a table doubles. Then it grows by half, so that its empty buckets cost less. */
#define DOUBLING_LIMIT 1000000U
/* The old buckets take the inserts meanwhile, and so get 3% fuller than planned. */
#define ENTRIES_AN_INSERT 32U

static int create(struct cuckoo_table_config config, int node, struct cuckoo_table **table)
{
	config.concurrent = true;
	config.allocator = huge_page_allocator(node);
	return cuckoo_table_create(&config, table);
}

static int grow(struct cuckoo_table *table, size_t capacity, size_t limit)
{
	size_t next =
		capacity < DOUBLING_LIMIT ? 2 * capacity + !capacity : capacity + capacity / 2;

	next = MIN(next, capacity < limit ? limit : 2 * limit);
	if (next == capacity)
		return -ENOSPC;
	cuckoo_table_continue_growth(table, SIZE_MAX);
	return cuckoo_table_begin_growth(table, next, cuckoo_table_has_prefilter(table));
}

static int insert(struct cuckoo_table *table, const void *key, const void *value, size_t limit,
                  void **stored, uint32_t *number)
{
	const struct cuckoo_table_stats stats = cuckoo_table_stats(table);
	int error = 0;

	/* Only a new key is a reason to grow. */
	if (stats.count >= stats.capacity && !cuckoo_table_find(table, key, number))
		error = grow(table, stats.capacity, limit);
	if (error)
		return error;
	cuckoo_table_insert_numbered(table, &key, &value, 1, stored, number, &error);
	cuckoo_table_continue_growth(table, ENTRIES_AN_INSERT);
	return error;
}

const struct store_kind store_cuckoo = {
	.name = "cuckoo",
	.create = create,
	.destroy = cuckoo_table_destroy,
	.lookup_start = cuckoo_table_lookup_start,
	.lookup_advance = cuckoo_table_lookup_advance,
	.lookup_finish = cuckoo_table_lookup_finish,
	.insert = insert,
	.find = cuckoo_table_find,
	.remove = cuckoo_table_delete_numbered,
	.values = cuckoo_table_values,
	.numbers_used = cuckoo_table_numbers_used,
	.retired = cuckoo_table_retired,
	.reclaim = cuckoo_table_reclaim,
	.stats = cuckoo_table_stats,
};
