/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the first 32 bits of an address tell about a set of prefixes, from DPDK's FIB.
 *
 * It serves IPv6 too. The tries of rte_lpm6 and rte_fib6 take up to 1 KiB for each byte of a
 * prefix past the third, which is 500 MB for 100,000 scattered /64s. This stays under 50 MB, plus
 * the FIB's own copy of the routes, and leaves what it cannot settle to a search.
 */
#ifndef POLICY_PREFIX_FIB_H
#define POLICY_PREFIX_FIB_H

#include "memory/huge_pages.h"
#include "packet/prefix.h"

enum coverage {
	COVERS_NONE,
	COVERS_SOME,
	COVERS_ALL, /* plus the number of the file that has the prefix */
};

struct listed_prefix {
	struct prefix prefix;
	uint32_t file;
	uint32_t line;
};

struct prefix_fib {
	struct rte_fib *fib;
	struct dpdk_heap heap;
	size_t memory_bytes;
};

/* The prefixes are in rising order, and do not overlap. On failure, too, it must be freed. */
bool prefix_fib_build(struct prefix_fib *fib, const struct listed_prefix *entries, size_t count,
                      int node);
void prefix_fib_free(struct prefix_fib *fib);

/* Gives an enum coverage for each of up to 64 addresses. */
void prefix_fib_lookup(const struct prefix_fib *fib, const void *const addresses[], unsigned count,
                       uint64_t coverage[]);

#endif
