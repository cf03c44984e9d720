/* SPDX-License-Identifier: BSD-3-Clause */
#include "hash.h"

#include <errno.h>
#include <pthread.h>
#include <sys/random.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

/* An AES state as four columns, with row 0 in the low byte. */
typedef struct {
	uint32_t column[4];
} block;

/* SubBytes and MixColumns of a byte in row 0. Written once, before the first hasher exists. */
static uint32_t round_table[256];
static pthread_once_t round_table_once = PTHREAD_ONCE_INIT;

static uint8_t field_double(uint8_t value)
{
	return (uint8_t)(value << 1 ^ (value >> 7) * 0x1b);
}

/* FIPS 197, 5.1.1: the S-box is the inverse in GF(2^8), followed by an affine map. */
static void build_round_table(void)
{
	uint8_t powers[255];
	uint8_t inverse[256] = {0};

	powers[0] = 1;
	for (unsigned i = 1; i < 255; i++)
		powers[i] = powers[i - 1] ^ field_double(powers[i - 1]);
	for (unsigned i = 0; i < 255; i++)
		inverse[powers[i]] = powers[(255 - i) % 255];
	for (unsigned i = 0; i < 256; i++) {
		uint32_t x = inverse[i];
		uint32_t spread = x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4;
		uint32_t once = (spread ^ spread >> 8 ^ 0x63) & 0xff;
		uint32_t twice = field_double((uint8_t)once);

		round_table[i] = twice | once << 8 | once << 16 | (once ^ twice) << 24;
	}
}

ALWAYS_INLINE block block_load(const uint8_t *bytes)
{
	block loaded;

	for (unsigned c = 0; c < 4; c++, bytes += 4)
		loaded.column[c] =
			bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
	return loaded;
}

ALWAYS_INLINE block block_xor(block a, block b)
{
	for (unsigned c = 0; c < 4; c++)
		a.column[c] ^= b.column[c];
	return a;
}

ALWAYS_INLINE block block_round(block state, block key)
{
	for (unsigned c = 0; c < 4; c++) {
		for (unsigned row = 0; row < 4; row++) {
			uint32_t mixed = round_table[state.column[(c + row) % 4] >> 8 * row & 0xff];

			key.column[c] ^= mixed << 8 * row | mixed >> (32 - 8 * row) % 32;
		}
	}
	return key;
}

#include "hash_aes.h"

static uint64_t raw_hash(const struct cuckoo_hasher *hasher, const uint8_t *key)
{
	uint64_t hash = 0;

	if (hasher->kind == CUCKOO_HASH_AES) {
		struct hash_state keys = hash_state_load(hasher);
		block digest = aes_digest(&keys, &(const void *){key}, hasher->key_size);

		return digest.column[0] | (uint64_t)digest.column[1] << 32;
	}
	if (hasher->kind == CUCKOO_HASH_CUSTOM)
		return cuckoo_mix(hasher->custom(key, hasher->key_size, hasher->custom_seed) ^
		                  hasher->custom_seed);
	for (size_t i = 0; i < hasher->key_size; i++)
		hash ^= hasher->tables[i][key[i]];
	return hash;
}

uint64_t cuckoo_hash_portable(const struct cuckoo_hasher *hasher, const void *key)
{
	uint64_t hash = raw_hash(hasher, key);

	return hash | (uint64_t)((hash & 0xff) == 0) | (uint64_t)((hash & 0xff0000) == 0) << 16;
}

bool cuckoo_hash_config_valid(const struct cuckoo_hash_config *config, size_t key_size)
{
	return key_size >= 1 && key_size <= CUCKOO_KEY_SIZE_MAX &&
	       (unsigned)config->kind <= CUCKOO_HASH_CUSTOM &&
	       (config->kind == CUCKOO_HASH_CUSTOM) == (config->custom != NULL);
}

/* Fills `out` from the seeded sequence `*state`, or from the kernel if there is none. */
static int fill_random(void *out, size_t size, uint64_t *state)
{
	uint8_t *bytes = out;

	for (size_t done = 0; done < size;) {
		if (state) {
			bytes[done++] = (uint8_t)cuckoo_mix(*state += GOLDEN_RATIO);
			continue;
		}
		size_t part = cuckoo_min(size - done, 256); /* getentropy()'s limit */

		if (getentropy(bytes + done, part) != 0)
			return -errno;
		done += part;
	}
	return 0;
}

int cuckoo_hasher_init(struct cuckoo_hasher *hasher, const struct cuckoo_hash_config *config,
                       size_t key_size, uint64_t generation, struct cuckoo_memory *memory)
{
	uint64_t sequence = cuckoo_mix(config->seed) ^ cuckoo_mix(~generation);
	uint64_t *state = config->seed ? &sequence : NULL;

	*hasher = (struct cuckoo_hasher){
		.kind = config->kind, .key_size = key_size, .custom = config->custom};
	if (config->kind == CUCKOO_HASH_CUSTOM)
		return fill_random(&hasher->custom_seed, sizeof(hasher->custom_seed), state);
	if (config->kind == CUCKOO_HASH_AES) {
		pthread_once(&round_table_once, build_round_table);
		return fill_random(hasher->round_keys, sizeof(hasher->round_keys), state);
	}
	hasher->tables = cuckoo_allocate(memory, key_size * sizeof(*hasher->tables));
	if (!hasher->tables)
		return -ENOMEM;
	return fill_random(hasher->tables, key_size * sizeof(*hasher->tables), state);
}

void cuckoo_hasher_free(struct cuckoo_hasher *hasher, struct cuckoo_memory *memory)
{
	cuckoo_release(memory, hasher->tables, hasher->key_size * sizeof(*hasher->tables));
}
