/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A generation is all that a changeover changes for the workers at once: the rules and lists, and
 * by its number, which of a transition's two decisions holds.
 */
#ifndef ENGINE_GENERATION_H
#define ENGINE_GENERATION_H

#include "flow/decisions.h"
#include "policy/policy.h"

struct generation {
	/* Constant while workers can reach it. */
	uint32_t number;
	struct policy policy;

	/* Control thread only. For each answer of the policy, its decision, or DECISION_ABSENT. */
	uint32_t *decisions;
};

/* It borrows the policy. Returns false when out of memory. */
bool generation_init(struct generation *generation, uint32_t number, const struct policy *policy);
/* Leaves the policy alone. All zero is allowed. */
void generation_release(struct generation *generation, struct decisions *decisions);

/* What a flow that is learned from this answer gets. DECISION_ABSENT when out of memory. */
uint32_t generation_decision(struct generation *generation, struct decisions *decisions,
                             uint32_t answer);

#endif
