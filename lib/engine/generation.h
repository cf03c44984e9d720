/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A generation is all that a changeover changes for the workers at once: the rules and lists, and
 * by its number, which of a transition's two decisions holds.
 */
#ifndef ENGINE_GENERATION_H
#define ENGINE_GENERATION_H

#include "flow/decisions.h"
#include "policy/policy.h"

/* Constant while workers can reach it. */
struct generation {
	uint32_t number;
	struct policy policy; /* the engine owns that of the generation in force */
	bool may_drop;
};

static inline void generation_init(struct generation *generation, uint32_t number,
                                   const struct policy *policy)
{
	*generation = (struct generation){number, *policy, policy_may_drop(policy)};
}

/* What a flow that is learned from this answer gets. */
static inline uint32_t generation_decision(const struct generation *generation, uint32_t answer)
{
	return answer << DECISION_NUMBER_SHIFT | DECISION_LEARNED |
	       decision_kind_of(&policy_rule(&generation->policy, answer)->action);
}

/* The other way, for a learned decision. */
static inline const struct rule *generation_rule(const struct generation *generation,
                                                 uint32_t decision)
{
	return policy_rule(&generation->policy, decision_number(decision));
}

/* For any decision of this generation but DECISION_ABSENT. */
static inline struct action generation_action(const struct generation *generation,
                                              const struct decisions *decisions, uint32_t decision)
{
	return decision & DECISION_LEARNED ? generation_rule(generation, decision)->action
	                                   : decision_action(decisions, decision);
}

#endif
