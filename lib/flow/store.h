/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A store holds the flows of one IP family. It is our cuckoo table, or DPDK's rte_hash behind the
 * same calls and the same opaque handle, and the rest of the engine cannot tell them apart.
 *
 * Contract: that of <cuckoo/table.h> with `concurrent` set. Only the lookup is for readers. Each
 * value has its key directly before it.
 */
#ifndef FLOW_STORE_H
#define FLOW_STORE_H

#include <cuckoo/table.h>

struct store_kind {
	const char *name;
	/* Destroy the store whatever the result. */
	int (*create)(struct cuckoo_table_config config, int node, struct cuckoo_table **store);
	void (*destroy)(struct cuckoo_table *store);

	void (*lookup_start)(const struct cuckoo_table *store, struct cuckoo_lookup *lookup,
	                     const void *keys, uint64_t wanted, void *values[], bool filtered);
	void (*lookup_advance)(struct cuckoo_lookup *lookup);
	uint64_t (*lookup_finish)(struct cuckoo_lookup *lookup, uint64_t *rejected);

	/*
	 * As cuckoo_table_insert_numbered() of one key. Ours grows a little with each insert, so
	 * that its writer never pauses for long: to `limit`, and if need be to twice that.
	 */
	int (*insert)(struct cuckoo_table *store, const void *key, const void *value, size_t limit,
	              void **stored, uint32_t *number);
	void *(*find)(const struct cuckoo_table *store, const void *key, uint32_t *number);
	void (*remove)(struct cuckoo_table *store, const uint32_t numbers[], size_t count);
	uint64_t (*values)(const struct cuckoo_table *store, uint32_t first, unsigned count,
	                   void *values[]);
	uint32_t (*numbers_used)(const struct cuckoo_table *store);
	uint64_t (*retired)(const struct cuckoo_table *store);
	void (*reclaim)(struct cuckoo_table *store, uint64_t mark);
	struct cuckoo_table_stats (*stats)(const struct cuckoo_table *store);
};

extern const struct store_kind store_cuckoo;
extern const struct store_kind store_rte_hash;

#endif
