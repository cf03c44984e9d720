/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Wrapping must not get a packet past a block. So a tunnel is opened only if its own header would
 * not be dropped, by a flow, a ban or the policy.
 *
 * Contract: that of classify.h.
 */
#ifndef ENGINE_TUNNELS_H
#define ENGINE_TUNNELS_H

#include "engine/batch.h"

/* The guard of burst_parse_guarded(). The context is the classification. */
uint64_t tunnels_blocked(void *context, uint64_t tunnels);

/* Whether the table has a say. A learned flow can differ from the policy only if that may drop. */
static inline bool tunnels_have_flows(const struct cuckooflow *engine,
                                      const struct generation *generation)
{
	return relaxed_load(&engine->table.configured_tunnels) > 0 ||
	       (generation->may_drop && engine->config.given.learn);
}

/* Parses the batch, and opens what may be opened. */
static inline void tunnels_parse(struct classification *work)
{
	struct cuckooflow_worker *worker = work->worker;

	if (unlikely(worker->parser.decap.count > 0) &&
	    (work->generation->may_drop || !ban_set_is_empty(&worker->engine->bans) ||
	     tunnels_have_flows(worker->engine, work->generation)))
		burst_parse_guarded(&work->parsed, &worker->parser, work->burst, work->first,
		                    tunnels_blocked, work);
	else
		burst_parse(&work->parsed, &worker->parser, work->burst, work->first);
}

#endif
