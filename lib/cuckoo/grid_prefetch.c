/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Loads what a burst of adds or removals will need, one level of cache misses at a time. It only
 * guesses, and changes nothing.
 */
#include "grid_slots.h"
#include "grid_writer.h"

#define EXITS_PREFETCHED 6U /* at 90% load, one of this many nearly always has room */

ALWAYS_INLINE void prepare_adds(const struct cuckoo_grid *grid, const uint64_t hashes[],
                                unsigned count)
{
	uint32_t seconds[CUCKOO_BURST_MAX];
	uint64_t one_full = 0;
	uint64_t both_full = 0;

	for (unsigned i = count; i-- > 0;)
		one_full = 2 * one_full + !empty_slots(grid, grid_item_of(grid, hashes[i]).home);
	CUCKOO_FOR_EACH_BIT(i, one_full) {
		seconds[i] = grid_position(grid, grid_item_of(grid, hashes[i]), 1);
		cuckoo_prefetch(grid_bucket(grid, seconds[i]));
	}
	CUCKOO_FOR_EACH_BIT(i, one_full)
		both_full |= (uint64_t)!empty_slots(grid, seconds[i]) << i;
	CUCKOO_FOR_EACH_BIT(i, both_full) {
		uint32_t home = grid_item_of(grid, hashes[i]).home;

		for (unsigned slot = 0; slot < cuckoo_min(grid->shape.slots, EXITS_PREFETCHED);
		     slot++)
			cuckoo_prefetch(grid_bucket(grid, first_exit(grid, home, slot).bucket));
	}
}

void grid_prepare_adds(const struct cuckoo_grid *grid, const uint64_t hashes[], unsigned count)
{
	if (grid->is_line_table)
		prepare_adds(&LINE_TABLE(grid), hashes, count);
	else
		prepare_adds(grid, hashes, count);
}

/* Looks for the item in one of its buckets, and starts loading one that may come home after it. */
ALWAYS_INLINE bool prepare_removal(const struct cuckoo_grid *grid, struct grid_item item,
                                   unsigned choice, uint32_t *ref)
{
	uint32_t bucket = grid_position(grid, item, choice);
	uint32_t slots = slots_with(grid, bucket, grid_stored_tag(grid, item, choice), UINT16_MAX);
	struct grid_item next = {bucket, first_mark(grid, bucket)};

	if (!slots)
		return false;
	*ref = ref_at(grid, (struct place){bucket, (unsigned)__builtin_ctz(slots), choice});
	cuckoo_prefetch(grid_bucket(grid, grid_position(grid, next, next.tag != 0)));
	return true;
}

ALWAYS_INLINE uint64_t prepare_removals(const struct cuckoo_grid *grid, const uint64_t hashes[],
                                        unsigned count, uint32_t refs[])
{
	uint64_t found = 0;
	uint64_t away = 0;

	for (unsigned i = 0; i < count; i++) {
		struct grid_item item = grid_item_of(grid, hashes[i]);

		if (prepare_removal(grid, item, 0, &refs[i])) {
			found |= (uint64_t)1 << i;
		} else if (may_hold(grid, item)) {
			away |= (uint64_t)1 << i;
			cuckoo_prefetch(grid_bucket(grid, grid_position(grid, item, 1)));
		}
	}
	CUCKOO_FOR_EACH_BIT(i, away)
		found |= (uint64_t)prepare_removal(grid, grid_item_of(grid, hashes[i]), 1, &refs[i])
		         << i;
	return found;
}

uint64_t grid_prepare_removals(const struct cuckoo_grid *grid, const uint64_t hashes[],
                               unsigned count, uint32_t refs[])
{
	return grid->is_line_table ? prepare_removals(&LINE_TABLE(grid), hashes, count, refs)
	                           : prepare_removals(grid, hashes, count, refs);
}
