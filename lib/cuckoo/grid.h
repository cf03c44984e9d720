/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The grid: buckets of 16-bit tags under partial-key cuckoo hashing. With a 32-bit reference
 * beside each tag it is a table's index. Without, it is a cuckoo filter.
 *
 * Contract: one writer makes the calls at the end of this file. Any thread may call grid_find()
 * at any time, and finds every item that is present for the whole call. It looks again only when
 * the writer has made progress, so a descheduled writer holds nobody up.
 *
 * A bucket is, in this order:
 *
 *	version   counts the moves and removals of the items whose home this is
 *	marks     the tag's low byte for each of those items that lives elsewhere, or 0
 *	unmarked  how many more live elsewhere than there are marks
 *	tags      0 if the slot is empty; the top bits say which choice this is for the item
 *	refs      tables only
 *
 * The writer is the only one to store to any of it, always with release order. Every acquire
 * load here pairs with that store in grid_writer.c.
 */
#ifndef CUCKOO_GRID_H
#define CUCKOO_GRID_H

#include <stdatomic.h>

#include "hash.h"
#include "search.h"

#define GRID_CHOICES_MAX 4U

/* The two layouts that fill one cache line, which the burst kernels know. */
#define LINE_TABLE_SLOTS 8U
#define LINE_FILTER_SLOTS 24U
#define LINE_MARKS 11U
#define LINE_TAGS_OFFSET 16U
#define LINE_REFS_OFFSET 32U
#define LINE_TAG_MASK 0x7fffU
#define LINE_AWAY_BIT 0x8000U

_Static_assert(sizeof(uint32_t) + LINE_MARKS + 1 == LINE_TAGS_OFFSET, "the head precedes the tags");
_Static_assert(LINE_TAGS_OFFSET + 2 * LINE_TABLE_SLOTS == LINE_REFS_OFFSET, "refs follow tags");
_Static_assert(LINE_REFS_OFFSET + 4 * LINE_TABLE_SLOTS == CUCKOO_LINE, "a table bucket is a line");
_Static_assert(LINE_TAGS_OFFSET + 2 * LINE_FILTER_SLOTS == CUCKOO_LINE, "so is a filter bucket");

struct grid_bucket {
	_Atomic uint32_t version;
	_Atomic uint8_t marks[]; /* `unmarked` comes last */
};

struct grid_stash_slot {
	_Atomic uint64_t item; /* grid_stash_item(), or 0 */
	_Atomic uint32_t ref;
};

struct grid_shape {
	uint32_t buckets;
	unsigned choices;
	unsigned slots;
	unsigned stash_size;
	unsigned search_budget;
	bool has_refs;
};

struct cuckoo_grid {
	/* Constant. */
	unsigned char *buckets;
	struct grid_stash_slot *stash;
	struct grid_shape shape;
	uint16_t tag_mask;
	uint16_t step_mask; /* the tag bits that decide the other buckets */
	uint8_t tag_shift;
	uint8_t choice_shift;
	uint8_t mark_count;
	uint8_t tags_offset;
	uint8_t refs_offset;
	uint8_t stride;
	bool is_line_table; /* 2x8 with refs */

	/* Writer only, and kept off the readers' line. */
	_Alignas(CUCKOO_LINE) struct cuckoo_search search;
	size_t displaced;
	unsigned stash_used;
	unsigned stash_turn;
};

/* All that the grid knows of a key. */
struct grid_item {
	uint32_t home;
	uint16_t tag;
};

ALWAYS_INLINE size_t grid_bytes(const struct cuckoo_grid *grid)
{
	return (size_t)grid->shape.buckets * grid->stride;
}

ALWAYS_INLINE struct grid_item grid_item_of(const struct cuckoo_grid *grid, uint64_t hash)
{
	return (struct grid_item){cuckoo_scale((uint32_t)(hash >> 32), grid->shape.buckets),
	                          (uint16_t)(hash >> grid->tag_shift & grid->tag_mask)};
}

ALWAYS_INLINE uint64_t grid_stash_item(struct grid_item item)
{
	return (uint64_t)item.home << 16 | item.tag;
}

/* How far past its home an item's choice lies. */
ALWAYS_INLINE uint32_t grid_step(const struct cuckoo_grid *grid, uint16_t tag, unsigned choice)
{
	uint32_t random = ((tag & grid->step_mask) | choice << 16) * 0x9e3779b1U;

	random = (random ^ random >> 15) * 0x85ebca6bU;
	return (1 + cuckoo_scale(random, grid->shape.buckets - 1)) & -(uint32_t)(choice != 0);
}

