/* SPDX-License-Identifier: BSD-3-Clause */
/* A quick hash of a few words, for tables in which a collision costs little. */
#ifndef SKETCH_SCRAMBLE_H
#define SKETCH_SCRAMBLE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

/* MurmurHash3's finaliser. Changing it would move balanced flows between ports in an upgrade. */
static inline uint64_t scramble(uint64_t bits)
{
	bits = (bits ^ bits >> 33) * 0xff51afd7ed558ccdU;
	bits = (bits ^ bits >> 33) * 0xc4ceb9fe1a85ec53U;
	return bits ^ bits >> 33;
}

/* `size` is a multiple of 8. */
static inline uint64_t scramble_bytes(uint64_t seed, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)bytes + at, sizeof(word));
		seed = scramble(seed ^ word);
	}
	return seed;
}

#endif
