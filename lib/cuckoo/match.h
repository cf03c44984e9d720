/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The writer's comparisons of several fields at once, giving one bit a field. Nobody else stores
 * to them, so plain loads do not race. Every x86-64 CPU has SSE2, so there is no choice to make at
 * run time.
 */
#ifndef CUCKOO_MATCH_H
#define CUCKOO_MATCH_H

#include <string.h>

#include "base.h"

#ifdef __SSE2__
#include <emmintrin.h>

/* Which of eight tags, under `mask`, are `tag`. */
ALWAYS_INLINE uint32_t match_tags(const void *tags, uint16_t tag, uint16_t mask)
{
	__m128i masked = _mm_and_si128(_mm_loadu_si128(tags), _mm_set1_epi16((short)mask));
	__m128i equal = _mm_cmpeq_epi16(masked, _mm_set1_epi16((short)tag));

	return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(equal, _mm_setzero_si128()));
}

/* Which of 16 bytes are `byte`. */
ALWAYS_INLINE uint32_t match_bytes(const void *bytes, uint8_t byte)
{
	return (uint32_t)_mm_movemask_epi8(
		_mm_cmpeq_epi8(_mm_loadu_si128(bytes), _mm_set1_epi8((char)byte)));
}

/* Which of four words are `word`. */
ALWAYS_INLINE uint32_t match_words(const uint32_t *words, uint32_t word)
{
	__m128i equal =
		_mm_cmpeq_epi32(_mm_loadu_si128((const void *)words), _mm_set1_epi32((int)word));

	return (uint32_t)_mm_movemask_ps(_mm_castsi128_ps(equal));
}

#else

ALWAYS_INLINE uint32_t match_tags(const void *tags, uint16_t tag, uint16_t mask)
{
	uint16_t lanes[8];
	uint32_t equal = 0;

	memcpy(lanes, tags, sizeof(lanes));
	for (unsigned i = 0; i < 8; i++)
		equal |= (uint32_t)((lanes[i] & mask) == tag) << i;
	return equal;
}

ALWAYS_INLINE uint32_t match_bytes(const void *bytes, uint8_t byte)
{
	uint32_t equal = 0;

	for (unsigned i = 0; i < 16; i++)
		equal |= (uint32_t)(((const uint8_t *)bytes)[i] == byte) << i;
	return equal;
}

ALWAYS_INLINE uint32_t match_words(const uint32_t *words, uint32_t word)
{
	uint32_t equal = 0;

	for (unsigned i = 0; i < 4; i++)
		equal |= (uint32_t)(words[i] == word) << i;
	return equal;
}

#endif
#endif
