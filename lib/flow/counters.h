/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control thread's view of the configured flows' counts: totals, and the records that add up to
 * them. What an entry has no room for lies beside the table, by the entry's number.
 *
 * Counts never go back, and a record is the difference from the one before. So a packet that a
 * worker counts while a record is being made lands in one record or the next, and never in none.
 */
#ifndef FLOW_COUNTERS_H
#define FLOW_COUNTERS_H

#include "flow/flow.h"
#include "flow/sparse_array.h"
#include "packet/traffic.h"

/* Few flows need one. */
struct flow_extension {
	struct traffic spilled[DIRECTIONS]; /* it adds to the entry's counts */
	uint64_t expires_at; /* see ageing_expiry() */
	struct capture_times times;
};

struct flow_counters {
	struct spill_queue spills; /* workers post to it */

	/* Control thread only. */
	_Alignas(64) struct sparse_array extensions[FAMILY_COUNT];
	struct sparse_array histories[FAMILY_COUNT];
	bool bidirectional;
};

/* They start as zero. Entry numbers stay below `limit`. Free them either way. */
bool counters_init(struct flow_counters *counters, bool bidirectional, size_t limit);
void counters_free(struct flow_counters *counters);

/* A blank one for a flow that has none. */
static inline const struct flow_extension *extension_read(const struct flow_counters *counters,
                                                          const struct flow *flow)
{
	static const struct flow_extension blank;

	return flow->extended ? sparse_array_at(&counters->extensions[flow->family], flow->number)
	                      : &blank;
}

/* Makes it if need be. NULL when out of memory. */
struct flow_extension *extension_write(struct flow_counters *counters, struct flow *flow);

/* Takes in what workers have spilled. No spill may wait when its flow's entry is reused. */
void counters_collect(struct flow_counters *counters);

/* The bytes of both directions. */
uint64_t counters_flow_bytes(struct flow_counters *counters, struct flow *flow);
/* Fills in `total`, `record`, `connection` and the ingress ports. */
void counters_read(struct flow_counters *counters, struct flow *flow, struct cuckooflow_flow *out);

/* These three return false when out of memory. */

/* As counters_read(), and the record counts as reported from here on, while workers count on. */
bool counters_take_record(struct flow_counters *counters, struct flow *flow,
                          struct cuckooflow_flow *out);
/* Before a packet that opens a record at a time before the last record's end. */
bool counters_rewind(struct flow_counters *counters, struct flow *flow);
/* After flow_inherit(): gives the flow the rest of its counts, and its times and ports. */
bool counters_inherit(struct flow_counters *counters, struct flow *flow,
                      const struct cuckooflow_flow *earlier);

#endif
