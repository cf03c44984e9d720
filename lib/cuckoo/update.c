/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A table's inserts and deletes. A burst is hashed once, and what it will need is loaded in
 * stages, so that its cache misses overlap. The changes are then made one by one, in order.
 */
#include <errno.h>

#include "table_internal.h"

/* Inserts must not pay for the same hopeless rebuild over and over. */
static int rebuild_unless_futile(struct cuckoo_table *table, size_t capacity)
{
	int error = capacity == table->futile_capacity ? -ENOSPC : table_rebuild(table, capacity);

	if (error == -ENOSPC)
		table->futile_capacity = capacity;
	return error;
}

static int new_entry(struct cuckoo_table *table, const void *key, const void *value, uint32_t *ref)
{
	int error = entries_take(&table->entries, &table->memory, ref);
	unsigned char *entry;

	if (error)
		return error;
	entry = entry_at(&table->entries.map, *ref);
	memcpy(entry, key, table->config.key_size);
	if (value)
		memcpy(entry + table->value_offset, value, table->config.value_size);
	else
		memset(entry + table->value_offset, 0, table->config.value_size);
	return 0;
}

/* The index has refused a new entry. A new index may take it; if not, the entry is given back. */
static int add_refused(struct cuckoo_table *table, uint32_t *ref, const void *key,
                       const void *value)
{
	int error = 0;

	if (table->growth.index) {
		/* Without the key, so that one which fits nowhere cannot spoil the growth. */
		entries_give_back(&table->entries, *ref);
		cuckoo_table_continue_growth(table, SIZE_MAX);
		if (table->stats.count == table->stats.capacity)
			return -ENOSPC;
		error = new_entry(table, key, value, ref);
		if (error || index_add(table_index(table),
		                       table_hash(table, table_index(table), key), *ref) == 0)
			return error;
	}
	error = table->config.when_stuck == CUCKOO_REFUSE
	                ? -ENOSPC
	                : rebuild_unless_futile(table, table->stats.capacity);
	table->stats.rehashes += !error;
	if (error)
		entries_give_back(&table->entries, *ref);
	return error;
}

static int insert_hashed(struct cuckoo_table *table, const void *key, const void *value,
                         uint64_t hash, uint32_t *ref)
{
	const size_t count = table->stats.count;
	int error;

	if (grid_may_hold(&table_index(table)->grid, hash) &&
	    table_find(table, table_index(table), key, hash, ref))
		return -EEXIST;
	/*
	 * Only the count causes growth, so colliding keys cannot. It comes before the new key has
	 * an entry, so that a key which fits nowhere cannot prevent it either.
	 */
	if (count == table->stats.capacity) {
		if (count == table->config.max_capacity)
			return -ENOSPC;
		error = rebuild_unless_futile(
			table, cuckoo_min(2 * count + !count, table->config.max_capacity));
		if (error)
			return error;
		hash = table_hash(table, table_index(table), key);
	}
	error = new_entry(table, key, value, ref);
	if (!error && index_add(table_index(table), hash, *ref) != 0)
		error = add_refused(table, ref, key, value);
	if (error)
		return error;
	table->stats.count++;
	table->stats.inserts++;
	if (*ref < table->growth.cursor)
		growth_add(table, *ref);
	return 0;
}

size_t cuckoo_table_insert_numbered(struct cuckoo_table *table, const void *const keys[],
                                    const void *const values[], size_t count, void *stored[],
                                    uint32_t numbers[], int results[])
{
	size_t before = table->stats.count;

	for (size_t done = 0; done < count;) {
		uint64_t hashes[CUCKOO_BURST_MAX];
		unsigned part = (unsigned)cuckoo_min(count - done, CUCKOO_BURST_MAX);
		uint64_t swaps = table->swaps;

		index_prepare(table, table_index(table), &keys[done], part, hashes);
		if (part > 1)
			grid_prepare_adds(&table_index(table)->grid, hashes, part);
		/* A new index has a new hash key, so the rest must then be hashed again. */
		for (unsigned i = 0; i < part && table->swaps == swaps; i++, done++) {
			uint32_t ref = 0;
			int result = insert_hashed(table, keys[done], values ? values[done] : NULL,
			                           hashes[i], &ref);

			table->stats.refusals += result == -ENOSPC;
			if (stored)
				stored[done] = result == 0 || result == -EEXIST
				                       ? table_value(table, ref)
				                       : NULL;
			if (numbers)
				numbers[done] = ref;
			if (results)
				results[done] = result;
		}
	}
	return table->stats.count - before;
}

