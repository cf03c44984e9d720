/* SPDX-License-Identifier: BSD-3-Clause */
/* Giving entries to the flows that missed. Control thread only. */
#ifndef ENGINE_LEARN_H
#define ENGINE_LEARN_H

#include "engine/internal.h"

/* Takes up to `bursts` bursts of misses from a live worker's ring. Returns whether more wait. */
bool learn_from_ring(struct cuckooflow *engine, const struct cuckooflow_worker *worker,
                     size_t bursts);

/*
 * Gives the flow of one miss an entry, but leaves the packet to be counted. Returns as
 * flow_table_insert() does, and counts a refusal.
 */
int learn_flow(struct cuckooflow *engine, const struct miss *miss, struct flow_ref *ref);

/* Not a configured flow, nor one that the running change is about to make one. */
static inline bool learn_may_end_connection(const struct flow *flow)
{
	return flow->origin == CUCKOOFLOW_LEARNED && !flow->listed;
}

/* Removes such a flow, to make way for a new connection. */
void learn_end_connection(struct cuckooflow *engine, struct flow_ref ref);

#endif
