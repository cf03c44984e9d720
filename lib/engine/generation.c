/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/generation.h"

bool generation_init(struct generation *generation, uint32_t number, const struct policy *policy)
{
	size_t count = policy_answers(policy);

	*generation = (struct generation){number, *policy, calloc(count, sizeof(uint32_t))};
	for (size_t i = 0; generation->decisions && i < count; i++)
		generation->decisions[i] = DECISION_ABSENT;
	return generation->decisions != NULL;
}

void generation_release(struct generation *generation, struct decisions *decisions)
{
	for (size_t i = 0; generation->decisions && i < policy_answers(&generation->policy); i++)
		decision_release(decisions, generation->decisions[i]);
	free(generation->decisions);
	*generation = (struct generation){0};
}

uint32_t generation_decision(struct generation *generation, struct decisions *decisions,
                             uint32_t answer)
{
	uint32_t *word = &generation->decisions[answer];

	if (*word == DECISION_ABSENT) {
		const struct rule *rule = policy_rule(&generation->policy, answer);

		decision_make(decisions, rule->action, rule->label, word);
	}
	return *word;
}
