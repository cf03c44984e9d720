/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/policy.h"

#include <stdlib.h>

uint32_t policy_first_blocklist(const struct policy *policy)
{
	size_t count = 0;

	if (policy->rules)
		rules_list(policy->rules, &count);
	return POLICY_FIRST_RULE + (uint32_t)count;
}

uint32_t policy_default(const struct policy *policy)
{
	return policy_first_blocklist(policy) +
	       (uint32_t)(policy->blocklist ? blocklist_file_count(policy->blocklist) : 0);
}

void policy_match_blocklist(const struct policy *policy, enum ip_family family,
                            const void *const sources[], const void *const destinations[],
                            unsigned count, uint32_t answers[])
{
	const uint64_t listed = policy->blocklist
	                                ? blocklist_match(policy->blocklist, family, sources,
	                                                  destinations, count, answers)
	                                : 0;
	const uint32_t first_blocklist = policy_first_blocklist(policy);
	const uint32_t otherwise = policy_default(policy);

	for (unsigned i = 0; i < count; i++)
		answers[i] = listed >> i & 1 ? first_blocklist + answers[i] : otherwise;
}

void policy_match_rules(const struct policy *policy, enum ip_family family,
                        const struct packet *const packets[], unsigned count, uint32_t answers[])
{
	const struct rule *matches[CUCKOO_BURST_MAX];
	size_t rule_count;
	const struct rule *first = rules_list(policy->rules, &rule_count);

	rules_match(policy->rules, policy->lists, family, packets, count, matches);
	for (unsigned i = 0; i < count; i++) {
		if (matches[i])
			answers[i] = POLICY_FIRST_RULE + (uint32_t)(matches[i] - first);
	}
}

uint32_t policy_match_packet(const struct policy *policy, const struct packet *packet)
{
	const void *source = flow_key_src(&packet->key);
	const void *destination = flow_key_dst(&packet->key);
	uint32_t answer;

	policy_match_blocklist(policy, packet->key.family, &source, &destination, 1, &answer);
	if (policy->rules)
		policy_match_rules(policy, packet->key.family, &packet, 1, &answer);
	return answer;
}

const struct rule *policy_rule(const struct policy *policy, uint32_t answer)
{
	static const struct rule blocked = {.action = {.kind = ACTION_DROP}, .label = ""};
	static const struct rule various = {.label = ""};
	size_t count;

	if (answer >= POLICY_FIRST_RULE && answer < policy_first_blocklist(policy))
		return &rules_list(policy->rules, &count)[answer - POLICY_FIRST_RULE];
	if (answer == policy_default(policy))
		return &policy->fallback;
	return answer == POLICY_FLOWS || answer > policy_default(policy) ? &various : &blocked;
}

bool policy_may_drop(const struct policy *policy)
{
	for (uint32_t answer = POLICY_FIRST_RULE; answer <= policy_default(policy); answer++) {
		if (policy_rule(policy, answer)->action.kind == ACTION_DROP)
			return true;
	}
	return false;
}

size_t policy_bytes(const struct policy *policy)
{
	size_t bytes = (policy->rules ? rules_memory_bytes(policy->rules) : 0) +
	               (policy->blocklist ? blocklist_stats(policy->blocklist).memory_bytes : 0);

	for (size_t i = 0; i < policy->list_count; i++)
		bytes += blocklist_stats(policy->lists[i]).memory_bytes;
	return bytes;
}

void policy_free(struct policy *policy)
{
	rules_free(policy->rules);
	blocklist_free(policy->blocklist);
	for (size_t i = 0; i < policy->list_count; i++)
		blocklist_free(policy->lists[i]);
	free(policy->lists);
	free(policy->rules_path);
	*policy = (struct policy){0};
}
