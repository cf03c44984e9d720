/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Numbered entries of one size, which never move. Their memory is supplied ahead of need, so that
 * the owner never allocates.
 *
 * Contract: the control thread makes the pool, supplies it and frees it. The rest is the owner's.
 */
#ifndef FLOW_POOL_H
#define FLOW_POOL_H

#include <cuckoo/common.h>
#include <string.h>

#include "stats/relaxed.h"

#define POOL_CHUNK 1024U /* entries */
#define POOL_EMPTY UINT32_MAX

struct pool {
	/* Written by the control thread. Releasing `supplied` pairs with pool_take(). */
	char **chunks;
	_Atomic uint32_t supplied; /* entries */
	uint32_t entry_size;
	size_t limit;
	struct cuckoo_allocator allocator;
	struct slab *slabs;
	size_t bytes;

	/* Written by the owner, relaxed. */
	_Atomic uint32_t count;
	uint32_t used; /* every number that was ever taken is below this */
	uint32_t free; /* a list, linked through the entries' first bytes */
};

/* These two return false when out of memory. Free it either way. */
bool pool_init(struct pool *pool, size_t entry_size, size_t limit, int node);
/* Until it has that many entries in all, or its limit. */
bool pool_supply(struct pool *pool, size_t entries);
void pool_free(struct pool *pool);

static inline void *pool_at(const struct pool *pool, uint32_t number)
{
	return pool->chunks[number / POOL_CHUNK] + (size_t)(number % POOL_CHUNK) * pool->entry_size;
}

static inline uint32_t pool_take(struct pool *pool)
{
	uint32_t number = pool->free;

	if (number != POOL_EMPTY)
		memcpy(&pool->free, pool_at(pool, number), sizeof(pool->free));
	else if (pool->used < atomic_load_explicit(&pool->supplied, memory_order_acquire))
		number = pool->used++;
	relaxed_add(&pool->count, number != POOL_EMPTY);
	return number;
}

static inline void pool_give(struct pool *pool, uint32_t number)
{
	memcpy(pool_at(pool, number), &pool->free, sizeof(pool->free));
	pool->free = number;
	relaxed_add(&pool->count, -1);
}

#endif