size_t cuckoo_table_insert_burst(struct cuckoo_table *table, const void *const keys[],
                                 const void *const values[], size_t count, void *stored[],
                                 int results[])
{
	return cuckoo_table_insert_numbered(table, keys, values, count, stored, NULL, results);
}

int cuckoo_table_insert(struct cuckoo_table *table, const void *key, const void *value,
                        void **stored)
{
	int result;

	cuckoo_table_insert_burst(table, &key, &value, 1, stored, &result);
	return result;
}

/* Fails with -ENOENT if an earlier key of the burst was the same. */
static int delete_entry(struct cuckoo_table *table, uint64_t hash, uint32_t ref)
{
	struct cuckoo_index *growing = table->growth.index;

	if (index_remove(table_index(table), hash, ref) != 0)
		return -ENOENT;
	if (ref < table->growth.cursor)
		index_remove(growing,
		             table_hash(table, growing, entry_at(&table->entries.map, ref)), ref);
	entries_retire(&table->entries, ref);
	if (table->config.concurrent)
		table->retired++;
	else
		table->entries.first_retired++;
	table->stats.count--;
	table->futile_capacity = 0;
	return 0;
}

static const void *fetch_for_delete(const struct cuckoo_table *table, uint32_t ref)
{
	entry_fetch(&table->entries.links, ref);
	return entry_fetch(&table->entries.map, ref);
}

void cuckoo_table_delete_numbered(struct cuckoo_table *table, const uint32_t numbers[],
                                  size_t count)
{
	for (size_t done = 0; done < count; done += CUCKOO_BURST_MAX) {
		const void *keys[CUCKOO_BURST_MAX];
		uint64_t hashes[CUCKOO_BURST_MAX];
		uint32_t likely[CUCKOO_BURST_MAX];
		unsigned part = (unsigned)cuckoo_min(count - done, CUCKOO_BURST_MAX);

		for (unsigned i = 0; i < part; i++)
			keys[i] = fetch_for_delete(table, numbers[done + i]);
		index_prepare(table, table_index(table), keys, part, hashes);
		grid_prepare_removals(&table_index(table)->grid, hashes, part, likely);
		for (unsigned i = 0; i < part; i++)
			delete_entry(table, hashes[i], numbers[done + i]);
	}
}

/* Returns the mask of the keys that are present, and sets their refs[i]. */
static uint64_t find_for_delete(const struct cuckoo_table *table, const void *const keys[],
                                const uint64_t hashes[], unsigned count, uint32_t refs[])
{
	const struct cuckoo_index *index = table_index(table);
	uint64_t likely = grid_prepare_removals(&index->grid, hashes, count, refs);
	uint64_t present = 0;

	CUCKOO_FOR_EACH_BIT(i, likely)
		fetch_for_delete(table, refs[i]);
	CUCKOO_FOR_EACH_BIT(i, likely)
		present |= (uint64_t)!memcmp(entry_at(&table->entries.map, refs[i]), keys[i],
		                             table->config.key_size)
		           << i;
	CUCKOO_FOR_EACH_BIT(i, burst_mask(count) & ~present) {
		if (grid_may_hold(&index->grid, hashes[i]) &&
		    table_find(table, index, keys[i], hashes[i], &refs[i]))
			present |= (uint64_t)1 << i;
	}
	return present;
}

size_t cuckoo_table_delete_burst(struct cuckoo_table *table, const void *const keys[], size_t count,
                                 int results[])
{
	size_t before = table->stats.count;

	for (size_t done = 0; done < count; done += CUCKOO_BURST_MAX) {
		uint64_t hashes[CUCKOO_BURST_MAX];
		uint32_t refs[CUCKOO_BURST_MAX];
		unsigned part = (unsigned)cuckoo_min(count - done, CUCKOO_BURST_MAX);
		uint64_t present;

		index_prepare(table, table_index(table), &keys[done], part, hashes);
		present = find_for_delete(table, &keys[done], hashes, part, refs);
		for (unsigned i = 0; i < part; i++) {
			int result = present >> i & 1 ? delete_entry(table, hashes[i], refs[i])
			                              : -ENOENT;

			if (results)
				results[done + i] = result;
		}
	}
	return before - table->stats.count;
}

int cuckoo_table_delete(struct cuckoo_table *table, const void *key)
{
	return cuckoo_table_delete_burst(table, &key, 1, NULL) ? 0 : -ENOENT;
}
