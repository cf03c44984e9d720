/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The AES hash, written once for every CPU path. The including file has hash.h, and defines the
 * type `block` and block_load(), block_xor() and block_round(), the last with x86's AESENC meaning.
 * If a block holds several keys side by side, it also defines BLOCK_LANES and block_gather(), and
 * its block_load() fills every lane.
 *
 * Two rounds between the blocks of a key keep a chosen difference in one block from being
 * cancelled by the next. Three at the end spread every key bit over the result. This resists
 * keys chosen without knowing the secret; it is no message authentication code.
 */
#ifndef CUCKOO_HASH_AES_H
#define CUCKOO_HASH_AES_H

#include "base.h"

#ifndef BLOCK_LANES
#define BLOCK_LANES 1U

ALWAYS_INLINE block block_gather(const void *const lanes[BLOCK_LANES], size_t offset)
{
	return block_load((const uint8_t *)lanes[0] + offset);
}
#endif

struct hash_state {
	block round[4];
};

ALWAYS_INLINE struct hash_state hash_state_load(const struct cuckoo_hasher *hasher)
{
	const uint8_t(*keys)[AES_BLOCK] = hasher->round_keys;

	return (struct hash_state){{block_load(keys[0]), block_load(keys[1]), block_load(keys[2]),
	                            block_load(keys[3])}};
}

ALWAYS_INLINE block aes_digest(const struct hash_state *keys, const void *const lanes[BLOCK_LANES],
                               size_t size)
{
	block state;

	if (size < AES_BLOCK) {
		uint8_t padded[BLOCK_LANES][AES_BLOCK] = {0};
		const void *copies[BLOCK_LANES];

		/* The remainder only keeps GCC from warning about dead code at -O0. */
		for (unsigned i = 0; i < BLOCK_LANES; i++)
			copies[i] = memcpy(padded[i], lanes[i], size % AES_BLOCK);
		state = block_gather(copies, 0);
	} else {
		state = block_gather(lanes, 0);
	}
	state = block_xor(state, keys->round[0]);
	for (size_t done = AES_BLOCK; done < size; done += AES_BLOCK) {
		/* A last, short block overlaps the one before it. */
		block next = block_gather(lanes, cuckoo_min(done, size - AES_BLOCK));

		state = block_round(block_round(state, keys->round[1]), keys->round[2]);
		state = block_xor(state, next);
	}
	state = block_round(block_round(state, keys->round[1]), keys->round[2]);
	return block_round(state, keys->round[3]);
}

#endif
