/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An array that takes memory only for the chunks in use. A cell never moves.
 *
 * Contract: one writer. Another thread may call sparse_array_at() for a cell that the writer has
 * named to it with release order.
 */
#ifndef FLOW_SPARSE_ARRAY_H
#define FLOW_SPARSE_ARRAY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memory/headroom.h"

#define SPARSE_CHUNK_CELLS 16384U

struct sparse_array {
	char **chunks;
	size_t cell_size;
	size_t chunk_count;
	size_t bytes;
};

/* For indexes below `limit`. Free it either way; all zero is allowed. */
static inline bool sparse_array_init(struct sparse_array *array, size_t cell_size, size_t limit)
{
	*array = (struct sparse_array){.cell_size = cell_size,
	                               .chunk_count = limit / SPARSE_CHUNK_CELLS + 1};
	array->chunks = calloc(array->chunk_count, sizeof(*array->chunks));
	return array->chunks != NULL;
}

static inline void sparse_array_free(struct sparse_array *array)
{
	for (size_t i = 0; array->chunks && i < array->chunk_count; i++)
		free(array->chunks[i]);
	free(array->chunks);
}

static inline void *sparse_array_at(const struct sparse_array *array, size_t index)
{
	return &array->chunks[index / SPARSE_CHUNK_CELLS]
	                     [index % SPARSE_CHUNK_CELLS * array->cell_size];
}

/*
 * Makes a cell ready for use, as zero, and returns it, or NULL when out of memory. One that is
 * vital may use up the reserve.
 */
static inline void *sparse_array_clear(struct sparse_array *array, size_t index, bool is_vital)
{
	char **chunk = &array->chunks[index / SPARSE_CHUNK_CELLS];

	if (!*chunk && (is_vital || memory_has_room(SPARSE_CHUNK_CELLS * array->cell_size))) {
		*chunk = calloc(SPARSE_CHUNK_CELLS, array->cell_size);
		array->bytes += *chunk ? SPARSE_CHUNK_CELLS * array->cell_size : 0;
	}
	return *chunk ? memset(sparse_array_at(array, index), 0, array->cell_size) : NULL;
}

#endif
