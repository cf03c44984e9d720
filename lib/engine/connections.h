/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets of a stateful engine that no configured flow has. Contract: that of classify.h. */
#ifndef ENGINE_CONNECTIONS_H
#define ENGINE_CONNECTIONS_H

#include "engine/batch.h"

/* The quick pass, for those packets of connections that simply pass. Returns the ones it took. */
uint64_t connections_follow_quickly(struct classification *work, uint64_t packets);

bool connections_may_open(const struct classification *work, unsigned place);
/* An ICMP error takes the action of the flow that it quotes, and counts in none. Returns whether it
 * has. */
bool connections_relate(struct classification *work, unsigned place);
/* For any other packet that is not configured. It may have no flow. */
void connections_follow(struct classification *work, unsigned place, struct learned_ref ref);

#endif
