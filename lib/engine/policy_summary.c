/* SPDX-License-Identifier: BSD-3-Clause */
/* The public call that says what a policy holds. */
#include <errno.h>

#include "engine/control.h"

static void count_family(const struct cuckooflow_policy *policy, enum ip_family family,
                         struct cuckooflow_summary *summary)
{
	const struct policy *misses = &policy->misses;
	struct blocklist_stats stats = misses->blocklist ? blocklist_stats(misses->blocklist)
	                                                 : (struct blocklist_stats){0};

	summary->flows[family] = policy->flows.family_counts[family];
	summary->blocked_hosts[family] = stats.hosts[family];
	summary->blocked_prefixes[family] = stats.prefixes[family];
	summary->listed[family] = 0;
	for (size_t i = 0; i < misses->list_count; i++) {
		stats = blocklist_stats(misses->lists[i]);
		summary->listed[family] += stats.hosts[family] + stats.prefixes[family];
	}
}

int cuckooflow_policy_describe(const struct cuckooflow_policy *policy,
                               struct cuckooflow_summary *summary, char **message)
{
	const struct rules *rules = &policy->misses.rules;

	if (!IS_SIZED(summary))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	count_family(policy, FAMILY_IPV4, summary);
	count_family(policy, FAMILY_IPV6, summary);
	summary->repeated_flows = policy->flows.repeats;
	summary->rules = rules->count;
	summary->limiting_rules = rules->limiting;
	summary->lists = policy->misses.list_count;
	for (size_t i = 0; summary->on_flow && i < policy->flows.count; i++)
		summary->on_flow(summary->context, &policy->flows.rows[i].action);
	for (uint32_t i = 0; summary->on_rule && i < rules->count; i++) {
		const uint32_t cover = rules_find_cover(rules, i);

		summary->on_rule(summary->context, &rules->list[i].action, rules->list[i].line,
		                 cover == NO_RULE ? 0 : rules->list[cover].line);
	}
	return conclude(message, 0);
}
