/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets of a stateful engine that the quick pass leaves. Contract: that of classify.h. */
#ifndef ENGINE_CONNECTIONS_H
#define ENGINE_CONNECTIONS_H

#include "engine/batch.h"

/* Whether it has one end's addresses, and has not come in on that end's side. */
static inline bool is_on_far_side(const struct learned_flow *flow, bool reverse, unsigned port,
                                  unsigned first_port, bool has_sides)
{
	const bool from_opener = connection_is_from_opener(flow->state, reverse);

	return (from_opener != (port == first_port)) & (from_opener | has_sides) &
	       (flow->scope != 0);
}

bool connections_may_open(const struct classification *work, unsigned place);
/* An ICMP error takes the action of the flow that it quotes, and counts in none. Returns whether it
 * has. */
bool connections_relate(struct classification *work, unsigned place);
/* For any other packet that is not configured. It may have no flow. */
void connections_follow(struct classification *work, unsigned place, struct learned_ref ref);

#endif
