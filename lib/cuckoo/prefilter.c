/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The writer's side of the prefilter.
 *
 * Why a reader needs no version. It looks at a key's places in the order left bucket, right
 * bucket, stash, overflow count, and what stands for a present key only ever moves that way:
 *
 * - An add moves a fingerprint only from left to right, and copies it before it overwrites it.
 * - A removal takes the first match in that order. If that was a twin's, with the same
 *   fingerprint, the removed key's own stays behind in the same place or a later one, where it
 *   stands in for the twin.
 *
 * So a reader cannot pass it. Moves to the left would fit a few more keys in a line, but would
 * need a version for readers to check.
 */
#include "prefilter.h"

#include <errno.h>

#define KEYS_A_LINE 36U /* of 63 slots. With more, lines start to overflow under churn */
#define BUCKET_SLOTS UINT32_MAX
#define STASH_SLOTS (UINT64_MAX >> 8)
#define OVERFLOW_ONE ((uint64_t)1 << PREFILTER_OVERFLOW_SHIFT)
#define OVERFLOW_STUCK UINT8_MAX /* a count that got this far stays, which is slow but safe */

int prefilter_init(struct prefilter *filter, size_t capacity, struct cuckoo_memory *memory)
{
	filter->line_count = (uint32_t)((capacity + cuckoo_slack(capacity)) / KEYS_A_LINE + 1);
	filter->lines = cuckoo_allocate(memory, prefilter_bytes(filter));
	return filter->lines ? 0 : -ENOMEM;
}

void prefilter_free(struct prefilter *filter, struct cuckoo_memory *memory)
{
	cuckoo_release(memory, filter->lines, prefilter_bytes(filter));
}

/* What to XOR into `word` to turn the first `from` among its `slots` into `to`, or 0. */
ALWAYS_INLINE uint64_t change_for(uint64_t word, uint64_t slots, uint32_t from, uint32_t to)
{
	uint64_t found = bytes_equal_to(word, from) & slots;

	return ((found & -found) >> 7) * (from ^ to);
}

/* Changes one slot of a key's two buckets, the left one for choice, without a branch on which. */
ALWAYS_INLINE bool swap_in_buckets(struct prefilter_line *line, uint32_t left, uint32_t from,
                                   uint32_t to)
{
	uint32_t right = prefilter_right(left, from | to);
	uint64_t both = peek(&line->left[left]) | (uint64_t)peek(&line->right[right]) << 32;
	uint64_t change = change_for(both, UINT64_MAX, from, to);

	publish(&line->left[left], (uint32_t)(both ^ change));
	publish(&line->right[right], (uint32_t)((both ^ change) >> 32));
	return change != 0;
}

/* Changes one slot of the stash. If there is none, the overflow count takes the change. */
static void swap_in_stash(struct prefilter_line *line, uint32_t from, uint32_t to)
{
	uint64_t stash = peek(&line->stash);
	uint64_t change = change_for(stash, STASH_SLOTS, from, to);

	if (change)
		publish(&line->stash, stash ^ change);
	else if (stash >> PREFILTER_OVERFLOW_SHIFT != OVERFLOW_STUCK)
		publish(&line->stash, to ? stash + OVERFLOW_ONE : stash - OVERFLOW_ONE);
}

/* Moves an occupant of a full left bucket to its right one, and gives its slot to `fingerprint`. */
static bool displace(struct prefilter_line *line, uint32_t left, uint32_t fingerprint)
{
	uint32_t bucket = peek(&line->left[left]);

	for (unsigned shift = 0; shift < 32; shift += 8) {
		uint32_t occupant = bucket >> shift & 0xff;
		_Atomic uint32_t *right = &line->right[prefilter_right(left, occupant)];
		uint32_t change = (uint32_t)change_for(peek(right), BUCKET_SLOTS, 0, occupant);

		if (change) {
			publish(right, peek(right) ^ change);
			publish(&line->left[left], bucket ^ (occupant ^ fingerprint) << shift);
			return true;
		}
	}
	return false;
}

void prefilter_add(struct prefilter *filter, uint64_t hash)
{
	struct prefilter_line *line = prefilter_line(filter, hash);
	uint32_t fingerprint = prefilter_fingerprint((uint32_t)hash);
	uint32_t left = prefilter_left((uint32_t)hash);

	if (!swap_in_buckets(line, left, 0, fingerprint) && !displace(line, left, fingerprint))
		swap_in_stash(line, 0, fingerprint);
}

void prefilter_remove(struct prefilter *filter, uint64_t hash)
{
	struct prefilter_line *line = prefilter_line(filter, hash);
	uint32_t fingerprint = prefilter_fingerprint((uint32_t)hash);

	if (!swap_in_buckets(line, prefilter_left((uint32_t)hash), fingerprint, 0))
		swap_in_stash(line, fingerprint, 0);
}
