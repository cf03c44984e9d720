/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The limits that rules put on connections.
 *
 * Contract: that of classify.h. A flow's `source_place` is its share of its source's count, which
 * its shard gives back when the connection closes or the flow is removed.
 */
#ifndef ENGINE_CONNECTION_LIMITS_H
#define ENGINE_CONNECTION_LIMITS_H

#include "engine/batch.h"

static inline bool limits_apply(const struct generation *generation)
{
	return generation->policy.rules.limiting > 0;
}

/* Starts loading what the sources of these matched packets will need. */
void limits_expect(const struct classification *work, uint64_t openers);

/* These three charge a packet, or drop it and return false. */

/* It is matched, and opens `fresh`, which then counts. */
bool limits_admit(struct classification *work, unsigned place, struct learned_flow *fresh);
/* It is matched, contends for an entry, and counts only once it has that. */
bool limits_admit_contender(struct classification *work, unsigned place, bool replaces_own);

/* Its opener goes on after a RST, which must not be a way round its source's limit. */
bool limits_readmit(struct classification *work, unsigned place, struct learned_flow *flow);

/* Has an open connection count under its rule alone, whatever the limit. `key` is the opener's. */
void limits_count(struct shard *shard, const struct generation *generation,
                  struct learned_flow *flow, const struct flow_key *key, uint64_t now);
/* The same for a flow that is in its shard. */
void limits_recount(struct shard *shard, const struct generation *generation,
                    struct learned_flow *flow, uint64_t now);
/* Before any worker runs, and once the first policy is in force. */
void limits_count_restored(struct cuckooflow *engine);

#endif
