/* SPDX-License-Identifier: BSD-3-Clause */
/* A quick hash of up to 128 bits. Without its key, a sender cannot choose what collides. */
#ifndef SKETCH_KEYED_HASH_H
#define SKETCH_KEYED_HASH_H

#include "sketch/scramble.h"

struct hash_key {
	uint64_t words[2];
};

/* Two multiplications, because gcc passes the halves of one through memory. */
static inline uint64_t folded_product(uint64_t a, uint64_t b)
{
	return a * b ^ (uint64_t)((unsigned __int128)a * b >> 64);
}

/* One product alone leaves consecutive addresses too regular for HyperLogLog. */
static inline uint64_t keyed_hash(struct hash_key key, uint64_t low, uint64_t high)
{
	const uint64_t hash =
		folded_product(low ^ key.words[0], high ^ key.words[1]) * GOLDEN_RATIO;

	return hash ^ hash >> 32;
}

#endif
