/* SPDX-License-Identifier: BSD-3-Clause */
/* A Count-Min sketch of packets and bytes. All zero is empty. It has no lock of its own. */
#ifndef SKETCH_COUNT_MIN_H
#define SKETCH_COUNT_MIN_H

#include <stdint.h>

#define COUNT_MIN_ROWS 2U
#define COUNT_MIN_WIDTH 4096U

/* Packets and bytes, which one instruction adds. */
typedef int64_t volume __attribute__((vector_size(16)));

enum measure {
	MEASURE_PACKETS,
	MEASURE_BYTES,
	MEASURES
};

struct count_min {
	volume cells[COUNT_MIN_ROWS][COUNT_MIN_WIDTH];
	volume total;
};

/* Each row takes 16 of the hash's low bits, which a mask alone turns into an offset. */
static inline unsigned count_min_offset(uint64_t hash, unsigned row)
{
	return (uint32_t)hash >> 16 * row & (COUNT_MIN_WIDTH - 1) * sizeof(volume);
}

static inline volume *count_min_cell(struct count_min *sketch, uint64_t hash, unsigned row)
{
	return (volume *)((char *)sketch->cells[row] + count_min_offset(hash, row));
}

void count_min_add(struct count_min *sketch, uint64_t hash, volume amount);
void count_min_merge(struct count_min *sketch, const struct count_min *other);

/* What other keys leave in a cell: the mean, and a margin that chance seldom crosses. */
volume count_min_noise(const struct count_min *sketch);
/* A key's least cell less that noise, and so nothing for a key that does not stand out. */
volume count_min_estimate(const struct count_min *sketch, uint64_t hash);

#endif
