/* SPDX-License-Identifier: BSD-3-Clause */
/* What match.h needs, in AVX-512: it hashes 16 packets at once, and a bit vector has 512 rules. */
#include "classifier/match_x86.h"

#define VECTOR_BYTES 64U

typedef uint32_t vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

static inline uint64_t nonzero_bytes(vector words)
{
	return _mm512_test_epi8_mask((__m512i)words, (__m512i)words);
}

static inline uint64_t above(vector words, uint32_t number)
{
	return _mm512_cmpgt_epi32_mask((__m512i)words, _mm512_set1_epi32((int)number));
}

#include "classifier/match.h"

const struct classifier_path classifier_avx512 = {match, VECTOR_BYTES};
