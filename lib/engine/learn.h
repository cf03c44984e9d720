/* SPDX-License-Identifier: BSD-3-Clause */
/* Giving packets learned flows, and counting them there. Contract: that of classify.h. */
#ifndef ENGINE_LEARN_H
#define ENGINE_LEARN_H

#include "engine/decide.h"

static inline uint32_t learned_decision(const struct learned_flow *flow)
{
	return flow->is_banned ? DECISION_BANNED : flow->decision;
}

/* Counts a packet that has its verdict in a learned flow, whose state is then `state`. */
static __rte_always_inline void learn_count(struct classification *work, unsigned place,
                                            struct learned_ref ref, struct cutoff cutoff,
                                            uint8_t state)
{
	const struct flow_packet packet = classify_packet(work, place);
	struct shard *shard = work->shard;
	struct learned_flow *flow = ref.flow;
	const bool changes = flow->first == NEVER || flow->state != state;

	if (unlikely(cutoff.applies))
		decide_cutoff(work, place, cutoff,
		              learned_amount(&shard->extensions, flow, cutoff.in_bytes));
	flow->state = state;
	if (unlikely(shard->config.stateful && work->dropped >> place & 1))
		learned_count_dropped(&shard->extensions, flow, packet, classify_ingress(work),
		                      work->now);
	else
		learned_count(&shard->extensions, flow, packet, classify_ingress(work), work->now);
	if (changes || (flow->is_extended && work->worker->is_offline))
		shard_watch(shard, ref);
	else
		shard_set_care(shard, flow);
}

/* For a packet that is `matched`. */
void learn_init(const struct classification *work, unsigned place, struct learned_flow *fresh);
/* Gives a packet that has its verdict a flow, in place of any `old` one, and counts it there. */
void learn_open(struct classification *work, unsigned place, struct learned_ref old,
                const struct learned_flow *fresh, struct cutoff cutoff, uint8_t state);

/* All for a packet that is not configured, in an engine that is not stateful. It may have no flow.
 */
void learn_meter(struct classification *work, unsigned place, struct learned_ref ref);

#endif
