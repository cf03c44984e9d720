/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/policy.h"

#include <stdlib.h>

void policy_match(const struct policy *policy, enum ip_family family,
                  const struct packet *const packets[], unsigned count, uint32_t answers[])
{
	uint64_t listed =
		policy->blocklist ? blocklist_match(policy->blocklist, family, packets, count) : 0;
	const struct rule *matches[CUCKOO_BURST_MAX];
	const struct rule *first;
	size_t rule_count;

	for (unsigned i = 0; i < count; i++)
		answers[i] = listed >> i & 1 ? POLICY_BLOCKLIST : POLICY_DEFAULT;
	if (!policy->rules)
		return;
	first = rules_list(policy->rules, &rule_count);
	rules_match(policy->rules, family, packets, count, matches);
	for (unsigned i = 0; i < count; i++) {
		if (matches[i])
			answers[i] = POLICY_FIRST_RULE + (uint32_t)(matches[i] - first);
	}
}

uint32_t policy_match_key(const struct policy *policy, const struct flow_key *key, bool portless)
{
	const struct packet *packet = &(struct packet){.key = *key, .unmatched_fragment = portless};
	uint32_t answer;

	policy_match(policy, key->family, &packet, 1, &answer);
	return answer;
}

const struct rule *policy_rule(const struct policy *policy, uint32_t answer)
{
	static const struct rule blocked = {.action = {.kind = ACTION_DROP}, .label = ""};
	size_t count;

	if (answer >= POLICY_FIRST_RULE)
		return &rules_list(policy->rules, &count)[answer - POLICY_FIRST_RULE];
	return answer == POLICY_BLOCKLIST ? &blocked : &policy->fallback;
}

size_t policy_answers(const struct policy *policy)
{
	size_t count = 0;

	if (policy->rules)
		rules_list(policy->rules, &count);
	return POLICY_FIRST_RULE + count;
}

bool policy_may_drop(const struct policy *policy)
{
	for (uint32_t answer = 0; answer < policy_answers(policy); answer++) {
		if (policy_rule(policy, answer)->action.kind == ACTION_DROP &&
		    (answer != POLICY_BLOCKLIST || policy->blocklist))
			return true;
	}
	return false;
}

size_t policy_bytes(const struct policy *policy)
{
	return (policy->rules ? rules_memory_bytes(policy->rules) : 0) +
	       (policy->blocklist ? blocklist_stats(policy->blocklist).memory_bytes : 0);
}

void policy_free(struct policy *policy)
{
	rules_free(policy->rules);
	blocklist_free(policy->blocklist);
	free(policy->rules_path);
	*policy = (struct policy){0};
}
