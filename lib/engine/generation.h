/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A generation is all that a changeover changes for the workers at once: the rules and lists with
 * their counts and budgets, and by its number, which of a transition's two decisions holds.
 *
 * Contract: it is constant while workers can reach it, but for the atomic members of its arrays.
 * The functions that are not inline are the control thread's.
 */
#ifndef ENGINE_GENERATION_H
#define ENGINE_GENERATION_H

#include "flow/decisions.h"
#include "policy/policy.h"

#define DECISION_BANNED (POLICY_BANS << DECISION_NUMBER_SHIFT | DECISION_LEARNED | DECISION_DROP)

/* Written by one worker, relaxed. */
struct decider_count {
	_Atomic uint64_t packets;
	_Atomic uint64_t bytes;
	_Atomic uint64_t dropped; /* only for the sample of drops, and not inherited */
};

/* Written by any worker. */
struct decider_state {
	budget_t budget; /* of its limit */
	budget_t openings; /* for `max_conn_rate` */
	_Atomic uint64_t sample_due; /* the time of its next sample of drops */
	_Atomic uint64_t drops_sampled; /* its drops up to the last one */
};

struct generation {
	uint32_t number;
	uint32_t reloads;
	uint32_t policy_epoch; /* in which its policy came into force: see engine_epoch() */

	/* The engine owns those of the generation in force. Only a reload makes new ones. */
	struct policy policy;
	bool may_drop;
	uint32_t *decisions; /* these go by decider */
	struct decider_state *states;
	struct decider_count *counts; /* a row for each worker, and one from earlier policies */
	size_t row_size;
	unsigned workers;
};

/* It borrows the policy. Returns false when out of memory. Free its arrays either way. */
bool generation_set_policy(struct generation *generation, const struct policy *policy,
                           unsigned workers);
void generation_free_arrays(struct generation *generation);

/* Adds the decider's counts. */
void generation_total(const struct generation *generation, uint32_t decider, uint64_t *packets,
                      uint64_t *bytes);
/* For each decider of `old`, the one that takes over its counts. NULL when out of memory. */
uint32_t *generation_find_heirs(const struct policy *old, const struct policy *fresh);
/* Just before workers can reach `fresh`, so that a reload lets no extra connections in. */
void generation_inherit_openings(struct generation *fresh, const struct generation *old,
                                 const uint32_t heirs[]);
/* Once no worker counts in `old` any more. */
void generation_inherit_counts(struct generation *fresh, const struct generation *old,
                               const uint32_t heirs[]);

static inline struct decider_count *generation_counts(const struct generation *generation,
                                                      unsigned worker)
{
	return &generation->counts[worker * generation->row_size];
}

/* What a flow that is learned from this decider gets. */
static inline uint32_t generation_decision(const struct generation *generation, uint32_t decider)
{
	return generation->decisions[decider];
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
