/* SPDX-License-Identifier: BSD-3-Clause */
/* A set of the numbers from 0 to 255. */
#ifndef CLASSIFIER_BYTE_SET_H
#define CLASSIFIER_BYTE_SET_H

#include <stdbool.h>
#include <stdint.h>

#define BYTE_SET_WORDS 4U

struct byte_set {
	uint64_t bits[BYTE_SET_WORDS];
};

static inline bool byte_set_has(const struct byte_set *set, uint8_t value)
{
	return set->bits[value / 64] >> value % 64 & 1;
}

static inline bool byte_set_is_empty(const struct byte_set *set)
{
	return !(set->bits[0] | set->bits[1] | set->bits[2] | set->bits[3]);
}

static inline void byte_set_add(struct byte_set *set, uint8_t low, uint8_t high)
{
	for (unsigned word = low / 64; word <= high / 64U; word++)
		set->bits[word] |=
			(word == low / 64U ? UINT64_MAX << low % 64 : UINT64_MAX) &
			(word == high / 64U ? UINT64_MAX >> (63 - high % 64) : UINT64_MAX);
}

#endif
