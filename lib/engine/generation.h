/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A generation is all that a changeover changes for the workers at once: the rules and lists, and
 * by its number, which of a transition's two decisions holds.
 */
#ifndef ENGINE_GENERATION_H
#define ENGINE_GENERATION_H

#include "engine/deciders.h"

#define DECISION_BANNED (POLICY_BANS << DECISION_NUMBER_SHIFT | DECISION_LEARNED | DECISION_DROP)

/* Constant while workers can reach it. */
struct generation {
	uint32_t number;
	uint32_t reloads;
	uint32_t policy_epoch; /* in which its policy came into force: see engine_epoch() */
	/* The engine owns those of the generation in force. Only a reload makes new ones. */
	struct policy policy;
	struct deciders deciders;
	bool may_drop;
};

/* It borrows the policy. Returns false when out of memory. */
static inline bool generation_set_policy(struct generation *generation, const struct policy *policy,
                                         unsigned workers)
{
	generation->policy = *policy;
	generation->may_drop = policy_may_drop(policy);
	return deciders_init(&generation->deciders, policy, workers);
}

/* What a flow that is learned from this decider gets. */
static inline uint32_t generation_decision(const struct generation *generation, uint32_t decider)
{
	return generation->deciders.decisions[decider];
}

/* Whether a flow that was decided in that epoch has to be judged again, by its first packet. */
static inline bool generation_outdates(const struct generation *generation, uint32_t epoch)
{
	return (int32_t)(epoch - generation->policy_epoch) < 0;
}

static inline uint32_t generation_judge(const struct generation *generation,
                                        const struct flow_key *key, struct packet_facts first)
{
	return generation_decision(generation, policy_match_key(&generation->policy, key, first));
}

/* The decider that any decision counts for. */
static inline uint32_t decision_decider(uint32_t decision)
{
	return decision & DECISION_LEARNED ? decision_number(decision) : POLICY_FLOWS;
}

/* For a learned decision. */
static inline const struct rule *generation_rule(const struct generation *generation,
                                                 uint32_t decision)
{
	return policy_rule(&generation->policy, decision_number(decision));
}

/* For any decision of this generation but DECISION_ABSENT. */
static inline struct cuckooflow_action generation_action(const struct generation *generation,
                                                         const struct decisions *decisions,
                                                         uint32_t decision)
{
	return decision & DECISION_LEARNED ? generation_rule(generation, decision)->action
	                                   : decision_action(decisions, decision);
}

#endif
