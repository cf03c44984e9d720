/* SPDX-License-Identifier: BSD-3-Clause */
/* Asking the policy, the bans and the tables about packets. Contract: that of classify.h. */
#ifndef ENGINE_MATCH_H
#define ENGINE_MATCH_H

#include "engine/batch.h"

/* Sets `deciders`. */
void match_policy(struct classification *work, uint64_t packets);

/* Returns those with a banned address. */
static inline uint64_t match_bans(const struct classification *work, uint64_t packets)
{
	const struct ban_set *bans = &work->worker->engine->bans;
	uint64_t banned = 0;

	for (unsigned family = 0; unlikely(!ban_set_is_empty(bans)) && family < FAMILY_COUNT;
	     family++) {
		if (packets & work->parsed.of_family[family])
			banned |= ban_set_match(bans, family, burst_keys(&work->parsed, family),
			                        packets & work->parsed.of_family[family]);
	}
	return banned;
}

/* Asks both about those of the packets that are not yet `matched`, and sets `banned` too. */
static inline void match_misses(struct classification *work, uint64_t packets)
{
	packets &= ~work->matched;
	if (!packets)
		return;
	work->matched |= packets;
	work->banned |= match_bans(work, packets);
	match_policy(work, packets);
}

/* A whole lookup at once. Returns those that have a configured flow, and sets their `flows` and
 * `decisions`. */
uint64_t match_configured(struct classification *work, uint64_t packets);
/* What the policy in force says of a learned flow. */
uint32_t match_learned(const struct classification *work, const struct learned_flow *flow);

struct quote {
	struct flow_key key;
	uint64_t scope;
};

/* Returns whether the packet is an ICMP error that no blocklist stops. */
bool match_quote(const struct classification *work, unsigned place, struct quote *quote);

struct quoted_flow {
	uint32_t decision;
	uint8_t state;
	struct traffic traffic; /* that counts toward a cutoff */
};

bool match_quoted_flow(const struct classification *work, const struct quote *quote,
                       struct quoted_flow *found);

#endif
