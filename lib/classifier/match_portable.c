/* SPDX-License-Identifier: BSD-3-Clause */
/* What match.h needs, in the compiler's own vectors, which every CPU of DPDK's has at this size. */
#include "classifier/stages.h"

#define VECTOR_BYTES 16U

typedef uint32_t vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint16_t lanes __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint64_t halves __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t octets __attribute__((vector_size(VECTOR_BYTES)));

/* Of a vector with at most one bit in each word. */
static inline unsigned join(vector bits)
{
	const uint64_t half = ((halves)bits)[0] | ((halves)bits)[1];

	return (unsigned)(half | half >> 32);
}

static inline unsigned boxes_holding(const struct block_word block[], const struct query *query,
                                     const size_t checked[], size_t count)
{
	lanes outside[2] = {0};

	for (size_t i = 0; i < count; i++) {
		const lanes values = (lanes)((vector){0} + query_word(query, checked[i]));

		for (size_t half = 0; half < 2; half++)
			outside[half] |= (lanes)(values - ((const lanes *)block[i].lows)[half] >
			                         ((const lanes *)block[i].spans)[half]);
	}
	return join(((vector)((vector)outside[0] == 0) & (vector){1, 2, 4, 8}) |
	            ((vector)((vector)outside[1] == 0) & (vector){16, 32, 64, 128}));
}

static inline uint64_t nonzero_bytes(vector words)
{
	/* The product gathers one bit of each byte in the top byte. */
	const halves bits = (halves)((octets)words != 0) & 0x8040201008040201U;

	return bits[0] * 0x0101010101010101U >> 56 | bits[1] * 0x0101010101010101U >> 56 << 8;
}

static inline uint64_t above(vector words, uint32_t number)
{
	return join((vector)(words > number) & (vector){1, 2, 4, 8});
}

#include "classifier/match.h"

const struct classifier_path classifier_portable = {match, VECTOR_BYTES};
