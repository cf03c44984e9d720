/* SPDX-License-Identifier: BSD-3-Clause */
#include "entries.h"

#include <errno.h>

#define ENTRY_LIVE UINT32_MAX
#define LIST_END 0U /* the counts say where a list ends, so any entry that exists will do */
#define CHUNK_BYTES (2U << 20) /* one huge page */
#define CHUNKS_MAX 8192U
#define LINK_CHUNK_BYTES (128U << 10) /* too few for an allocator to spend a huge page on */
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

static size_t chunk_bytes(const struct entry_map *map)
{
	return map->stride << map->chunk_shift;
}

static size_t chunk_count(const struct entry_map *map, uint32_t limit)
{
	return ((limit - 1) >> map->chunk_shift) + 1;
}

static struct entry_map new_map(size_t stride, size_t least_bytes, uint32_t limit,
                                struct cuckoo_memory *memory)
{
	struct entry_map map = {.stride = stride};

	while (chunk_count(&map, limit) > (chunk_bytes(&map) < least_bytes ? 1 : CHUNKS_MAX))
		map.chunk_shift++;
	map.chunk_mask = (1U << map.chunk_shift) - 1;
	map.chunks = cuckoo_allocate(memory, chunk_count(&map, limit) * sizeof(void *));
	return map;
}

static void free_map(const struct entry_map *map, uint32_t limit, struct cuckoo_memory *memory)
{
	for (size_t i = 0; map->chunks && i < chunk_count(map, limit); i++)
		cuckoo_release(memory, map->chunks[i], chunk_bytes(map));
	cuckoo_release(memory, map->chunks, chunk_count(map, limit) * sizeof(void *));
}

/* Makes sure of the chunks for the references from `first` up to, but not including, `end`. */
static bool fill_map(const struct entry_map *map, size_t first, size_t end,
                     struct cuckoo_memory *memory)
{
	for (size_t i = first >> map->chunk_shift; i << map->chunk_shift < end; i++) {
		if (!map->chunks[i] &&
		    !(map->chunks[i] = cuckoo_allocate(memory, chunk_bytes(map))))
			return false;
	}
	return true;
}

static uint32_t *link_of(const struct cuckoo_entries *entries, uint32_t ref)
{
	return (uint32_t *)entry_at(&entries->links, ref);
}

int entries_init(struct cuckoo_entries *entries, size_t entry_size, uint32_t limit,
                 struct cuckoo_memory *memory)
{
	const size_t stride = stride_for(entry_size);

	*entries = (struct cuckoo_entries){.limit = limit};
	/* It takes three huge pages to leave no part of one unused. */
	entries->map =
		new_map(stride, (stride == LINE_AND_A_HALF ? 3 : 1) * CHUNK_BYTES, limit, memory);
	entries->links = new_map(sizeof(uint32_t), LINK_CHUNK_BYTES, limit, memory);
	return entries->map.chunks && entries->links.chunks ? 0 : -ENOMEM;
}

void entries_free(struct cuckoo_entries *entries, struct cuckoo_memory *memory)
{
	free_map(&entries->map, entries->limit, memory);
	free_map(&entries->links, entries->limit, memory);
}

bool entries_reserve(struct cuckoo_entries *entries, struct cuckoo_memory *memory, size_t count)
{
	return fill_map(&entries->links, entries->touched, count, memory) &&
	       fill_map(&entries->map, entries->touched, count, memory);
}

int entries_take(struct cuckoo_entries *entries, struct cuckoo_memory *memory, uint32_t *ref)
{
	if (entries->first != entries->first_retired) {
		uint32_t *oldest = &entries->oldest[entries->first++ % ENTRY_LISTS];

		*ref = *oldest;
		*oldest = *link_of(entries, *ref);
		entry_fetch(&entries->links, *oldest);
		entry_fetch(&entries->map, *oldest);
	} else if (entries->touched == entries->limit) {
		return -EAGAIN;
	} else if (!entries_reserve(entries, memory, entries->touched + 1)) {
		return -ENOMEM;
	} else {
		*ref = entries->touched++;
	}
	*link_of(entries, *ref) = ENTRY_LIVE;
	return 0;
}

void entries_give_back(struct cuckoo_entries *entries, uint32_t ref)
{
	const unsigned list = --entries->first % ENTRY_LISTS;

	*link_of(entries, ref) = entries->oldest[list];
	entries->oldest[list] = ref;
	if (entries->end - entries->first <= ENTRY_LISTS)
		entries->newest[list] = ref;
}

void entries_retire(struct cuckoo_entries *entries, uint32_t ref)
{
	const unsigned list = entries->end % ENTRY_LISTS;

	*link_of(entries, ref) = LIST_END;
	if (entries->end++ - entries->first < ENTRY_LISTS)
		entries->oldest[list] = ref;
	else
		*link_of(entries, entries->newest[list]) = ref;
	entries->newest[list] = ref;
}

uint64_t entries_live(const struct cuckoo_entries *entries, uint32_t first, unsigned count)
{
	size_t end = cuckoo_min(first + cuckoo_min(count, CUCKOO_BURST_MAX), entries->touched);
	uint64_t live = 0;

	for (size_t ref = end; ref-- > first;)
		live = 2 * live + (*link_of(entries, (uint32_t)ref) == ENTRY_LIVE);
	return live;
}
