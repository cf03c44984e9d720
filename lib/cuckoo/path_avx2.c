/* SPDX-License-Identifier: BSD-3-Clause */
/* The burst kernels with AVX2, AES-NI and BMI2. */
#include "path_x86.h"

typedef __m128i block;

ALWAYS_INLINE block block_load(const uint8_t *bytes)
{
	return _mm_loadu_si128((const void *)bytes);
}

ALWAYS_INLINE block block_xor(block a, block b)
{
	return _mm_xor_si128(a, b);
}

ALWAYS_INLINE block block_round(block state, block key)
{
	return _mm_aesenc_si128(state, key);
}

#include "hash_aes.h"

ALWAYS_INLINE uint64_t hash_key(const struct hash_state *state, const void *key, size_t size)
{
	block digest = aes_digest(state, &key, size);
	block tags_not_zero = _mm_cvtsi32_si128(TAGS_NOT_ZERO);

	return (uint64_t)_mm_cvtsi128_si64(_mm_max_epu8(digest, tags_not_zero));
}

ALWAYS_INLINE uint64_t lanes_not_zero(__m256i lanes)
{
	__m256i zero = _mm256_cmpeq_epi32(lanes, _mm256_setzero_si256());

	return (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(zero)) ^ 0xff;
}

ALWAYS_INLINE struct probe_masks sort_probes(uint32_t probes[], unsigned count)
{
	struct probe_masks masks = {0};

	for (unsigned i = 0; i < count; i += BURST_GROUP) {
		__m256i eight = _mm256_loadu_si256((const void *)&probes[i]);
		__m256i matches =
			eight & _mm256_srli_epi32(eight, 1) & _mm256_set1_epi32(PROBE_TAGS);
		__m256i away =
			(eight ^ _mm256_set1_epi32(PROBE_NOTHING)) & _mm256_set1_epi32(PROBE_HEAD);

		_mm256_storeu_si256((void *)&probes[i], _mm256_srli_epi32(matches, 16));
		masks.matched |= lanes_not_zero(matches) << i;
		masks.open |= lanes_not_zero(matches | away) << i;
	}
	return masks;
}

ALWAYS_INLINE void hash_group(const struct hash_state *state, const void *const keys[BURST_GROUP],
                              size_t size, uint64_t hashes[BURST_GROUP])
{
#pragma GCC unroll 2
	for (unsigned i = 0; i < BURST_GROUP; i += 4) {
		__m256i even = _mm256_setr_m128i(aes_digest(state, &keys[i], size),
		                                 aes_digest(state, &keys[i + 2], size));
		__m256i odd = _mm256_setr_m128i(aes_digest(state, &keys[i + 1], size),
		                                aes_digest(state, &keys[i + 3], size));

		_mm256_store_si256((void *)&hashes[i],
		                   _mm256_max_epu8(_mm256_unpacklo_epi64(even, odd),
		                                   _mm256_set1_epi64x(TAGS_NOT_ZERO)));
	}
}

ALWAYS_INLINE void locate_group(struct lines lines, const uint64_t hashes[BURST_GROUP],
                                const void *homes[BURST_GROUP])
{
	for (unsigned i = 0; i < BURST_GROUP; i += 4) {
		__m256i high = _mm256_srli_epi64(_mm256_load_si256((const void *)&hashes[i]), 32);
		__m256i positions = _mm256_srli_epi64(
			_mm256_mul_epu32(high, _mm256_set1_epi64x(lines.count)), 32);

		_mm256_store_si256((void *)&homes[i],
		                   (positions << LINE_SHIFT) + (intptr_t)lines.first);
	}
}

ALWAYS_INLINE uint64_t sort_views(const struct prefilter_views *views, const uint64_t hashes[],
                                  unsigned count)
{
	const __m256i fingerprints = _mm256_broadcastsi128_si256(FINGERPRINT_BYTES);
	uint64_t rejected = 0;

	for (unsigned i = 0; i < count; i += 4) {
		__m256i wanted = _mm256_shuffle_epi8(_mm256_load_si256((const void *)&hashes[i]),
		                                     fingerprints);
		__m256i buckets = _mm256_load_si256((const void *)&views->buckets[i]);
		__m256i stashes = _mm256_load_si256((const void *)&views->stashes[i]);
		__m256i found = _mm256_cmpeq_epi8(buckets, wanted) |
		                _mm256_cmpeq_epi8(stashes, wanted) |
		                _mm256_srli_epi64(stashes, PREFILTER_OVERFLOW_SHIFT);
		__m256i none = _mm256_cmpeq_epi64(found, _mm256_setzero_si256());

		rejected |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(none)) << i;
	}
	return ~rejected;
}

#include "burst_narrow.h"

#include "burst.h"

const struct cpu_path cuckoo_path_avx2 = {"avx2", path_hash, path_filter, PATH_LOOKUP};
