/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A table's prefilter: a cuckoo filter of 8-bit fingerprints, small enough to stay in a cache that
 * the table does not fit, with both of a key's buckets in one cache line.
 *
 * Contract: one writer calls the functions of prefilter.c. Any thread may ask at any time, by
 * loading a key's left bucket, its right bucket and the line's stash, in that order. It is told
 * "maybe" for every key that is present throughout, and never has to look again.
 *
 * The writer is the only one to store to a line, always a whole field with release order. Every
 * acquire load here pairs with that store in prefilter.c.
 */
#ifndef CUCKOO_PREFILTER_H
#define CUCKOO_PREFILTER_H

#include <stdatomic.h>

#include "hash.h"

#define PREFILTER_SIDE 7U /* buckets on each side of a line */
#define PREFILTER_OVERFLOW_SHIFT 56U

/* A fingerprint is a byte, and 0 is an empty slot. */
struct prefilter_line {
	_Atomic uint32_t left[PREFILTER_SIDE];
	_Atomic uint32_t right[PREFILTER_SIDE];
	/* Seven fingerprints, and in the top byte a count of the keys that found no slot at all. */
	_Atomic uint64_t stash;
};

_Static_assert(sizeof(struct prefilter_line) == CUCKOO_LINE, "a key is settled by one line");

/* Constant. */
struct prefilter {
	struct prefilter_line *lines; /* NULL in a table that keeps none */
	uint32_t line_count;
};

/* Fails with -ENOMEM. */
int prefilter_init(struct prefilter *filter, size_t capacity, struct cuckoo_memory *memory);
void prefilter_free(struct prefilter *filter, struct cuckoo_memory *memory);

/* It cannot fail: a line that overflows answers "maybe" until the excess has been removed. */
void prefilter_add(struct prefilter *filter, uint64_t hash);
/* The hash must have been added. */
void prefilter_remove(struct prefilter *filter, uint64_t hash);

ALWAYS_INLINE size_t prefilter_bytes(const struct prefilter *filter)
{
	return filter->line_count * sizeof(*filter->lines);
}

ALWAYS_INLINE struct prefilter_line *prefilter_line(const struct prefilter *filter, uint64_t hash)
{
	return &filter->lines[cuckoo_scale((uint32_t)(hash >> 32), filter->line_count)];
}

ALWAYS_INLINE uint32_t prefilter_fingerprint(uint32_t hash)
{
	return hash >> FILTER_TAG_SHIFT & 0xff;
}

ALWAYS_INLINE uint32_t prefilter_left(uint32_t hash)
{
	return (hash >> (FILTER_TAG_SHIFT + 8)) * PREFILTER_SIDE >> 8;
}

/* For each fingerprint, the left and right buckets pair off one to one. */
ALWAYS_INLINE uint32_t prefilter_right(uint32_t left, uint32_t fingerprint)
{
	uint32_t right = left + (fingerprint * PREFILTER_SIDE >> 8);

	return right < PREFILTER_SIDE ? right : right - PREFILTER_SIDE;
}

/* The reader's loads for one key, in the order that matters. */
ALWAYS_INLINE void prefilter_load(const struct prefilter_line *line, size_t left, size_t right,
                                  uint32_t buckets[2], uint64_t *stash)
{
	buckets[0] = atomic_load_explicit(&line->left[left], memory_order_acquire);
	buckets[1] = atomic_load_explicit(&line->right[right], memory_order_acquire);
	*stash = atomic_load_explicit(&line->stash, memory_order_acquire);
}

ALWAYS_INLINE bool prefilter_passes(const uint32_t buckets[2], uint64_t stash, uint64_t hash)
{
	uint32_t fingerprint = prefilter_fingerprint((uint32_t)hash);

	return (bytes_equal_to(buckets[0] | (uint64_t)buckets[1] << 32, fingerprint) |
	        bytes_equal_to(stash, fingerprint) | stash >> PREFILTER_OVERFLOW_SHIFT) != 0;
}

#endif
