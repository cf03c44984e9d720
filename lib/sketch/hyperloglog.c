/* SPDX-License-Identifier: BSD-3-Clause */
#include "sketch/hyperloglog.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* An item is 26 bits of a hash, which begin with its register's number, and then its rank. */
#define RANK_BITS 6U
#define RANK_MAX (64U - HYPERLOGLOG_BITS)

static bool uses_registers(const struct hyperloglog *sketch)
{
	return sketch->listed > HYPERLOGLOG_LISTED_MAX;
}

static void raise_register(struct hyperloglog *sketch, uint32_t item)
{
	uint8_t *highest = &sketch->registers[item >> (32 - HYPERLOGLOG_BITS)];
	uint8_t rank = item % (1U << RANK_BITS);

	*highest = rank > *highest ? rank : *highest;
}

static void start_registers(struct hyperloglog *sketch)
{
	memset(sketch->registers, 0, sizeof(sketch->registers));
	for (unsigned i = 0; i < sketch->listed; i++)
		raise_register(sketch, sketch->list[i]);
	sketch->listed = HYPERLOGLOG_LISTED_MAX + 1;
}

/* It reads the whole list, since a loop that stops at the item is mispredicted. */
static bool is_listed(const struct hyperloglog *sketch, uint32_t item)
{
	typedef uint32_t items __attribute__((vector_size(16)));
	items found = {0};

	for (unsigned i = 0; i < HYPERLOGLOG_LISTED_MAX; i += sizeof(items) / sizeof(item)) {
		items part;

		memcpy(&part, &sketch->list[i], sizeof(part));
		found |= (items)(part == item);
	}
	return found[0] | found[1] | found[2] | found[3];
}

static inline void add_item(struct hyperloglog *sketch, uint32_t item)
{
	if (!uses_registers(sketch)) {
		if (is_listed(sketch, item))
			return;
		if (sketch->listed < HYPERLOGLOG_LISTED_MAX) {
			sketch->list[sketch->listed++] = item;
			return;
		}
		start_registers(sketch);
	}
	raise_register(sketch, item);
}

void hyperloglog_add(struct hyperloglog *sketch, uint64_t hash)
{
	uint32_t rank = (uint32_t)__builtin_ctzll(hash | (uint64_t)1 << (RANK_MAX - 1)) + 1;

	add_item(sketch, (uint32_t)(hash >> (32 + RANK_BITS)) << RANK_BITS | rank);
}

void hyperloglog_merge(struct hyperloglog *restrict sketch,
                       const struct hyperloglog *restrict other)
{
	if (!uses_registers(other)) {
		for (unsigned i = 0; i < other->listed; i++)
			add_item(sketch, other->list[i]);
		return;
	}
	if (!uses_registers(sketch))
		start_registers(sketch);
	for (unsigned i = 0; i < HYPERLOGLOG_REGISTERS; i++)
		sketch->registers[i] = other->registers[i] > sketch->registers[i]
		                               ? other->registers[i]
		                               : sketch->registers[i];
}

/* What the empty registers weigh in Ertl's estimator, which needs no table of biases. */
static double sigma(double empty_share)
{
	double sum = empty_share;

	for (unsigned i = 0; i < 32; i++) {
		empty_share *= empty_share;
		sum += empty_share * (double)(1U << i);
	}
	return sum;
}

uint64_t hyperloglog_estimate(const struct hyperloglog *sketch)
{
	const double size = HYPERLOGLOG_REGISTERS;
	unsigned of_rank[RANK_MAX + 1] = {0};
	double sum = 0;

	if (!uses_registers(sketch))
		return sketch->listed;
	for (unsigned i = 0; i < HYPERLOGLOG_REGISTERS; i++)
		of_rank[sketch->registers[i]]++;
	for (unsigned rank = RANK_MAX; rank > 0; rank--)
		sum = (sum + of_rank[rank]) / 2;
	sum += size * sigma(of_rank[0] / size);
	return (uint64_t)llround(size * size / (2 * M_LN2 * sum));
}
