/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Counts distinct hashes: exactly while they are few, and then by HyperLogLog, with a standard
 * error of 2.3%. The registers are not touched until then. It has no lock of its own.
 */
#ifndef SKETCH_HYPERLOGLOG_H
#define SKETCH_HYPERLOGLOG_H

#include <stdint.h>
#include <string.h>

#define HYPERLOGLOG_BITS 11U
#define HYPERLOGLOG_REGISTERS (1U << HYPERLOGLOG_BITS)
#define HYPERLOGLOG_LISTED_MAX 28U

struct hyperloglog {
	_Alignas(64) uint32_t listed; /* past the maximum, the registers are in use */
	uint32_t list[HYPERLOGLOG_LISTED_MAX]; /* a register's number and rank, or 0 */
	_Alignas(64) uint8_t registers[HYPERLOGLOG_REGISTERS];
};

static inline void hyperloglog_clear(struct hyperloglog *sketch)
{
	sketch->listed = 0;
	memset(sketch->list, 0, sizeof(sketch->list));
}

static inline void hyperloglog_prefetch(const struct hyperloglog *sketch, uint64_t hash)
{
	__builtin_prefetch(&sketch->listed);
	__builtin_prefetch(&sketch->registers[hash >> (64 - HYPERLOGLOG_BITS)]);
}

void hyperloglog_add(struct hyperloglog *sketch, uint64_t hash);
void hyperloglog_merge(struct hyperloglog *restrict sketch,
                       const struct hyperloglog *restrict other);
uint64_t hyperloglog_estimate(const struct hyperloglog *sketch);

#endif
