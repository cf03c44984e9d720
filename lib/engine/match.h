/* SPDX-License-Identifier: BSD-3-Clause */
/* Asking the policy, the bans and the table about packets. Contract: that of classify.h. */
#ifndef ENGINE_MATCH_H
#define ENGINE_MATCH_H

#include "engine/batch.h"

/* Sets `answers`. */
void match_policy(struct classification *work, uint64_t packets);

/* Returns those with a banned address. */
static inline uint64_t match_bans(const struct classification *work, uint64_t packets)
{
	const struct ban_set *bans = &work->worker->engine->bans;
	uint64_t banned = 0;

	for (unsigned family = 0; unlikely(!ban_set_is_empty(bans)) && family < FAMILY_COUNT;
	     family++)
		banned |= ban_set_match(bans, family, burst_keys(&work->parsed, family),
		                        packets & work->parsed.of_family[family]);
	return banned;
}

/* A whole lookup at once, of the `wanted` among 64 keys. Returns those that are there. */
uint64_t match_flows(const struct classification *work, enum ip_family family, const void *keys,
                     uint64_t wanted, void *flows[], uint32_t decisions[]);

/* For a SYN that connection_needs_judging(), where the policy's decision about it is `fresh`. */
bool match_syn_ends_flow(const struct cuckooflow *engine, const struct generation *generation,
                         uint8_t state, bool reverse, uint32_t decision, uint32_t fresh);

enum syn_outcome {
	SYN_BELONGS, /* to its flow, as any other packet does */
	SYN_BEGINS_ANEW, /* so its flow must make way */
	SYN_IS_REFUSED, /* a stateful engine drops it as a miss, and leaves the flow alone */
};

/* For a hit on a learned flow. Unless the packet belongs, it gets an answer. */
enum syn_outcome match_syn(struct classification *work, unsigned place, const struct flow *flow,
                           uint32_t decision);

#endif
