/* SPDX-License-Identifier: BSD-3-Clause */
/* From a packet's decision to its verdict. Contract: that of classify.h. */
#ifndef ENGINE_DECIDE_H
#define ENGINE_DECIDE_H

#include "engine/batch.h"

struct cutoff {
	uint64_t amount;
	bool applies;
	bool in_bytes;
};

/* For packets that have no flow, and so an action with no bound. */
void decide_by_action(struct classification *work, uint64_t places,
                      struct cuckooflow_action action);

/* The decision for a packet that is `matched`. */
static inline uint32_t decide_matched(const struct classification *work, unsigned place)
{
	return work->banned >> place & 1
	               ? DECISION_BANNED
	               : generation_decision(work->generation, work->deciders[place]);
}

/* As decide_packet(), for a decision of the kind DECISION_OTHER. */
struct cutoff decide_other(struct classification *work, unsigned place, const struct flow_key *key,
                           bool from_opener);

/*
 * Gives an IP packet a decision and its verdict, which decide_cutoff() and decide_limits() may yet
 * turn into a drop. `key` is of a packet of the flow that it goes by, or NULL for its own.
 */
static inline struct cutoff decide_packet(struct classification *work, unsigned place,
                                          uint32_t decision, const struct flow_key *key,
                                          bool from_opener)
{
	work->decisions[place] = decision;
	if (decision % DECISION_KINDS == DECISION_OTHER)
		return decide_other(work, place, key, from_opener);
	if (decision % DECISION_KINDS == DECISION_DROP)
		classify_drop(work, bit_at(place));
	return (struct cutoff){0};
}

/* The same for many misses. */
void decide_misses(struct classification *work, uint64_t misses);

/* For packets that are `matched`, and that no connection can have. */
void decide_invalid(struct classification *work, uint64_t packets);

/* `before` is what its connection has had so far. */
void decide_cutoff(struct classification *work, unsigned place, struct cutoff cutoff,
                   uint64_t before);

/* Charges the `limited` packets to their budgets. */
void decide_limits(struct classification *work);

#endif
