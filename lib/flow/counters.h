/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control thread's view of the flows' counts: totals, and the records that add up to them.
 *
 * Counts never go back, and a record is the difference from the one before. So a packet that a
 * worker counts while a record is being made lands in one record or the next, and never in none.
 */
#ifndef FLOW_COUNTERS_H
#define FLOW_COUNTERS_H

#include "flow/extensions.h"
#include "flow/sparse_array.h"
#include "packet/traffic.h"

/* A flow, and the number of its entry in the store of its family. */
struct flow_ref {
	struct flow *flow;
	uint32_t number;
};

struct flow_counters {
	struct spill_queue spills; /* workers post to it */

	/* Control thread only. */
	_Alignas(64) struct growing_table extensions;
	struct sparse_array histories[FAMILY_COUNT]; /* by number, of one-way flows with a record */
	bool bidirectional;
};

/* They start as zero. Entry numbers stay below `limit`. Free them either way. */
bool counters_init(struct flow_counters *counters, bool bidirectional, size_t limit);
void counters_free(struct flow_counters *counters);
size_t counters_bytes(const struct flow_counters *counters);

/* Takes in what workers have spilled. No spill may wait when its flow's entry is reused. */
void counters_collect(struct flow_counters *counters);

/* The bytes of both directions. */
uint64_t counters_flow_bytes(struct flow_counters *counters, struct flow *flow);
bool counters_have_unreported(struct flow_counters *counters, struct flow *flow);
/* Fills in `total`, `record`, `connection` and the ingress ports. */
void counters_read(struct flow_counters *counters, struct flow_ref ref,
                   struct cuckooflow_flow *out);

/* These three return false when out of memory. */

/* As counters_read(), and the record counts as reported from here on, while workers count on. */
bool counters_take_record(struct flow_counters *counters, struct flow_ref ref,
                          struct cuckooflow_flow *out);
/* Before a packet that opens a record at a time before the last record's end. Offline only. */
bool counters_rewind(struct flow_counters *counters, struct flow *flow);
/*
 * Gives a new flow the counts, times and state that it had before, also while workers count.
 * `reversed` says whether `earlier` goes against the stored key.
 */
bool counters_add(struct flow_counters *counters, struct flow_ref ref,
                  const struct cuckooflow_flow *earlier, bool reversed);

#endif
