/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The store of keys and values. An entry is named by a 32-bit reference and never moves: the
 * store grows by adding chunks.
 *
 * Contract: only the writer calls the functions of entries.c. A reader may call entry_at() on
 * a reference that it loaded from a grid; that acquire load also orders the chunk's address.
 */
#ifndef CUCKOO_ENTRIES_H
#define CUCKOO_ENTRIES_H

#include "base.h"

/*
 * Dead entries wait in one queue, which is dealt out in turn over this many linked lists. Following
 * a link thus names an entry well before its turn, in time to load it.
 */
#define ENTRY_LISTS 16U

/* Constant, but for chunks[i], which is set before its first reference is published. */
struct entry_map {
	unsigned char **chunks;
	size_t stride;
	uint32_t chunk_mask;
	unsigned chunk_shift;
};

struct cuckoo_entries {
	struct entry_map map;

	/* Writer only. */
	_Alignas(CUCKOO_LINE) struct entry_map links; /* ENTRY_LIVE, or the next in its list */
	uint32_t limit;
	uint32_t touched; /* references below this have been handed out */
	/* The queue's free part, and after it the retired. These three count on, and may wrap. */
	uint32_t first;
	uint32_t first_retired;
	uint32_t end;
	uint32_t oldest[ENTRY_LISTS];
	uint32_t newest[ENTRY_LISTS];
};

/* On failure, too, the store must be freed. */
int entries_init(struct cuckoo_entries *entries, size_t entry_size, uint32_t limit,
                 struct cuckoo_memory *memory);
void entries_free(struct cuckoo_entries *entries, struct cuckoo_memory *memory);

/* Takes the memory for so many, which is at most the limit. False if there is none. */
bool entries_reserve(struct cuckoo_entries *entries, struct cuckoo_memory *memory, size_t count);
/* Makes an entry live. Fails with -ENOMEM, or -EAGAIN at the limit. */
int entries_take(struct cuckoo_entries *entries, struct cuckoo_memory *memory, uint32_t *ref);
/* Undoes the latest entries_take(). */
void entries_give_back(struct cuckoo_entries *entries, uint32_t ref);
/* Ends an entry's life, but leaves its bytes alone until `first_retired` is moved past it. */
void entries_retire(struct cuckoo_entries *entries, uint32_t ref);
/* The mask of the live ones among `count` entries from `first` on, which need not exist. */
uint64_t entries_live(const struct cuckoo_entries *entries, uint32_t first, unsigned count);

ALWAYS_INLINE unsigned char *entry_at(const struct entry_map *map, uint32_t ref)
{
	return map->chunks[ref >> map->chunk_shift] + (ref & map->chunk_mask) * map->stride;
}

/* The same, and starts loading the entry. */
ALWAYS_INLINE unsigned char *entry_fetch(const struct entry_map *map, uint32_t ref)
{
	unsigned char *entry = entry_at(map, ref);

	cuckoo_prefetch(entry);
	if (map->stride > CUCKOO_LINE)
		cuckoo_prefetch(entry + CUCKOO_LINE);
	return entry;
}

#endif
