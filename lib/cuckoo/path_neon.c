/* SPDX-License-Identifier: BSD-3-Clause */
/* The burst kernels with NEON and Arm's AES instructions. Only this file is compiled for those. */
#include <arm_neon.h>

#include "probe.h"

#define BURST_GROUP 8U

typedef uint8x16_t block;

ALWAYS_INLINE block block_load(const uint8_t *bytes)
{
	return vld1q_u8(bytes);
}

ALWAYS_INLINE block block_xor(block a, block b)
{
	return veorq_u8(a, b);
}

/* Arm adds the key before the round, and x86 after it. */
ALWAYS_INLINE block block_round(block state, block key)
{
	return veorq_u8(vaesmcq_u8(vaeseq_u8(state, vdupq_n_u8(0))), key);
}

#include "hash_aes.h"

ALWAYS_INLINE uint64_t hash_key(const struct hash_state *state, const void *key, size_t size)
{
	block digest = aes_digest(state, &key, size);
	block tags_not_zero =
		vreinterpretq_u8_u32(vsetq_lane_u32(TAGS_NOT_ZERO, vdupq_n_u32(0), 0));

	return vgetq_lane_u64(vreinterpretq_u64_u8(vmaxq_u8(digest, tags_not_zero)), 0);
}

/*
 * C11 has no atomic vector load, and a plain one would race with the writer. This instruction
 * does not tear its 16-bit elements, and line_probe() orders it with a fence.
 */
ALWAYS_INLINE uint16x8_t load_quarter_line(const struct grid_bucket *bucket, unsigned quarter)
{
	uint16x8_t lanes;

	__asm__ volatile("ld1 {%0.8h}, %1"
	                 : "=w"(lanes)
	                 : "Q"(((const uint16x8_t *)bucket)[quarter]));
	return lanes;
}

ALWAYS_INLINE uint32_t line_probe(const struct grid_bucket *bucket, uint16_t bits, uint16_t away,
                                  unsigned slots)
{
	const block bit_of_byte = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
	uint16_t tag = (bits & LINE_TAG_MASK) | away;
	uint16x8_t wanted = vdupq_n_u16(tag);
	/* The marks hold the tag's low byte, and `unmarked`, which comes last, should be 0. */
	block head = vceqq_u8(vreinterpretq_u8_u16(load_quarter_line(bucket, 0)),
	                      vsetq_lane_u8(0, vdupq_n_u8((uint8_t)tag), 15));
	uint16x8_t tags = vceqq_u16(load_quarter_line(bucket, 1), wanted);
	block sums;

	for (unsigned quarter = 2; quarter <= slots / LINE_TABLE_SLOTS; quarter++)
		tags = vorrq_u16(tags, vceqq_u16(load_quarter_line(bucket, quarter), wanted));
	atomic_thread_fence(memory_order_acquire);

	/* NEON cannot gather a bit from each byte, but three pairwise sums do. */
	sums = vpaddq_u8(vandq_u8(head, bit_of_byte),
	                 vandq_u8(vreinterpretq_u8_u16(tags), bit_of_byte));
	sums = vpaddq_u8(sums, sums);
	return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

#include "burst_scalar.h"

#include "burst_narrow.h"

#include "burst.h"

const struct cpu_path cuckoo_path_neon = {"neon", path_hash, path_filter, PATH_LOOKUP};
