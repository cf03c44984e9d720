/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The configured flows that a ban does not stop. A Bloom filter holds their addresses, and the /24
 * or /64 of each, so that most bans need no walk of the table to look for them. Control thread
 * only.
 */
#ifndef FLOW_OUTRANKING_H
#define FLOW_OUTRANKING_H

#include "packet/prefix.h"

/* All zero is a filter that is not kept, and rules nothing out. */
struct outranking {
	uint64_t *words; /* from calloc() */
	size_t bytes;
	size_t keys; /* added since it began */
	uint64_t cursor; /* these two are the table's, which fills it a slice at a time */
	bool is_complete;
};

/*
 * False only if none of the `configured` flows is such a one with an address in the prefix. The
 * first call begins the filter, if there is memory for it.
 */
bool outranking_may_touch(struct outranking *filter, size_t configured,
                          const struct prefix *prefix);
/* For a filter that is kept. The key need be only as whole as a table has it. */
void outranking_add(struct outranking *filter, const struct flow_key *key, enum ip_family family);

#endif
