/* SPDX-License-Identifier: BSD-3-Clause */
#include "entries.h"

#include <errno.h>

#define ENTRY_LIVE UINT32_MAX
#define LIST_END 0U /* the counts say where a list ends, so any entry that exists will do */
#define CHUNK_BYTES (2U << 20) /* one huge page */
#define CHUNKS_MAX 8192U
#define LINK_BLOCK 32768U /* few enough that no allocator spends a huge page on them */
#define LINE_AND_A_HALF 96U

/* Pads an entry so that it straddles no more cache lines than its size demands. */
static size_t stride_for(size_t size)
{
	size_t stride = 8;

	if (size > CUCKOO_LINE && size <= LINE_AND_A_HALF)
		return LINE_AND_A_HALF;
	while (stride < size)
		stride += cuckoo_min(stride, CUCKOO_LINE);
	return stride;
}

static size_t chunk_entries(const struct cuckoo_entries *entries)
{
	return (size_t)1 << entries->map.chunk_shift;
}

static size_t chunk_bytes(const struct cuckoo_entries *entries)
{
	return chunk_entries(entries) * entries->map.stride;
}

static size_t chunk_count(const struct cuckoo_entries *entries)
{
	return ((entries->limit - 1) >> entries->map.chunk_shift) + 1;
}

static size_t link_block_bytes(const struct cuckoo_entries *entries)
{
	return cuckoo_min(entries->limit, LINK_BLOCK) * sizeof(uint32_t);
}

static size_t link_block_count(const struct cuckoo_entries *entries)
{
	return (entries->limit - 1) / LINK_BLOCK + 1;
}

static uint32_t *link_of(const struct cuckoo_entries *entries, uint32_t ref)
{
	return &entries->links[ref / LINK_BLOCK][ref % LINK_BLOCK];
}

void entries_prefetch_link(const struct cuckoo_entries *entries, uint32_t ref)
{
	cuckoo_prefetch(link_of(entries, ref));
}

int entries_init(struct cuckoo_entries *entries, size_t entry_size, uint32_t limit,
                 struct cuckoo_memory *memory)
{
	struct entry_map *map = &entries->map;
	size_t stride = stride_for(entry_size);
	/* It takes three huge pages to leave no part of one unused. */
	size_t least = stride == LINE_AND_A_HALF ? 3 * CHUNK_BYTES : CHUNK_BYTES;

	*entries = (struct cuckoo_entries){.map.stride = stride, .limit = limit};
	while (chunk_entries(entries) < limit &&
	       (chunk_bytes(entries) < least || limit >> map->chunk_shift >= CHUNKS_MAX))
		map->chunk_shift++;
	map->chunk_mask = (uint32_t)(chunk_entries(entries) - 1);
	map->chunks = cuckoo_allocate(memory, chunk_count(entries) * sizeof(void *));
	entries->links = cuckoo_allocate(memory, link_block_count(entries) * sizeof(void *));
	return map->chunks && entries->links ? 0 : -ENOMEM;
}

void entries_free(struct cuckoo_entries *entries, struct cuckoo_memory *memory)
{
	for (size_t i = 0; entries->map.chunks && i < chunk_count(entries); i++)
		cuckoo_release(memory, entries->map.chunks[i], chunk_bytes(entries));
	for (size_t i = 0; entries->links && i < link_block_count(entries); i++)
		cuckoo_release(memory, entries->links[i], link_block_bytes(entries));
	cuckoo_release(memory, entries->map.chunks, chunk_count(entries) * sizeof(void *));
	cuckoo_release(memory, entries->links, link_block_count(entries) * sizeof(void *));
}

static int ensure_memory(struct cuckoo_entries *entries, struct cuckoo_memory *memory, uint32_t ref)
{
	unsigned char **chunk = &entries->map.chunks[ref >> entries->map.chunk_shift];
	uint32_t **links = &entries->links[ref / LINK_BLOCK];

	if (!*links)
		*links = cuckoo_allocate(memory, link_block_bytes(entries));
	if (*links && !*chunk)
		*chunk = cuckoo_allocate(memory, chunk_bytes(entries));
	return *links && *chunk ? 0 : -ENOMEM;
}

int entries_reserve(struct cuckoo_entries *entries, struct cuckoo_memory *memory, size_t count)
{
	int error = 0;

	for (size_t ref = 0; !error && ref < cuckoo_min(count, entries->limit);
	     ref += cuckoo_min(chunk_entries(entries), LINK_BLOCK))
		error = ensure_memory(entries, memory, (uint32_t)ref);
	return error;
}

int entries_take(struct cuckoo_entries *entries, struct cuckoo_memory *memory, uint32_t *ref)
{
	if (entries->free_count > 0) {
		uint32_t *first = &entries->first_free[--entries->free_count % ENTRY_LISTS];

		*ref = *first;
		*first = *link_of(entries, *ref);
		entries_prefetch_link(entries, *first);
		entry_fetch(&entries->map, *first);
	} else if (entries->touched == entries->limit) {
		return -EAGAIN;
	} else if (ensure_memory(entries, memory, entries->touched) != 0) {
		return -ENOMEM;
	} else {
		*ref = entries->touched++;
	}
	*link_of(entries, *ref) = ENTRY_LIVE;
	return 0;
}

void entries_give_back(struct cuckoo_entries *entries, uint32_t ref)
{
	uint32_t *first = &entries->first_free[entries->free_count++ % ENTRY_LISTS];

	*link_of(entries, ref) = *first;
	*first = ref;
}

void entries_retire(struct cuckoo_entries *entries, uint32_t ref)
{
	unsigned list = entries->retired_end % ENTRY_LISTS;

	*link_of(entries, ref) = LIST_END;
	if (entries->retired_end++ - entries->retired_first < ENTRY_LISTS)
		entries->oldest_retired[list] = ref;
	else
		*link_of(entries, entries->newest_retired[list]) = ref;
	entries->newest_retired[list] = ref;
}

void entries_reuse_oldest(struct cuckoo_entries *entries)
{
	uint32_t *oldest = &entries->oldest_retired[entries->retired_first++ % ENTRY_LISTS];
	uint32_t ref = *oldest;

	*oldest = *link_of(entries, ref);
	entries_prefetch_link(entries, *oldest);
	entries_give_back(entries, ref);
}

uint64_t entries_live(const struct cuckoo_entries *entries, uint32_t first, unsigned count)
{
	size_t end = cuckoo_min(first + cuckoo_min(count, CUCKOO_BURST_MAX), entries->touched);
	uint64_t live = 0;

	for (size_t ref = end; ref-- > first;)
		live = 2 * live + (*link_of(entries, (uint32_t)ref) == ENTRY_LIVE);
	return live;
}
