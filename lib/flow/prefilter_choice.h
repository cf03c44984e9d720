/* SPDX-License-Identifier: BSD-3-Clause */
/* Where a prefilter pays. The limits come from `cuckooflow-bench lookup prefilter`. */
#ifndef FLOW_PREFILTER_CHOICE_H
#define FLOW_PREFILTER_CHOICE_H

#include <cuckooflow.h>

/* Below these the buckets fit the cache themselves, and above them the filter does not. */
#define PREFILTER_CAPACITY_MIN 1500000U
#define PREFILTER_CAPACITY_MAX 5000000U

/* Hits in a thousand lookups. A hit waits for one more cache line with the filter than without. */
#define PREFILTER_ASKED_BELOW 10U
#define PREFILTER_LEFT_FROM 20U

static inline bool prefilter_is_kept(enum cuckooflow_prefilter mode, size_t capacity)
{
	return mode == CUCKOOFLOW_PREFILTER_ON ||
	       (mode == CUCKOOFLOW_PREFILTER_AUTO && capacity >= PREFILTER_CAPACITY_MIN &&
	        capacity <= PREFILTER_CAPACITY_MAX);
}

#endif
