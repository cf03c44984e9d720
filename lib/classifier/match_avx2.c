/* SPDX-License-Identifier: BSD-3-Clause */
/* What match.h needs, in AVX2. */
#include "classifier/match_x86.h"

#define VECTOR_BYTES 32U

typedef uint32_t vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

static inline uint64_t nonzero_bytes(vector words)
{
	return ~(uint32_t)_mm256_movemask_epi8(
		_mm256_cmpeq_epi8((__m256i)words, _mm256_setzero_si256()));
}

static inline uint64_t above(vector words, uint32_t number)
{
	return (unsigned)_mm256_movemask_ps(
		(__m256)_mm256_cmpgt_epi32((__m256i)words, _mm256_set1_epi32((int)number)));
}

#include "classifier/match.h"

const struct classifier_path classifier_avx2 = {match, VECTOR_BYTES};
