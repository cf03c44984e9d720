/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts that one thread writes, relaxed, each in the place of the statistic that it adds to. */
#ifndef FLOW_TALLY_H
#define FLOW_TALLY_H

#include <cuckooflow.h>

#include "stats/relaxed.h"

struct tally {
	_Atomic uint64_t counts[sizeof(struct cuckooflow_stats) / sizeof(uint64_t)];
};

#define tally_of(tally, statistic) \
	(&(tally)->counts[offsetof(struct cuckooflow_stats, statistic) / sizeof(uint64_t)])
#define tally_add(tally, statistic, amount) relaxed_add(tally_of(tally, statistic), amount)

static inline void tally_read(const struct tally *tally, struct cuckooflow_stats *stats)
{
	for (size_t i = 0; i < sizeof(tally->counts) / sizeof(*tally->counts); i++) {
		const uint64_t count = relaxed_load(&tally->counts[i]);

		if (count) /* the other members may be of any type */
			((uint64_t *)stats)[i] += count;
	}
}

#endif
