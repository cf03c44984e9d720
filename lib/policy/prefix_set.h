/* SPDX-License-Identifier: BSD-3-Clause */
/* The prefixes of one family: a sorted array and, unless they are few, a FIB in front of it. */
#ifndef POLICY_PREFIX_SET_H
#define POLICY_PREFIX_SET_H

#include "policy/prefix_fib.h"

#define PREFIX_SET_MAX 2000000U

/* All zero is an empty set. */
struct prefix_set {
	struct listed_prefix *entries; /* once sealed: in rising order, and none inside another */
	size_t count;
	size_t allocated;
	size_t distinct; /* also counts those inside another */
	struct prefix_fib fib;
};

/* Fails with -ENOMEM, or -ENOSPC past PREFIX_SET_MAX. */
int prefix_set_add(struct prefix_set *set, const struct listed_prefix *entry);
/*
 * Comes after the last add and before any lookup. A large set takes one of `fibs_left`, and without
 * one is searched, which is slower. Returns false when out of memory.
 */
bool prefix_set_seal(struct prefix_set *set, int node, unsigned *fibs_left);
void prefix_set_free(struct prefix_set *set);

/* The widest prefix that holds the address, or NULL. */
const struct listed_prefix *prefix_set_find(const struct prefix_set *set, const uint8_t *address);
/* For up to 64 addresses: the mask of those that a prefix holds, and for those its file. */
uint64_t prefix_set_match(const struct prefix_set *set, const void *const addresses[],
                          unsigned count, uint32_t files[]);

size_t prefix_set_memory_bytes(const struct prefix_set *set);

#endif
