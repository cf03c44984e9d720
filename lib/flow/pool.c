/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/pool.h"

#include <stdlib.h>
#include <sys/param.h>

#include "memory/huge_pages.h"

#define SLAB_BYTES ((size_t)2 << 20) /* a huge page */
#define PAGE_BYTES 4096U

/* Its chunks follow. */
struct slab {
	_Alignas(128) struct slab *next; /* CPUs fetch such pairs of lines together */
	size_t size;
};

bool pool_init(struct pool *pool, size_t entry_size, size_t limit, int node)
{
	*pool = (struct pool){calloc(limit / POOL_CHUNK + 1, sizeof(*pool->chunks)),
	                      0,
	                      entry_size,
	                      roundup(limit, POOL_CHUNK),
	                      huge_page_allocator(node),
	                      .free = POOL_EMPTY};
	return pool->chunks != NULL;
}

bool pool_supply(struct pool *pool, size_t entries)
{
	const size_t chunk_bytes = (size_t)POOL_CHUNK * pool->entry_size;
	size_t supplied = relaxed_load(&pool->supplied);

	while (supplied < MIN(entries, pool->limit)) {
		/* A pool that is hardly used gets no huge page. */
		const size_t most =
			entries <= POOL_CHUNK ? 1 : (pool->limit - supplied) / POOL_CHUNK;
		const size_t chunks = MIN(most, (SLAB_BYTES - sizeof(struct slab)) / chunk_bytes);
		const size_t size = sizeof(struct slab) + chunks * chunk_bytes;
		struct slab *slab = pool->allocator.allocate(pool->allocator.context, size);

		if (!slab)
			return false;
		for (size_t at = 0; at < size; at += PAGE_BYTES)
			((volatile char *)slab)[at] = 0; /* so that no worker waits for a page */
		*slab = (struct slab){pool->slabs, size};
		pool->slabs = slab;
		pool->bytes += size;
		for (size_t i = 0; i < chunks; i++, supplied += POOL_CHUNK)
			pool->chunks[supplied / POOL_CHUNK] = (char *)(slab + 1) + i * chunk_bytes;
		atomic_store_explicit(&pool->supplied, supplied, memory_order_release);
	}
	return true;
}

void pool_free(struct pool *pool)
{
	for (struct slab *slab = pool->slabs, *next; slab; slab = next) {
		next = slab->next;
		pool->allocator.release(pool->allocator.context, slab, slab->size);
	}
	free(pool->chunks);
}
