/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/prefix_fib.h"

#include <stdatomic.h>
#include <stdio.h>

#include <rte_common.h>
#include <rte_fib.h>

/* The first table has an entry for each /24. One that is split points to a group of 256 more. */
#define FIRST_DEPTH 24U
#define FULL_DEPTH 32U
#define GROUP_ENTRIES 256U
/* An entry has one bit less for a group's number, and rte_fib_add() needs a spare group. */
#define GROUPS_MAX_IN_1_BYTE 126U
#define GROUPS_MAX_IN_2_BYTES 32766U

/* Each route takes two nodes of the FIB's tree, with their share of a mempool and its ring. */
#define HEAP_BYTES_PER_ROUTE 512U
#define HEAP_BYTES_SPARE ((size_t)4 << 20)

/* Whether this is the first prefix to split its /24. */
static bool opens_group(const struct listed_prefix *entries, size_t i)
{
	return entries[i].prefix.length > FIRST_DEPTH &&
	       (i == 0 ||
	        memcmp(entries[i - 1].prefix.bytes, entries[i].prefix.bytes, FIRST_DEPTH / 8) != 0);
}

static bool add_routes(struct rte_fib *fib, const struct listed_prefix *entries, size_t count)
{
	size_t groups = 0;

	for (size_t i = 0; i < count; i++) {
		const struct prefix *prefix = &entries[i].prefix;
		unsigned depth_max;

		groups += opens_group(entries, i);
		depth_max = groups <= GROUPS_MAX_IN_2_BYTES ? FULL_DEPTH : FIRST_DEPTH;
		if (rte_fib_add(fib, address_word(prefix->bytes),
		                (uint8_t)RTE_MIN(prefix->length, depth_max),
		                prefix->length <= depth_max ? COVERS_ALL + entries[i].file
		                                            : COVERS_SOME) != 0)
			return false;
	}
	return true;
}

static struct rte_fib_conf config_for(const struct listed_prefix *entries, size_t count)
{
	struct rte_fib_conf config = {
		.type = RTE_FIB_DIR24_8, .default_nh = COVERS_NONE, .max_routes = (int)count};
	uint32_t greatest = 0;
	uint32_t groups = 0;

	for (size_t i = 0; i < count; i++) {
		groups += groups < GROUPS_MAX_IN_2_BYTES && opens_group(entries, i);
		greatest = RTE_MAX(greatest, COVERS_ALL + entries[i].file);
	}
	config.dir24_8.nh_sz = RTE_MAX(groups, greatest) <= GROUPS_MAX_IN_1_BYTE
	                               ? RTE_FIB_DIR24_8_1B
	                               : RTE_FIB_DIR24_8_2B;
	config.dir24_8.num_tbl8 = groups + 1;
	return config;
}

bool prefix_fib_build(struct prefix_fib *fib, const struct listed_prefix *entries, size_t count,
                      int node)
{
	static atomic_uint fibs_made;
	struct rte_fib_conf config = config_for(entries, count);
	size_t table_bytes = (((size_t)1 << FIRST_DEPTH) + config.dir24_8.num_tbl8 * GROUP_ENTRIES)
	                     << config.dir24_8.nh_sz;
	size_t used_before;
	char name[24];

	*fib = (struct prefix_fib){0};
	if (dpdk_heap_create(&fib->heap,
	                     table_bytes + count * HEAP_BYTES_PER_ROUTE + HEAP_BYTES_SPARE,
	                     node) != 0)
		return false;
	used_before = dpdk_heap_used(&fib->heap);
	snprintf(name, sizeof(name), "prefixes%u", fibs_made++);
	fib->fib = rte_fib_create(name, fib->heap.socket, &config);
	fib->memory_bytes = dpdk_heap_used(&fib->heap) - used_before;
	return fib->fib && add_routes(fib->fib, entries, count);
}

void prefix_fib_free(struct prefix_fib *fib)
{
	rte_fib_free(fib->fib);
	dpdk_heap_destroy(&fib->heap);
}

void prefix_fib_lookup(const struct prefix_fib *fib, const void *const addresses[], unsigned count,
                       uint64_t coverage[])
{
	uint32_t words[CUCKOO_BURST_MAX];

	for (unsigned i = 0; i < count; i++)
		words[i] = address_word(addresses[i]);
	rte_fib_lookup_bulk(fib->fib, words, coverage, (int)count);
}
