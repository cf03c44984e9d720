/* SPDX-License-Identifier: BSD-3-Clause */
/* The pieces of the burst kernels that the AVX2 and AVX-512 paths share. */
#ifndef CUCKOO_PATH_X86_H
#define CUCKOO_PATH_X86_H

#include <immintrin.h>

#include "probe.h"

#define BURST_GROUP 8U
#define LINE_SHIFT 6
/* A shuffle that fills each of two hashes with its prefilter fingerprint. */
#define FINGERPRINT_BYTES _mm_setr_epi8(2, 2, 2, 2, 2, 2, 2, 2, 10, 10, 10, 10, 10, 10, 10, 10)

/*
 * C11 has no atomic vector load, and a plain one would race with the writer. The instruction
 * itself is sound: x86 keeps loads in order and does not tear the aligned fields inside, which
 * is all that the protocol asks for.
 */
ALWAYS_INLINE __m256i load_half_line(const struct grid_bucket *bucket, unsigned half)
{
	__m256i bytes;

	__asm__ volatile("vmovdqa %1, %0" : "=x"(bytes) : "m"(((const __m256i *)bucket)[half]));
	return bytes;
}

ALWAYS_INLINE uint32_t line_probe(const struct grid_bucket *bucket, uint16_t bits, uint16_t away,
                                  unsigned slots)
{
	/* One comparison covers the marks (the tag's low byte), `unmarked` (0) and eight tags. */
	const __m256i pattern = _mm256_setr_epi8(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0,
	                                         1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1);
	__m256i wanted = (_mm256_set1_epi16((short)bits) & _mm256_set1_epi16(LINE_TAG_MASK)) |
	                 _mm256_set1_epi16((short)away);
	uint32_t probe = (uint32_t)_mm256_movemask_epi8(
		_mm256_cmpeq_epi8(load_half_line(bucket, 0), _mm256_shuffle_epi8(wanted, pattern)));

	if (slots > LINE_TABLE_SLOTS) {
		uint32_t more = (uint32_t)_mm256_movemask_epi8(
			_mm256_cmpeq_epi16(load_half_line(bucket, 1), wanted));

		probe |= more << 16 | (more & 0xffff0000);
	}
	return probe;
}

ALWAYS_INLINE __m128i difference_at(const uint8_t *a, const uint8_t *b, size_t offset)
{
	return _mm_loadu_si128((const void *)(a + offset)) ^
	       _mm_loadu_si128((const void *)(b + offset));
}

ALWAYS_INLINE bool keys_equal(const void *a, const void *b, size_t size)
{
	__m128i difference;

	if (size < sizeof(difference))
		return memcmp(a, b, size) == 0;
	difference = difference_at(a, b, size - sizeof(difference));
	for (size_t at = 0; at + sizeof(difference) < size; at += sizeof(difference))
		difference |= difference_at(a, b, at);
	return _mm_testz_si128(difference, difference);
}

#endif
