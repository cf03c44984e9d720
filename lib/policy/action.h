/* SPDX-License-Identifier: BSD-3-Clause */
/* What the engine asks of actions, beside the public calls. */
#ifndef POLICY_ACTION_H
#define POLICY_ACTION_H

#include "packet/key.h"

_Static_assert(sizeof(struct cuckooflow_action) == 16, "it has no padding, so it can be a key");

static inline bool action_is_limited(const struct cuckooflow_action *action)
{
	return action->bound >= CUCKOOFLOW_BOUND_LIMIT;
}

bool action_equal(const struct cuckooflow_action *a, const struct cuckooflow_action *b);

/* The port among `ports` for a flow: the same for both directions, in every run and release. */
unsigned balance_port(uint32_t ports, const struct flow_key *key);

#endif
