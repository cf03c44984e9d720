/* SPDX-License-Identifier: BSD-3-Clause */
#include "sketch/count_min.h"

#include <math.h>

void count_min_add(struct count_min *sketch, uint64_t hash, volume amount)
{
	for (unsigned row = 0; row < COUNT_MIN_ROWS; row++)
		*count_min_cell(sketch, hash, row) += amount;
	sketch->total += amount;
}

void count_min_merge(struct count_min *sketch, const struct count_min *other)
{
	for (unsigned row = 0; row < COUNT_MIN_ROWS; row++) {
		for (unsigned column = 0; column < COUNT_MIN_WIDTH; column++)
			sketch->cells[row][column] += other->cells[row][column];
	}
	sketch->total += other->total;
}

/* Three standard deviations of single packets, and a quarter for keys that send several. */
volume count_min_noise(const struct count_min *sketch)
{
	double mean = (double)sketch->total[MEASURE_PACKETS] / COUNT_MIN_WIDTH;
	double share = mean > 0 ? (1.25 + 3 / sqrt(mean)) / COUNT_MIN_WIDTH : 0;

	return (volume){(int64_t)(share * (double)sketch->total[MEASURE_PACKETS]),
	                (int64_t)(share * (double)sketch->total[MEASURE_BYTES])};
}

volume count_min_estimate(const struct count_min *sketch, uint64_t hash)
{
	volume least = sketch->cells[0][count_min_offset(hash, 0) / sizeof(volume)];

	for (unsigned row = 1; row < COUNT_MIN_ROWS; row++) {
		volume cell = sketch->cells[row][count_min_offset(hash, row) / sizeof(volume)];

		least += (cell - least) & (cell < least);
	}
	least -= count_min_noise(sketch);
	return least & (least > 0);
}
