/* SPDX-License-Identifier: BSD-3-Clause */
/* A table that takes bursts of inserts and deletes in the way that lets readers run beside it. */
#ifndef BENCH_UPDATER_H
#define BENCH_UPDATER_H

#include <cuckoo/common.h>

#define UPDATE_KEY_SIZE 16U
#define UPDATE_VALUE_SIZE 48U
#define UPDATE_STEP 2048U /* deletes between two grace periods */

/* A burst is up to CUCKOO_BURST_MAX distinct keys. */
struct updater {
	const char *name;
	/* For `capacity` keys, in buckets of `slots` slots in all. */
	void *(*create)(size_t capacity, size_t slots);
	void (*destroy)(void *table);
	/* These two return how many keys they added or removed. */
	size_t (*insert)(void *table, const void *keys[], const void *flows[], unsigned count);
	size_t (*remove)(void *table, const void *keys[], unsigned count);
	/* What follows a grace period. It is due after UPDATE_STEP deletes. */
	void (*reclaim)(void *table);
	uint64_t (*lookup)(const void *table, const void *keys[], unsigned count, void *flows[]);
};

extern const struct updater updater_cuckoo;
extern const struct updater updater_cuckoo_prefiltered;
extern const struct updater updater_rte_hash;

#endif
