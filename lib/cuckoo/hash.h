/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keyed 64-bit hashes. One hash places a key in both a table and its prefilter:
 *
 *	bits 63..32  first bucket      bits 31..16  filter tag      bits 15..0  table tag
 *
 * A prefilter takes its line from the first field, and its buckets and fingerprint from the second.
 * The low byte of each tag is never zero, because zero means "empty" in a bucket.
 * A hasher is constant once made, so any thread may use it.
 */
#ifndef CUCKOO_HASH_H
#define CUCKOO_HASH_H

#include <string.h>

#include "base.h"

#define AES_BLOCK 16U
#define FILTER_TAG_SHIFT 16U
#define TAGS_NOT_ZERO 0x00010001 /* the least that each byte of a hash may be */

struct cuckoo_hasher {
	_Alignas(AES_BLOCK) uint8_t round_keys[4][AES_BLOCK];
	enum cuckoo_hash_kind kind;
	size_t key_size;
	cuckoo_hash_fn *custom;
	uint64_t custom_seed;
	uint64_t (*tables)[256];
};

bool cuckoo_hash_config_valid(const struct cuckoo_hash_config *config, size_t key_size);

/* With a fixed seed, each `generation` gets a different key. */
int cuckoo_hasher_init(struct cuckoo_hasher *hasher, const struct cuckoo_hash_config *config,
                       size_t key_size, uint64_t generation, struct cuckoo_memory *memory);
void cuckoo_hasher_free(struct cuckoo_hasher *hasher, struct cuckoo_memory *memory);

/* Any kind of hash in plain C. */
uint64_t cuckoo_hash_portable(const struct cuckoo_hasher *hasher, const void *key);

#endif
