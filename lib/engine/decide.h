/* SPDX-License-Identifier: BSD-3-Clause */
/* From a packet's decision to its verdict. Contract: that of classify.h. */
#ifndef ENGINE_DECIDE_H
#define ENGINE_DECIDE_H

#include "engine/batch.h"

/* For packets that have no flow, and so an action with no bound. */
void decide_by_action(struct classification *work, uint64_t places,
                      struct cuckooflow_action action);

/*
 * Gives an IP packet a decision and its verdict, which decide_limits() may yet turn into a drop.
 * `key` is of a packet of the flow that it goes by, or NULL for its own.
 */
void decide_packet(struct classification *work, unsigned place, uint32_t decision,
                   const struct flow_key *key, bool from_opener);

/* The same for misses, by their answers and the bans. */
void decide_misses(struct classification *work, uint64_t misses);

/* Counts a hit in its flow, and drops it if that is past a cutoff. It has its verdict already. */
void decide_count(struct classification *work, unsigned place, struct flow *flow,
                  const struct flow_counter *counter, uint64_t time);

/* Both steps for a hit, whose decision a ban may overrule. */
void decide_hit(struct classification *work, unsigned place, struct flow *flow, uint32_t decision,
                const struct flow_counter *counter, uint64_t time);

/* Charges the `limited` packets to their budgets. */
void decide_limits(struct classification *work, uint64_t now);

#endif
