/* SPDX-License-Identifier: BSD-3-Clause */
/* A table that takes bursts of inserts and deletes in the way that lets readers run beside it. */
#ifndef BENCH_UPDATER_H
#define BENCH_UPDATER_H

#include <cuckoo/common.h>

#include "flow/flow.h"

#define UPDATE_KEY_SIZE 16U

/* A burst is up to CUCKOO_BURST_MAX distinct keys. */
struct updater {
	const char *name;
	void *(*create)(size_t capacity); /* NULL when out of memory */
	void (*destroy)(void *table);
	/* These two return how many keys they added or removed. */
	size_t (*insert)(void *table, const void *keys[], const void *flows[], unsigned count);
	size_t (*remove)(void *table, const void *keys[], unsigned count);
	/* What follows a grace period. It is due after RETIRED_FLOWS_MAX deletes. */
	void (*reclaim)(void *table);
	uint64_t (*lookup)(const void *table, const void *keys[], unsigned count, void *flows[]);
};

extern const struct updater updater_cuckoo;
extern const struct updater updater_rte_hash;

#endif
