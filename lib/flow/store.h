/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A store holds the flows of one IP family behind a prefilter. There are two kinds, ours and
 * DPDK's, and the rest of the program cannot tell them apart.
 *
 * Contract: that of <cuckoo/table.h> with `concurrent` set. Only `lookup` is for readers. Each
 * value has its key directly before it.
 */
#ifndef FLOW_STORE_H
#define FLOW_STORE_H

#include <cuckoo/table.h>

struct store_config {
	size_t key_size;
	size_t value_size;
	size_t capacity;
	size_t max_capacity; /* for a kind that grows */
	bool prefilter;
};

struct store_kind {
	const char *name;
	bool grows;
	int (*create)(const struct store_config *config, void **store);
	void (*destroy)(void *store);
	/* Asks the prefilter first, unless `rejected` is NULL. */
	uint64_t (*lookup)(const void *store, const void *const keys[], unsigned count,
	                   void *values[], uint64_t *rejected);
	int (*insert)(void *store, const void *key, const void *value, void **stored);
	int (*remove)(void *store, const void *key);
	uint64_t (*retired)(const void *store);
	void (*reclaim)(void *store, uint64_t mark);
	void *(*next)(const void *store, size_t *cursor);
	struct cuckoo_table_stats (*stats)(const void *store);
};

extern const struct store_kind store_cuckoo;
extern const struct store_kind store_rte_hash;

#endif
