/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/policy.h"

#include <stdlib.h>
#include <sys/param.h>

uint32_t policy_default(const struct policy *policy)
{
	return policy_first_blocklist(policy) +
	       (uint32_t)(policy->blocklist ? policy->blocklist->file_count : 0);
}

void policy_match(const struct policy *policy, enum ip_family family, struct policy_batch *batch,
                  uint32_t deciders[])
{
	const void *const *const addresses[ENDS] = {batch->addresses[END_SRC],
	                                            batch->addresses[END_DST]};
	const unsigned count = batch->queries.count;
	const uint32_t *rules = batch->queries.rules;
	const uint32_t otherwise = policy_default(policy);
	uint32_t files[CUCKOO_BURST_MAX];

	for (unsigned i = 0; i < count; i++)
		deciders[i] = otherwise;
	if (policy->blocklist) {
		CUCKOO_FOR_EACH_BIT(i,
		                    blocklist_match(policy->blocklist, family, addresses[END_SRC],
		                                    addresses[END_DST], count, files))
			deciders[i] = policy_first_blocklist(policy) + files[i];
	}
	if (policy->rules.count == 0)
		return;
	rules_match(&policy->rules, policy->lists, family, addresses, &batch->queries);
	for (unsigned i = 0; i < count; i++)
		deciders[i] = MIN(deciders[i], POLICY_FIRST_RULE + rules[i]);
}

uint32_t policy_match_key(const struct policy *policy, const struct flow_key *key,
                          struct packet_facts facts)
{
	struct policy_batch batch;
	uint32_t decider = 0;

	batch.queries.count = 1;
	batch.addresses[END_SRC][0] = flow_key_src(key);
	batch.addresses[END_DST][0] = flow_key_dst(key);
	query_set(batch.queries.queries, key, key->family, facts);
	policy_match(policy, key->family, &batch, &decider);
	return decider;
}

const struct rule *policy_rule(const struct policy *policy, uint32_t decider)
{
	static const struct rule blocked = {.action = {.kind = CUCKOOFLOW_ACTION_DROP},
	                                    .label = ""};
	static const struct rule various = {.label = ""};

	if (decider >= POLICY_FIRST_RULE && decider < policy_first_blocklist(policy))
		return &policy->rules.list[decider - POLICY_FIRST_RULE];
	if (decider == policy_default(policy))
		return &policy->fallback;
	return decider == POLICY_FLOWS || decider >= policy_deciders(policy) - 1 ? &various
	                                                                         : &blocked;
}

bool policy_may_drop(const struct policy *policy)
{
	for (uint32_t decider = POLICY_FIRST_RULE; decider <= policy_default(policy); decider++) {
		if (policy_rule(policy, decider)->action.kind == CUCKOOFLOW_ACTION_DROP)
			return true;
	}
	return false;
}

size_t policy_bytes(const struct policy *policy)
{
	size_t bytes = rules_bytes(&policy->rules) +
	               (policy->blocklist ? blocklist_stats(policy->blocklist).memory_bytes : 0);

	for (size_t i = 0; i < policy->list_count; i++)
		bytes += blocklist_stats(policy->lists[i]).memory_bytes;
	return bytes;
}

void policy_free(struct policy *policy)
{
	rules_free(&policy->rules);
	blocklist_free(policy->blocklist);
	for (size_t i = 0; i < policy->list_count; i++)
		blocklist_free(policy->lists[i]);
	free(policy->lists);
	free(policy->rules_path);
	*policy = (struct policy){0};
}
