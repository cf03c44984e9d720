/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What does not fit in a flow's entry. Most flows need none of it, so extensions live in a table
 * of their own, keyed by the flow's address. Control thread only.
 */
#ifndef FLOW_EXTENSIONS_H
#define FLOW_EXTENSIONS_H

#include "flow/flow.h"
#include "flow/growing_table.h"

struct flow_extension {
	/* These two add to the entry's. */
	struct traffic spilled[DIRECTIONS];
	struct traffic reported[DIRECTIONS];

	uint64_t expires_at; /* 0 without a ttl */

	struct capture_times times;
};

/* Fails with -ENOMEM. */
int extensions_init(struct growing_table *extensions);

/* A blank one for a flow that has none. */
static inline const struct flow_extension *extension_read(const struct growing_table *extensions,
                                                          const struct flow *flow)
{
	static const struct flow_extension blank;

	return flow->extended ? cuckoo_table_lookup(extensions->table, &flow) : &blank;
}

/* Makes it if need be. NULL when out of memory. */
struct flow_extension *extension_write(struct growing_table *extensions, struct flow *flow);
void extension_discard(struct growing_table *extensions, struct flow *flow);

#endif
