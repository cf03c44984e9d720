/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table's own fields, shared by the files of its writer and of its readers.
 *
 * Contract: of the functions here, readers call only table_find() and the inline ones.
 */
#ifndef CUCKOO_TABLE_INTERNAL_H
#define CUCKOO_TABLE_INTERNAL_H

#include "cpu_path.h"
#include "entries.h"
#include "grid.h"
#include "prefilter.h"

/*
 * One hash key, and the grid of references and the prefilter that go with it. Growth and rehashing
 * build a whole new index aside, so readers always see a matching set.
 */
struct cuckoo_index {
	struct cuckoo_grid grid;
	struct prefilter filter;
	struct cuckoo_hasher hasher;
	size_t capacity;

	/* Writer only, once the index is replaced. */
	struct cuckoo_index *next_retired;
	uint64_t retired_at;
};

/* A growth in slices. Writer only: no reader sees its index before the last slice. */
struct growth {
	struct cuckoo_index *index; /* NULL unless one is under way */
	size_t faulted; /* bytes of the index that have been touched */
	uint32_t cursor; /* the index holds just the live entries below this; 0 without an index */
};

struct cuckoo_table {
	/* The writer sets both in swap_in() with release order; readers use table_index(). */
	struct cuckoo_index *_Atomic index;
	_Atomic bool has_prefilter; /* for threads that may not hold the index */

	/* Constant. An entry is its key, then at `value_offset` its value. */
	const struct cpu_path *path;
	size_t value_offset;
	struct cuckoo_table_config config;

	struct cuckoo_entries entries;

	/* Writer only. */
	struct cuckoo_memory memory;
	struct cuckoo_table_stats stats;
	struct growth growth;
	uint64_t generation; /* indexes made so far */
	uint64_t swaps; /* indexes swapped in so far */
	size_t futile_capacity; /* a rebuild for it failed, with no delete since; or 0 */
	struct cuckoo_index *retired_indexes; /* newest first */
	uint64_t retired; /* entries and indexes, numbered in one sequence */
	uint64_t reclaimed;
};

ALWAYS_INLINE struct cuckoo_index *table_index(const struct cuckoo_table *table)
{
	return atomic_load_explicit(&table->index, memory_order_acquire);
}

ALWAYS_INLINE size_t table_value_offset(size_t key_size)
{
	return (key_size + 7) & ~(size_t)7;
}

ALWAYS_INLINE void *table_value(const struct cuckoo_table *table, uint32_t ref)
{
	return entry_at(&table->entries.map, ref) + table->value_offset;
}

ALWAYS_INLINE bool index_has_filter(const struct cuckoo_index *index)
{
	return index->filter.lines != NULL;
}

ALWAYS_INLINE uint64_t table_hash(const struct cuckoo_table *table,
                                  const struct cuckoo_index *index, const void *key)
{
	uint64_t hash;

	table->path->hash(&index->hasher, &key, 1, &hash);
	return hash;
}

/* The complete lookup for one key, in any geometry. Returns its value and sets `ref`, or NULL. */
void *table_find(const struct cuckoo_table *table, const struct cuckoo_index *index,
                 const void *key, uint64_t hash, uint32_t *ref);

/* An empty index for `capacity` keys, with a hash key of its own. Fails with -ENOMEM. */
int index_create(struct cuckoo_table *table, size_t capacity, bool prefilter,
                 struct cuckoo_index **index);
void index_destroy(struct cuckoo_table *table, struct cuckoo_index *index);
/* Hashes the keys, and starts loading their home buckets and lines of the prefilter. */
void index_prepare(const struct cuckoo_table *table, const struct cuckoo_index *index,
                   const void *const keys[], unsigned count, uint64_t hashes[]);
/* Fails with -ENOSPC, leaving the same keys present. */
int index_add(struct cuckoo_index *index, uint64_t hash, uint32_t ref);
/* Fails with -ENOENT, and then spares the filter, where a stranger could take a member's place. */
int index_remove(struct cuckoo_index *index, uint64_t hash, uint32_t ref);

/* Indexes every live entry afresh, for that capacity. Fails with -ENOSPC or -ENOMEM. */
int table_rebuild(struct cuckoo_table *table, size_t capacity);
/* Keeps the index of a growth in step with a new entry below its cursor. */
void growth_add(struct cuckoo_table *table, uint32_t ref);

#endif
