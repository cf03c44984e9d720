/* SPDX-License-Identifier: BSD-3-Clause */
/* The table's own fields, shared by the files of its writer and of its readers. */
#ifndef CUCKOO_TABLE_INTERNAL_H
#define CUCKOO_TABLE_INTERNAL_H

#include "cpu_path.h"
#include "entries.h"
#include "index.h"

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

/* Doubles the capacity at once. This and the next fail with -ENOSPC or -ENOMEM. */
int table_grow(struct cuckoo_table *table);
/* Indexes every live entry afresh, under a new hash key. */
int table_rehash(struct cuckoo_table *table);
/* Keeps the index of a growth in step with a new entry below its cursor. */
void growth_add(struct cuckoo_table *table, uint32_t ref);
/* The same for the deleted entries refs[i], for each i in the mask `removed`, wherever they lie. */
void growth_remove(struct cuckoo_table *table, const uint32_t refs[], uint64_t removed);

/* The complete lookup for one key, in any geometry. Returns its value and sets `ref`, or NULL. */
void *table_find(const struct cuckoo_table *table, const struct cuckoo_index *index,
                 const void *key, uint64_t hash, uint32_t *ref);

#endif
