/* SPDX-License-Identifier: BSD-3-Clause */
/* The writer's calls on a grid. The contract is in grid.h. */
#ifndef CUCKOO_GRID_WRITER_H
#define CUCKOO_GRID_WRITER_H

#include "grid.h"

/* On failure, too, the grid must be freed. */
int grid_init(struct cuckoo_grid *grid, const struct grid_shape *shape,
              struct cuckoo_memory *memory);
void grid_free(struct cuckoo_grid *grid, struct cuckoo_memory *memory);

/* The shape of a filter that holds `capacity` items and answers from one cache line. */
struct grid_shape grid_filter_shape(size_t capacity);

/* Fails with -ENOSPC, having changed nothing. A grid without refs ignores `ref`. */
int grid_add(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref);
/* Removes one such item, or fails with -ENOENT. */
int grid_remove(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref);

/* The writer's quick test, ahead of grid_find(): false proves that no item has this hash. */
bool grid_may_hold(const struct cuckoo_grid *grid, uint64_t hash);

/*
 * With the home buckets of a burst on their way, these load what adding or removing its items
 * will need next, so that the cache misses overlap. The second returns the mask of the hashes for
 * which it found a likely item, and sets their refs[i].
 */
void grid_prepare_adds(const struct cuckoo_grid *grid, const uint64_t hashes[], unsigned count);
uint64_t grid_prepare_removals(const struct cuckoo_grid *grid, const uint64_t hashes[],
                               unsigned count, uint32_t refs[]);

#endif
