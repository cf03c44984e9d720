/* SPDX-License-Identifier: BSD-3-Clause */
/* What mitigations do to packets. Contract: that of classify.h. */
#ifndef ENGINE_MITIGATE_H
#define ENGINE_MITIGATE_H

#include "engine/batch.h"

static inline bool mitigations_apply(const struct cuckooflow *engine)
{
	return relaxed_load(&engine->mitigations.in_force) != NULL;
}

/* Whether a packet's learned flow keeps it from them. A SYN may be for another connection. */
static inline bool mitigation_spares(const struct classification *work, unsigned place,
                                     const struct learned_flow *flow)
{
	const bool reverse = work->parsed.reversed >> place & 1;

	if (!flow || tcp_opens(work->parsed.tcp_flags[place]))
		return false;
	return work->worker->parser.tracks
	               ? flow->state & CUCKOOFLOW_ANSWERED ||
	                         !connection_is_from_opener(flow->state, reverse)
	               : flow->counts[!reverse] != 0;
}

/* For packets that no configured flow has. Returns those that it has dropped. */
uint64_t mitigate(struct classification *work, uint64_t packets, uint64_t spared);

/* The sources of these packets have shown that they are not forged. */
void mitigate_prove(const struct classification *work, uint64_t packets);

#endif
