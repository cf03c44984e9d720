/* SPDX-License-Identifier: BSD-3-Clause */
/* The table's burst kernel with AVX-512 and VAES, which take four keys in each instruction. */
#include "path_x86.h"

typedef __m512i block;
#define BLOCK_LANES 4U

ALWAYS_INLINE block block_load(const uint8_t *bytes)
{
	return _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)bytes));
}

ALWAYS_INLINE __m128i lane_load(const void *bytes, size_t offset)
{
	return _mm_loadu_si128((const void *)((const uint8_t *)bytes + offset));
}

ALWAYS_INLINE block block_join(__m128i a, __m128i b, __m128i c, __m128i d)
{
	block joined = _mm512_inserti32x4(_mm512_castsi128_si512(a), b, 1);

	return _mm512_inserti32x4(_mm512_inserti32x4(joined, c, 2), d, 3);
}

ALWAYS_INLINE block block_gather(const void *const lanes[BLOCK_LANES], size_t offset)
{
	return block_join(lane_load(lanes[0], offset), lane_load(lanes[1], offset),
	                  lane_load(lanes[2], offset), lane_load(lanes[3], offset));
}

ALWAYS_INLINE block block_xor(block a, block b)
{
	return _mm512_xor_si512(a, b);
}

ALWAYS_INLINE block block_round(block state, block key)
{
	return _mm512_aesenc_epi128(state, key);
}

#include "hash_aes.h"

ALWAYS_INLINE void hash_group(const struct hash_state *state, const void *const keys[BURST_GROUP],
                              size_t size, uint64_t hashes[BURST_GROUP])
{
	const __m512i low_halves = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
	const __m512i tags_not_zero = _mm512_set1_epi64(TAGS_NOT_ZERO);
	__m512i digests = _mm512_permutex2var_epi64(aes_digest(state, keys, size), low_halves,
	                                            aes_digest(state, &keys[BLOCK_LANES], size));

	_mm512_store_si512(hashes, _mm512_max_epu8(digests, tags_not_zero));
}

ALWAYS_INLINE void locate_group(struct lines lines, const uint64_t hashes[BURST_GROUP],
                                const void *homes[BURST_GROUP])
{
	__m512i high = _mm512_srli_epi64(_mm512_load_si512(hashes), 32);
	__m512i positions =
		_mm512_srli_epi64(_mm512_mul_epu32(high, _mm512_set1_epi64(lines.count)), 32);

	_mm512_store_si512(homes, (positions << LINE_SHIFT) + (intptr_t)lines.first);
}

/* Intel and AMD both promise that this instruction loads its 16 bytes at one instant. */
ALWAYS_INLINE __m128i load_head(const void *bucket)
{
	__m128i head;

	__asm__ volatile("vmovdqa %1, %0" : "=x"(head) : "m"(*(const __m128i *)bucket));
	return head;
}

/* One quarter of each of four buckets, loaded as in load_half_line(). */
ALWAYS_INLINE __m512i load_quarters(const void *const buckets[BLOCK_LANES], unsigned quarter)
{
	__m512i lanes;

	__asm__ volatile("vmovdqa32 %1, %x0\n\t"
	                 "vinserti32x4 $1, %2, %0, %0\n\t"
	                 "vinserti32x4 $2, %3, %0, %0\n\t"
	                 "vinserti32x4 $3, %4, %0, %0"
	                 : "=v"(lanes)
	                 : "m"(((const __m128i *)buckets[0])[quarter]),
	                   "m"(((const __m128i *)buckets[1])[quarter]),
	                   "m"(((const __m128i *)buckets[2])[quarter]),
	                   "m"(((const __m128i *)buckets[3])[quarter]));
	return lanes;
}

struct burst_matches {
	_Alignas(CUCKOO_LINE) uint8_t slots[CUCKOO_BURST_MAX];
};

/*
 * What probe_home() does, for four keys. The marks come with the first reading of the version.
 * `slots` gets 8 bits a key, and `away` 16, of which any says that the key may be away.
 */
