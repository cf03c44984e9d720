/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Lock-free rte_hash at its best. It has no bulk update, so each burst starts with a bulk lookup,
 * which overlaps the cache misses and tells which keys are there. It keeps no prefilter, and no
 * second copy of the key.
 */
#include <string.h>

#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <rte_prefetch.h>

#include "harness.h"
#include "memory/huge_pages.h"
#include "updater.h"

#define HEAP_BYTES_A_KEY 80U

struct flow_line {
	_Alignas(RTE_CACHE_LINE_SIZE) unsigned char value[UPDATE_VALUE_SIZE];
};

struct hash_table {
	struct rte_hash *hash;
	struct dpdk_heap heap;
	size_t line_count;
	struct flow_line *lines;
	void **free_lines; /* a stack, so that the warmest line is used first */
	size_t free_count;
	unsigned retired_count;
	struct {
		void *line;
		int32_t position;
	} retired[UPDATE_STEP];
};

static void destroy(void *opaque)
{
	struct hash_table *table = opaque;

	rte_hash_free(table->hash);
	dpdk_heap_destroy(&table->heap);
	bench_release(table->lines, table->line_count * sizeof(*table->lines));
	free(table->free_lines);
	free(table);
}

static void *create(size_t capacity, size_t slots)
{
	struct hash_table *table = calloc(1, sizeof(*table));
	struct rte_hash_parameters parameters = {
		.name = "update",
		.entries = (uint32_t)slots,
		.key_len = UPDATE_KEY_SIZE,
		/* Without the extension buckets, capacity N does not hold N. */
		.extra_flag =
			RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF | RTE_HASH_EXTRA_FLAGS_EXT_TABLE,
	};

	require(table && dpdk_heap_create(&table->heap, slots * HEAP_BYTES_A_KEY, NUMA_NODE_ANY) ==
	                         0,
	        OUT_OF_MEMORY);
	parameters.socket_id = table->heap.socket;
	table->hash = rte_hash_create(&parameters);
	table->line_count = capacity;
	table->lines = bench_allocate(capacity * sizeof(*table->lines));
	table->free_lines = calloc(capacity, sizeof(*table->free_lines));
	require(table->hash && table->free_lines, OUT_OF_MEMORY);
	while (capacity > 0)
		table->free_lines[table->free_count++] = &table->lines[--capacity];
	return table;
}

static uint64_t find(const struct hash_table *table, const void *keys[], unsigned count,
                     hash_sig_t signatures[], void *flows[])
{
	uint64_t hits = 0;

	for (unsigned i = 0; i < count; i++)
		signatures[i] = rte_hash_crc(keys[i], UPDATE_KEY_SIZE, 0);
	rte_hash_lookup_with_hash_bulk_data(table->hash, keys, signatures, count, &hits, flows);
	return hits;
}

static size_t insert(void *opaque, const void *keys[], const void *flows[], unsigned count)
{
	struct hash_table *table = opaque;
	hash_sig_t signatures[CUCKOO_BURST_MAX];
	void *found[CUCKOO_BURST_MAX];
	size_t free_before = table->free_count;
	uint64_t present;

	for (size_t i = 1; i <= count && i <= free_before; i++)
		rte_prefetch1(table->free_lines[free_before - i]);
	present = find(table, keys, count, signatures, found);
	for (unsigned i = 0; i < count && table->free_count > 0; i++) {
		void *line = table->free_lines[table->free_count - 1];

		if (present >> i & 1)
			continue;
		memcpy(line, flows[i], UPDATE_VALUE_SIZE);
		if (rte_hash_add_key_with_hash_data(table->hash, keys[i], signatures[i], line) == 0)
			table->free_count--;
	}
	return free_before - table->free_count;
}

static size_t remove_keys(void *opaque, const void *keys[], unsigned count)
{
	struct hash_table *table = opaque;
	hash_sig_t signatures[CUCKOO_BURST_MAX];
	void *lines[CUCKOO_BURST_MAX];
	uint64_t present = find(table, keys, count, signatures, lines);

	CUCKOO_FOR_EACH_BIT(i, present) {
		table->retired[table->retired_count].line = lines[i];
		table->retired[table->retired_count++].position =
			rte_hash_del_key_with_hash(table->hash, keys[i], signatures[i]);
	}
	return (size_t)__builtin_popcountll(present);
}

static void reclaim(void *opaque)
{
	struct hash_table *table = opaque;

	for (unsigned i = 0; i < table->retired_count; i++) {
		rte_hash_free_key_with_position(table->hash, table->retired[i].position);
		table->free_lines[table->free_count++] = table->retired[i].line;
	}
	table->retired_count = 0;
}

static uint64_t lookup(const void *table, const void *keys[], unsigned count, void *flows[])
{
	hash_sig_t signatures[CUCKOO_BURST_MAX];

	return find(table, keys, count, signatures, flows);
}

const struct updater updater_rte_hash = {"rte_hash",  create,  destroy, insert,
                                         remove_keys, reclaim, lookup};
