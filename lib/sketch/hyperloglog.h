/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Counts distinct hashes: exactly while they are few, and then by HyperLogLog, with a standard
 * error of 2.3%. The registers are not touched until then. It has no lock of its own.
 */
#ifndef SKETCH_HYPERLOGLOG_H
#define SKETCH_HYPERLOGLOG_H

#include <stdint.h>

#define HYPERLOGLOG_BITS 11U
#define HYPERLOGLOG_REGISTERS (1U << HYPERLOGLOG_BITS)
#define HYPERLOGLOG_LISTED_MAX 31U

struct hyperloglog {
	uint32_t listed; /* past the maximum, the registers are in use */
	uint32_t list[HYPERLOGLOG_LISTED_MAX]; /* each holds a register's number and rank */
	uint8_t registers[HYPERLOGLOG_REGISTERS];
};

static inline void hyperloglog_clear(struct hyperloglog *sketch)
{
	sketch->listed = 0;
}

void hyperloglog_add(struct hyperloglog *sketch, uint64_t hash);
void hyperloglog_merge(struct hyperloglog *restrict sketch,
                       const struct hyperloglog *restrict other);
uint64_t hyperloglog_estimate(const struct hyperloglog *sketch);

#endif