ALWAYS_INLINE uint32_t grid_position(const struct cuckoo_grid *grid, struct grid_item item,
                                     unsigned choice)
{
	uint64_t position = (uint64_t)item.home + grid_step(grid, item.tag, choice);

	/* Whether it wraps is a toss-up, so there must be no branch. */
	return (uint32_t)(position -
	                  (grid->shape.buckets & -(uint32_t)(position >= grid->shape.buckets)));
}

ALWAYS_INLINE struct grid_bucket *grid_bucket(const struct cuckoo_grid *grid, uint32_t position)
{
	return (void *)(grid->buckets + (size_t)position * grid->stride);
}

ALWAYS_INLINE _Atomic uint16_t *grid_tags(const struct cuckoo_grid *grid, uint32_t position)
{
	return (void *)((unsigned char *)grid_bucket(grid, position) + grid->tags_offset);
}

ALWAYS_INLINE _Atomic uint32_t *grid_refs(const struct cuckoo_grid *grid, uint32_t position)
{
	return (void *)((unsigned char *)grid_bucket(grid, position) + grid->refs_offset);
}

ALWAYS_INLINE uint16_t grid_stored_tag(const struct cuckoo_grid *grid, struct grid_item item,
                                       unsigned choice)
{
	return (uint16_t)(item.tag | choice << grid->choice_shift);
}

ALWAYS_INLINE void grid_prefetch(const struct cuckoo_grid *grid, struct grid_item item,
                                 unsigned choice)
{
	cuckoo_prefetch(grid_bucket(grid, choice ? grid_position(grid, item, choice) : item.home));
}

/* Whether an item of this home with this tag may live in another bucket or the stash. */
ALWAYS_INLINE bool grid_may_be_away(const struct grid_bucket *home, unsigned mark_count,
                                    uint16_t tag)
{
	bool marked = false;

	for (unsigned i = 0; i < mark_count; i++)
		marked |=
			atomic_load_explicit(&home->marks[i], memory_order_acquire) == (uint8_t)tag;
	return marked || atomic_load_explicit(&home->marks[mark_count], memory_order_acquire);
}

/* Decides whether a reference with the right tag is the key sought. NULL accepts any. */
typedef bool grid_accept_fn(void *context, uint32_t ref);

ALWAYS_INLINE bool grid_offer(const _Atomic uint32_t *ref, grid_accept_fn *accept, void *context)
{
	return !accept || accept(context, atomic_load_explicit(ref, memory_order_acquire));
}

ALWAYS_INLINE bool grid_scan_choice(const struct cuckoo_grid *grid, struct grid_item item,
                                    unsigned choice, grid_accept_fn *accept, void *context)
{
	uint32_t position = grid_position(grid, item, choice);
	const _Atomic uint16_t *tags = grid_tags(grid, position);
	uint16_t wanted = grid_stored_tag(grid, item, choice);

	for (unsigned slot = 0; slot < grid->shape.slots; slot++) {
		if (atomic_load_explicit(&tags[slot], memory_order_acquire) == wanted &&
		    grid_offer(&grid_refs(grid, position)[slot], accept, context))
			return true;
	}
	return false;
}

ALWAYS_INLINE bool grid_scan_away(const struct cuckoo_grid *grid, struct grid_item item,
                                  grid_accept_fn *accept, void *context)
{
	for (unsigned choice = 1; choice < grid->shape.choices; choice++) {
		if (grid_scan_choice(grid, item, choice, accept, context))
			return true;
	}
	for (unsigned i = 0; i < grid->shape.stash_size; i++) {
		const struct grid_stash_slot *slot = &grid->stash[i];

		if (atomic_load_explicit(&slot->item, memory_order_acquire) ==
		            grid_stash_item(item) &&
		    grid_offer(&slot->ref, accept, context))
			return true;
	}
	return false;
}

ALWAYS_INLINE bool grid_find(const struct cuckoo_grid *grid, uint64_t hash, grid_accept_fn *accept,
                             void *context)
{
	struct grid_item item = grid_item_of(grid, hash);
	const struct grid_bucket *home = grid_bucket(grid, item.home);
	uint32_t version;

	do {
		version = atomic_load_explicit(&home->version, memory_order_acquire);
		if (grid_scan_choice(grid, item, 0, accept, context))
			return true;
		if (grid_may_be_away(home, grid->mark_count, item.tag) &&
		    grid_scan_away(grid, item, accept, context))
			return true;
	} while (atomic_load_explicit(&home->version, memory_order_acquire) != version);
	return false;
}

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
 * will need next, so that the cache misses overlap. They only guess. The second returns
 * the mask of the hashes for which it found a likely item, and sets their refs[i].
 */
void grid_prepare_adds(const struct cuckoo_grid *grid, const uint64_t hashes[], unsigned count);
uint64_t grid_prepare_removals(const struct cuckoo_grid *grid, const uint64_t hashes[],
                               unsigned count, uint32_t refs[]);

#endif
