/* SPDX-License-Identifier: BSD-3-Clause */
/* The hashing that burst_narrow.h asks for, on a path with AES instructions and block_to_hash(). */
#ifndef CUCKOO_HASH_VECTOR_H
#define CUCKOO_HASH_VECTOR_H

#include "hash.h"
#include "hash_aes.h"

struct hash_state {
	struct aes_keys keys;
};

ALWAYS_INLINE struct hash_state hash_state_load(const struct cuckoo_hasher *hasher)
{
	return (struct hash_state){aes_keys_load(hasher->round_keys)};
}

ALWAYS_INLINE uint64_t hash_key(const struct hash_state *state, const void *key, size_t size)
{
	return block_to_hash(aes_digest(&state->keys, &key, size));
}

#endif
