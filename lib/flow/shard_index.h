/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * From a hash to the numbers of the entries that may have it: a cuckoo table with one owner.
 *
 * With no readers to protect it needs no versions, so a line holds twelve keys. A key goes to its
 * home bucket if there is room, and its home counts those that had to leave, so that nearly every
 * lookup ends in one line. The other bucket follows from the tag, and a move reads no key.
 *
 * Contract: one thread at a time. Nothing here allocates.
 */
#ifndef FLOW_SHARD_INDEX_H
#define FLOW_SHARD_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define INDEX_SLOTS 12U
#define INDEX_AWAY (1U << 31) /* beside a number that is not in its home bucket */

struct index_bucket {
	_Alignas(64) uint8_t tags[INDEX_SLOTS]; /* 0 is empty */
	uint8_t departed[4]; /* by the low bits of the tag */
	uint32_t numbers[INDEX_SLOTS];
};

struct shard_index {
	uint32_t size; /* in buckets */
	uint32_t displaced;
	uint64_t moves;
	struct index_bucket buckets[];
};

static inline uint8_t index_tag(uint64_t hash)
{
	return (uint8_t)hash + ((uint8_t)hash == 0);
}

static inline struct index_bucket *index_home(struct shard_index *index, uint64_t hash)
{
	return &index->buckets[(hash >> 32) * index->size >> 32];
}

/* From either of a key's buckets to the other: the two add up to a hash of the tag. */
static inline struct index_bucket *index_other(struct shard_index *index,
                                               const struct index_bucket *bucket, uint8_t tag)
{
	const uint32_t sum = (uint64_t)(uint32_t)(tag * 0x9e3779b1U) * index->size >> 32;
	const uint32_t at = (uint32_t)(bucket - index->buckets);

	return &index->buckets[sum - at + (sum < at ? index->size : 0)];
}

/* The mask of the slots that have the tag. */
static inline unsigned index_matches(const struct index_bucket *bucket, uint8_t tag)
{
	unsigned slots = 0;

#ifdef __SSE2__
	slots = _mm_movemask_epi8(
		_mm_cmpeq_epi8(*(const __m128i *)bucket, _mm_set1_epi32((int)(tag * 0x01010101U))));
#else
	for (unsigned slot = 0; slot < INDEX_SLOTS; slot++)
		slots |= (unsigned)(bucket->tags[slot] == tag) << slot;
#endif
	return slots & ((1U << INDEX_SLOTS) - 1);
}

static inline bool index_may_be_away(const struct index_bucket *home, uint8_t tag)
{
	return home->departed[tag % sizeof(home->departed)] != 0;
}

bool shard_index_insert_away(struct shard_index *index, struct index_bucket *home, uint8_t tag,
                             uint32_t number);

/* Fails, and changes nothing, only when the index is all but full. */
static inline bool shard_index_insert(struct shard_index *index, uint64_t hash, uint32_t number)
{
	struct index_bucket *home = index_home(index, hash);
	const unsigned vacant = index_matches(home, 0);

	if (!vacant)
		return shard_index_insert_away(index, home, index_tag(hash), number);
	home->tags[__builtin_ctz(vacant)] = index_tag(hash);
	home->numbers[__builtin_ctz(vacant)] = number;
	return true;
}

/* It must be there. */
void shard_index_remove(struct shard_index *index, uint64_t hash, uint32_t number);

#endif
