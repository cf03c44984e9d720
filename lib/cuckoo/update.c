/* SPDX-License-Identifier: BSD-3-Clause */
/* A table's inserts and deletes. */
#include <errno.h>

#include "table_internal.h"

static uint64_t hash_of(const struct cuckoo_table *table, const void *key)
{
	uint64_t hash;

	table->path->hash(&table_index(table)->hasher, &key, 1, &hash);
	return hash;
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
		if (error || index_add(table_index(table), hash_of(table, key), *ref) == 0)
			return error;
	}
	error = table->config.when_stuck == CUCKOO_REFUSE ? -ENOSPC : table_rehash(table);
	if (error)
		entries_give_back(&table->entries, *ref);
	return error;
}

static int insert_hashed(struct cuckoo_table *table, const void *key, const void *value,
                         uint64_t hash, uint32_t *ref)
{
	int error;

	if (table_find(table, table_index(table), key, hash, ref))
		return -EEXIST;
	/*
	 * Only the count causes growth, so colliding keys cannot. It comes before the new key has
	 * an entry, so that a key which fits nowhere cannot prevent it either.
	 */
	if (table->stats.count == table->stats.capacity) {
		error = table_grow(table);
		if (error)
			return error;
		hash = hash_of(table, key);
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

/* Hashes the next few of `count` keys, starts loading their buckets, and returns how many. */
static unsigned prepare(const struct cuckoo_table *table, const void *const keys[], size_t count,
                        uint64_t hashes[CUCKOO_BURST_MAX],
                        void (*next)(const struct cuckoo_grid *grid, uint64_t hash))
{
	const struct cuckoo_index *index = table_index(table);
	unsigned part = (unsigned)cuckoo_min(count, CUCKOO_BURST_MAX);

	table->path->hash(&index->hasher, keys, part, hashes);
	index_prefetch(index, hashes, part, next);
	return part;
}

size_t cuckoo_table_insert_numbered(struct cuckoo_table *table, const void *const keys[],
                                    const void *const values[], size_t count, void *stored[],
                                    uint32_t numbers[], int results[])
{
	size_t before = table->stats.count;

	for (size_t done = 0; done < count;) {
		uint64_t hashes[CUCKOO_BURST_MAX];
		unsigned part =
			prepare(table, &keys[done], count - done, hashes, grid_prefetch_for_add);
		uint64_t swaps = table->stats.growths + table->stats.rehashes + table->generation;

		/* A new index has a new hash key, so the rest must then be hashed again. */
		for (unsigned i = 0;
		     i < part &&
		     table->stats.growths + table->stats.rehashes + table->generation == swaps;
		     i++, done++) {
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

static int delete_entry(struct cuckoo_table *table, uint64_t hash, uint32_t ref)
{
	/* A key may be in a burst twice. */
	if (index_remove(table_index(table), hash, ref) != 0)
		return -ENOENT;
	if (ref < table->growth.cursor)
		growth_remove(table, &ref, 1);
	if (table->config.concurrent) {
		entries_retire(&table->entries, ref);
		table->retired++;
	} else {
		entries_give_back(&table->entries, ref);
	}
	table->stats.count--;
	table->futile_capacity = 0;
	return 0;
}

void cuckoo_table_delete_numbered(struct cuckoo_table *table, const uint32_t numbers[],
                                  size_t count)
{
	for (size_t done = 0; done < count;) {
		const void *keys[CUCKOO_BURST_MAX];
		uint64_t hashes[CUCKOO_BURST_MAX];
		unsigned part = (unsigned)cuckoo_min(count - done, CUCKOO_BURST_MAX);

		for (unsigned i = 0; i < part; i++) {
			keys[i] = entry_fetch(&table->entries.map, numbers[done + i]);
			entries_prefetch_link(&table->entries, numbers[done + i]);
		}
		prepare(table, keys, part, hashes, grid_prefetch_for_remove);
		for (unsigned i = 0; i < part; i++, done++)
			delete_entry(table, hashes[i], numbers[done]);
	}
}

size_t cuckoo_table_delete_burst(struct cuckoo_table *table, const void *const keys[], size_t count,
                                 int results[])
{
	size_t before = table->stats.count;

	for (size_t done = 0; done < count;) {
		uint64_t hashes[CUCKOO_BURST_MAX];
		void *values[CUCKOO_BURST_MAX];
		uint32_t refs[CUCKOO_BURST_MAX];
		unsigned part =
			prepare(table, &keys[done], count - done, hashes, grid_prefetch_for_remove);

		/* The staged lookup brings all the entries into the cache at once. */
		if (part > 1)
			cuckoo_table_lookup_burst(table, &keys[done], part, values);
		for (unsigned i = 0; i < part; i++) {
			values[i] = table_find(table, table_index(table), keys[done + i], hashes[i],
			                       &refs[i]);
			if (values[i])
				entries_prefetch_link(&table->entries, refs[i]);
		}
		for (unsigned i = 0; i < part; i++, done++) {
			int result = values[i] ? delete_entry(table, hashes[i], refs[i]) : -ENOENT;

			if (results)
				results[done] = result;
		}
	}
	return before - table->stats.count;
}

int cuckoo_table_delete(struct cuckoo_table *table, const void *key)
{
	return cuckoo_table_delete_burst(table, &key, 1, NULL) ? 0 : -ENOENT;
}
