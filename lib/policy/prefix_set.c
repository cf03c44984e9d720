/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/prefix_set.h"

#include <errno.h>
#include <stdlib.h>

/* A FIB takes 16 MiB however little it holds, and so few prefixes are quick to search. */
#define SEARCH_ONLY_MAX 64U

int prefix_set_add(struct prefix_set *set, const struct listed_prefix *entry)
{
	if (set->count == PREFIX_SET_MAX)
		return -ENOSPC;
	if (set->count == set->allocated) {
		size_t allocated = set->count + set->count / 2 + 16;
		struct listed_prefix *entries =
			reallocarray(set->entries, allocated, sizeof(*entries));

		if (!entries)
			return -ENOMEM;
		set->entries = entries;
		set->allocated = allocated;
	}
	set->entries[set->count++] = *entry;
	return 0;
}

/* By address, then widest first, then in the order read. */
static int compare_entries(const void *left, const void *right)
{
	const struct listed_prefix *a = left;
	const struct listed_prefix *b = right;
	int order = memcmp(&a->prefix, &b->prefix, sizeof(a->prefix));

	if (order != 0)
		return order;
	if (a->file != b->file)
		return a->file < b->file ? -1 : 1;
	return (a->line > b->line) - (a->line < b->line);
}

static void drop_covered(struct prefix_set *set)
{
	struct prefix previous;
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		const struct prefix *prefix = &set->entries[i].prefix;

		set->distinct += i == 0 || memcmp(&previous, prefix, sizeof(previous)) != 0;
		previous = *prefix;
		if (kept == 0 || !prefix_contains(&set->entries[kept - 1].prefix, prefix->bytes))
			set->entries[kept++] = set->entries[i];
	}
	set->count = kept;
}

bool prefix_set_seal(struct prefix_set *set, int node, unsigned *fibs_left)
{
	if (set->count > 0)
		qsort(set->entries, set->count, sizeof(*set->entries), compare_entries);
	drop_covered(set);
	if (set->count <= SEARCH_ONLY_MAX || *fibs_left == 0)
		return true;
	--*fibs_left;
	return prefix_fib_build(&set->fib, set->entries, set->count, node);
}

void prefix_set_free(struct prefix_set *set)
{
	prefix_fib_free(&set->fib);
	free(set->entries);
}

static int compare_address(const void *address, const void *entry)
{
	const struct prefix *prefix = &((const struct listed_prefix *)entry)->prefix;

	return prefix_order(prefix, address);
}

const struct listed_prefix *prefix_set_find(const struct prefix_set *set, const uint8_t *address)
{
	if (set->count == 0)
		return NULL;
	return bsearch(address, set->entries, set->count, sizeof(*set->entries), compare_address);
}

uint64_t prefix_set_match(const struct prefix_set *set, const void *const addresses[],
                          unsigned count, uint32_t files[])
{
	uint64_t coverage[CUCKOO_BURST_MAX];
	uint64_t listed = 0;

	if (set->count == 0)
		return 0;
	if (set->fib.fib)
		prefix_fib_lookup(&set->fib, addresses, count, coverage);
	for (unsigned i = 0; i < count; i++) {
		uint64_t covers = set->fib.fib ? coverage[i] : COVERS_SOME;
		const struct listed_prefix *found =
			covers == COVERS_SOME ? prefix_set_find(set, addresses[i]) : NULL;

		files[i] = found ? found->file : (uint32_t)covers - COVERS_ALL;
		listed |= (uint64_t)(found || covers >= COVERS_ALL) << i;
	}
	return listed;
}

size_t prefix_set_memory_bytes(const struct prefix_set *set)
{
	return set->allocated * sizeof(*set->entries) + set->fib.memory_bytes;
}
