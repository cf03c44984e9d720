/* SPDX-License-Identifier: BSD-3-Clause */
#include "miss_policy.h"

const struct rule blocklist_rule = {.action = {.kind = ACTION_DROP}, .label = ""};

void miss_policy_judge(const struct miss_policy *policy, enum ip_family family,
                       const struct packet *const packets[], unsigned count,
                       const struct rule *answers[])
{
	uint64_t listed =
		policy->blocklist ? blocklist_match(policy->blocklist, family, packets, count) : 0;

	if (policy->rules)
		rules_match(policy->rules, family, packets, count, answers);
	for (unsigned i = 0; i < count; i++) {
		if (!policy->rules || !answers[i])
			answers[i] = listed >> i & 1 ? &blocklist_rule : &policy->fallback;
	}
}

const struct rule *miss_policy_judge_key(const struct miss_policy *policy,
                                         const struct flow_key *key)
{
	/* Ports of 0 in a protocol that has ports are, in practice, an unmatched fragment's. */
	const struct packet *packet = &(struct packet){
		.key = *key, .unmatched_fragment = key->sport == 0 && key->dport == 0};
	const struct rule *rule;

	miss_policy_judge(policy, key->family, &packet, 1, &rule);
	return rule;
}

size_t miss_policy_bytes(const struct miss_policy *policy)
{
	return (policy->rules ? rules_memory_bytes(policy->rules) : 0) +
	       (policy->blocklist ? blocklist_stats(policy->blocklist).memory_bytes : 0);
}

void miss_policy_free(struct miss_policy *policy)
{
	rules_free(policy->rules);
	blocklist_free(policy->blocklist);
	*policy = (struct miss_policy){0};
}
