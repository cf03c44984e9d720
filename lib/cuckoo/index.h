/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A table's index: one hash key, the grid of references and the prefilter that go with it.
 * Growth and rehashing build a whole new index aside, so readers always see a matching set.
 *
 * Contract: only the writer calls these functions. Readers use its parts as their headers allow.
 */
#ifndef CUCKOO_INDEX_H
#define CUCKOO_INDEX_H

#include <cuckoo/table.h>

#include "grid.h"
#include "prefilter.h"

struct cuckoo_index {
	struct cuckoo_grid grid;
	struct prefilter filter;
	struct cuckoo_hasher hasher;
	size_t capacity;

	/* Writer only, once the index is replaced. */
	struct cuckoo_index *next_retired;
	uint64_t retired_at;
};

/* An empty index for `capacity` keys, with the hash key of `generation`. */
int index_create(const struct cuckoo_table_config *config, size_t capacity, bool prefilter,
                 uint64_t generation, struct cuckoo_memory *memory, struct cuckoo_index **index);
void index_destroy(struct cuckoo_index *index, struct cuckoo_memory *memory);

/*
 * Touches the pages of an empty index from byte `*done` on, for up to `bytes` bytes, and returns
 * how many it went past. Left to random writes, lazily mapped pages would all fault at once.
 */
size_t index_fault_in(struct cuckoo_index *index, size_t *done, size_t bytes);

/* Fails with -ENOSPC, leaving the same keys present. */
int index_add(struct cuckoo_index *index, uint64_t hash, uint32_t ref);
/* Fails with -ENOENT, and then spares the filter, where a stranger could take a member's place. */
int index_remove(struct cuckoo_index *index, uint64_t hash, uint32_t ref);

ALWAYS_INLINE bool index_has_filter(const struct cuckoo_index *index)
{
	return index->filter.lines != NULL;
}

/* Starts loading these keys' home buckets and lines of the prefilter. */
void index_prefetch(const struct cuckoo_index *index, const uint64_t hashes[], unsigned count);

#endif
