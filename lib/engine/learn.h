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

/* Ends a learned flow, to make way for a new connection. Says whether it could. */
bool learn_end_connection(struct cuckooflow *engine, struct flow_ref ref);

#endif
