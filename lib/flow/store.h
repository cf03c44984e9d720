/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A store holds the flows of one IP family. There are two kinds, ours and DPDK's, and the rest of
 * the engine cannot tell them apart.
 *
 * Contract: that of <cuckoo/table.h> with `concurrent` set, whose calls these mirror. Only the
 * lookup is for readers. Each value has its key directly before it.
 */
#ifndef FLOW_STORE_H
#define FLOW_STORE_H

#include <cuckoo/table.h>
#include <cuckooflow.h>

struct store_config {
	size_t key_size;
	size_t value_size;
	size_t capacity;
	size_t max_flows; /* a kind that grows can take twice as many, for a changeover */
	enum cuckooflow_prefilter prefilter;
	int node;
	bool is_ready; /* it has the memory for its first flows from the start */
};

union store_lookup {
	struct cuckoo_lookup cuckoo;
	struct {
		uint64_t rejected;
		uint64_t hits;
	} done; /* rte_hash has no steps */
};

struct store_kind {
	const char *name;
	bool grows;
	/* Destroy the store whatever the result. NULL is allowed. */
	int (*create)(const struct store_config *config, void **store);
	void (*destroy)(void *store);

	void (*lookup_start)(const void *store, union store_lookup *lookup, const void *keys,
	                     uint64_t wanted, void *values[], bool filtered);
	void (*lookup_advance)(union store_lookup *lookup);
	uint64_t (*lookup_finish)(union store_lookup *lookup, uint64_t *rejected);

	void (*insert)(void *store, const void *const keys[], const void *const values[],
	               size_t count, void *stored[], uint32_t numbers[], int results[]);
	void *(*find)(const void *store, const void *key, uint32_t *number);
	void (*remove)(void *store, const uint32_t numbers[], size_t count);
	uint64_t (*values)(const void *store, uint32_t first, unsigned count, void *values[]);
	uint32_t (*numbers_used)(const void *store);
	bool (*continue_growth)(void *store, size_t entries); /* NULL unless it grows */
	uint64_t (*retired)(const void *store);
	void (*reclaim)(void *store, uint64_t mark);
	struct cuckoo_table_stats (*stats)(const void *store);
};

extern const struct store_kind store_cuckoo;
extern const struct store_kind store_rte_hash;

#endif
