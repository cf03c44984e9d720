/* SPDX-License-Identifier: BSD-3-Clause */
/* A block is 256 bits wide, so AVX-512 checks it as AVX2 does. */
#ifndef CLASSIFIER_MATCH_X86_H
#define CLASSIFIER_MATCH_X86_H

#ifdef __AVX2__ /* otherwise a test has brought its own */
#include <immintrin.h>
#endif

#include "classifier/stages.h"

static inline unsigned boxes_holding(const struct block_word block[], const struct query *query,
                                     const size_t checked[], size_t count)
{
	const __m256i zero = _mm256_setzero_si256();
	__m256i excess = zero;

	for (size_t i = 0; i < count; i++) {
		const __m256i values = _mm256_set1_epi32((int)query_word(query, checked[i]));

		excess |=
			_mm256_subs_epu16(_mm256_sub_epi16(values, *(const __m256i *)block[i].lows),
		                          *(const __m256i *)block[i].spans);
	}
	return (unsigned)_mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(excess, zero));
}

#endif
