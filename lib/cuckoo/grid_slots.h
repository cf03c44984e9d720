/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How the writer reads a grid's buckets. Nobody else may use these: its vector loads do not race
 * only because nobody else stores. Every x86-64 CPU has SSE2.
 */
#ifndef CUCKOO_GRID_SLOTS_H
#define CUCKOO_GRID_SLOTS_H

#include "grid.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define STASH_CHOICE GRID_CHOICES_MAX

/*
 * A stand-in for a grid with `is_line_table` set, with no stash and with counts that start at 0.
 * Inline code that is given it is compiled with the whole geometry as constants.
 */
#define LINE_TABLE(grid) \
	((struct cuckoo_grid){ \
		.buckets = (grid)->buckets, \
		.shape = {(grid)->shape.buckets, 2, LINE_TABLE_SLOTS, .has_refs = true}, \
		.tag_mask = LINE_TAG_MASK, \
		.step_mask = 0xff, \
		.choice_shift = 15, \
		.mark_count = LINE_MARKS, \
		.tags_offset = LINE_TAGS_OFFSET, \
		.refs_offset = LINE_REFS_OFFSET, \
		.stride = CUCKOO_LINE})

/* A slot in the bucket that is an item's choice `choice`, or in the stash. */
struct place {
	uint32_t bucket;
	unsigned slot;
	unsigned choice;
};

/* The slots of a bucket whose tag, under `mask`, is `tag`: one bit a slot. */
ALWAYS_INLINE uint32_t slots_with(const struct cuckoo_grid *grid, uint32_t bucket, uint16_t tag,
                                  uint16_t mask)
{
	const _Atomic uint16_t *tags = grid_tags(grid, bucket);
	uint32_t slots = 0;
	unsigned slot = 0;

#ifdef __SSE2__
	for (; slot + 8 <= grid->shape.slots; slot += 8) {
		__m128i eight = _mm_loadu_si128((const void *)&tags[slot]);
		__m128i equal = _mm_cmpeq_epi16(eight & _mm_set1_epi16((short)mask),
		                                _mm_set1_epi16((short)tag));

		slots |= (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(equal, _mm_setzero_si128()))
		         << slot;
	}
#endif
	for (; slot < grid->shape.slots; slot++)
		slots |= (uint32_t)((peek(&tags[slot]) & mask) == tag) << slot;
	return slots;
}

ALWAYS_INLINE uint32_t empty_slots(const struct cuckoo_grid *grid, uint32_t bucket)
{
	return slots_with(grid, bucket, 0, UINT16_MAX);
}

/* 0 if there is none, or if the buckets are too narrow for a mark to say where its item went. */
ALWAYS_INLINE uint8_t first_mark(const struct cuckoo_grid *grid, uint32_t home)
{
	const _Atomic uint8_t *marks = grid_bucket(grid, home)->marks;
	uint64_t eight;

	if (grid->mark_count != LINE_MARKS)
		return 0;
	/* Marks fill from the front, so the last three alone are seldom worth a look. */
	memcpy(&eight, (const void *)marks, sizeof(eight));
	return (uint8_t)(eight >> (__builtin_ctzll(eight | (uint64_t)1 << 63) & 56));
}

/* The marks of `home` that are `mark`: one bit a mark. */
ALWAYS_INLINE uint32_t marks_with(const struct cuckoo_grid *grid, const struct grid_bucket *home,
                                  uint8_t mark)
{
	uint32_t marks = 0;

#ifdef __SSE2__
	if (grid->mark_count == LINE_MARKS) {
		__m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)home),
		                               _mm_set1_epi8((char)mark));

		return (uint32_t)_mm_movemask_epi8(equal) >> sizeof(*home) &
		       ((1U << LINE_MARKS) - 1);
	}
#endif
	for (unsigned i = 0; i < grid->mark_count; i++)
		marks |= (uint32_t)(peek(&home->marks[i]) == mark) << i;
	return marks;
}

ALWAYS_INLINE uint32_t ref_at(const struct cuckoo_grid *grid, struct place place)
{
	if (!grid->shape.has_refs)
		return 0;
	if (place.choice == STASH_CHOICE)
		return peek(&grid->stash[place.slot].ref);
	return peek(&grid_refs(grid, place.bucket)[place.slot]);
}

/* Works out from a tag alone whose it is, and fills in `place->choice`. */
ALWAYS_INLINE struct grid_item occupant(const struct cuckoo_grid *grid, struct place *place)
{
	uint16_t stored = peek(&grid_tags(grid, place->bucket)[place->slot]);
	uint16_t tag = stored & grid->tag_mask;
	uint32_t step;

	place->choice = stored >> grid->choice_shift;
	step = grid_step(grid, tag, place->choice);
	return (struct grid_item){place->bucket - step +
	                                  (grid->shape.buckets & -(uint32_t)(place->bucket < step)),
	                          tag};
}

/* The other bucket of the occupant of a slot, or one of them if there are more than two choices. */
ALWAYS_INLINE struct cuckoo_hop first_exit(const struct cuckoo_grid *grid, uint32_t bucket,
                                           unsigned slot)
{
	struct place place = {bucket, slot, 0};
	struct grid_item item = occupant(grid, &place);
	unsigned choice = place.choice == 0;

	return (struct cuckoo_hop){.bucket = grid_position(grid, item, choice),
	                           .slot = (uint8_t)slot,
	                           .choice = (uint8_t)choice};
}

ALWAYS_INLINE bool may_hold(const struct cuckoo_grid *grid, struct grid_item item)
{
	const struct grid_bucket *home = grid_bucket(grid, item.home);

	return (slots_with(grid, item.home, item.tag, UINT16_MAX) |
	        marks_with(grid, home, (uint8_t)item.tag) | peek(&home->marks[grid->mark_count])) !=
	       0;
}

#endif