ALWAYS_INLINE void probe_four(const void *const homes[BLOCK_LANES],
                              const uint64_t hashes[BLOCK_LANES], uint8_t slots[BLOCK_LANES],
                              uint16_t away[BLOCK_LANES])
{
	const __m512i tag_of_lane =
		_mm512_setr_epi64(0, 0, 0x0004000400040004, 0x0004000400040004, 0x0008000800080008,
	                          0x0008000800080008, 0x000c000c000c000c, 0x000c000c000c000c);
	const __m512i all_but_unmarked =
		_mm512_broadcast_i32x4(_mm_setr_epi32(-1, -1, -1, 0xffffff));
	const __mmask64 marks = 0x7ff07ff07ff07ff0;
	const void *const buckets[] = {homes[0], homes[1], homes[2], homes[3]};
	__m512i wanted = _mm512_permutexvar_epi16(
				 tag_of_lane,
				 _mm512_castsi256_si512(_mm256_load_si256((const void *)hashes))) &
	                 _mm512_set1_epi16(LINE_TAG_MASK);
	__m512i heads = block_join(load_head(buckets[0]), load_head(buckets[1]),
	                           load_head(buckets[2]), load_head(buckets[3]));
	__m512i tags = load_quarters(buckets, 1);
	__m512i later = load_quarters(buckets, 0);
	uint32_t matches = _mm512_cmpeq_epi16_mask(tags, wanted);
	uint64_t doubts = _kor_mask64(
		_mm512_mask_cmpeq_epi8_mask(marks, heads,
	                                    _mm512_shuffle_epi8(wanted, _mm512_setzero_si512())),
		_mm512_cmpneq_epi8_mask(heads, later & all_but_unmarked));

	memcpy(slots, &matches, sizeof(matches));
	memcpy(away, &doubts, sizeof(doubts));
}

ALWAYS_INLINE struct probe_masks probe_homes(const struct burst *burst, unsigned count,
                                             struct burst_matches *matches)
{
	_Alignas(CUCKOO_LINE) uint16_t away[CUCKOO_BURST_MAX];
	struct probe_masks masks;
	__m512i bits;

	for (size_t i = 0; i < count; i += BLOCK_LANES)
		probe_four(&burst->lines[i], &burst->hashes[i], &matches->slots[i], &away[i]);
	bits = _mm512_load_si512(matches->slots);
	masks.open = masks.matched = _mm512_test_epi8_mask(bits, bits);
	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i += 32) {
		bits = _mm512_load_si512(&away[i]);
		masks.open |= (uint64_t)_mm512_test_epi16_mask(bits, bits) << i;
	}
	return masks;
}

ALWAYS_INLINE size_t matching_slot(const struct burst_matches *matches, size_t i)
{
	return _tzcnt_u64(matches->slots[i]);
}

ALWAYS_INLINE uint64_t sort_views(const struct prefilter_views *views, const uint64_t hashes[],
                                  unsigned count)
{
	const __m512i fingerprints = _mm512_broadcast_i32x4(FINGERPRINT_BYTES);
	uint64_t passed = 0;

	for (unsigned i = 0; i < count; i += BURST_GROUP) {
		__m512i wanted = _mm512_shuffle_epi8(_mm512_load_si512(&hashes[i]), fingerprints);
		__m512i stashes = _mm512_load_si512(&views->stashes[i]);
		__mmask64 equal = _kor_mask64(
			_mm512_cmpeq_epi8_mask(_mm512_load_si512(&views->buckets[i]), wanted),
			_mm512_cmpeq_epi8_mask(stashes, wanted));
		__m512i found = _mm512_movm_epi8(equal) |
		                _mm512_srli_epi64(stashes, PREFILTER_OVERFLOW_SHIFT);

		passed |= (uint64_t)_mm512_test_epi64_mask(found, found) << i;
	}
	return passed;
}

#include "burst.h"

/* Wider vectors gain nothing for these two. */
static void path_hash(const struct cuckoo_hasher *hasher, const void *const keys[], unsigned count,
                      uint64_t hashes[])
{
	cuckoo_path_avx2.hash(hasher, keys, count, hashes);
}

static uint64_t path_filter(const struct cuckoo_grid *filter, const uint64_t hashes[],
                            unsigned count)
{
	return cuckoo_path_avx2.filter(filter, hashes, count);
}

const struct cpu_path cuckoo_path_avx512 = {"avx512", path_hash, path_filter, PATH_LOOKUP};
