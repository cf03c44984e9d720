/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls that say what decides packets, and how many it has decided. */
#include "engine/internal.h"

static enum cuckooflow_decider_kind kind_of(const struct policy *policy, uint32_t decider)
{
	if (decider < POLICY_FIRST_RULE)
		return decider == POLICY_FLOWS ? CUCKOOFLOW_BY_FLOW : CUCKOOFLOW_BY_BAN;
	if (decider < policy_default(policy))
		return decider < policy_first_blocklist(policy) ? CUCKOOFLOW_BY_RULE
		                                                : CUCKOOFLOW_BY_BLOCKLIST;
	if (decider == policy_default(policy))
		return CUCKOOFLOW_BY_DEFAULT;
	if (decider == policy_mitigations(policy))
		return CUCKOOFLOW_BY_MITIGATION;
	return decider < policy_deciders(policy) - 1 ? CUCKOOFLOW_BY_INVALID
	                                             : CUCKOOFLOW_BY_REMOVED;
}

const struct cuckooflow_decider *cuckooflow_decider(struct cuckooflow *engine, uint32_t number)
{
	const struct generation *generation = engine_generation(engine, 0);
	const struct policy *policy = &generation->policy;
	struct cuckooflow_decider *out = &engine->explanation;
	const struct rule *rule = policy_rule(policy, number);

	if (number >= policy_deciders(policy))
		return NULL;
	*out = (struct cuckooflow_decider){
		kind_of(policy, number), rule->action,     rule->label,
		.line = rule->line,      .number = number, .limits = rule->limits};
	if (out->kind == CUCKOOFLOW_BY_RULE)
		out->path = policy->rules_path;
	else if (out->kind == CUCKOOFLOW_BY_BLOCKLIST)
		out->path = policy->blocklist->files[number - policy_first_blocklist(policy)].path;
	deciders_total(&generation->deciders, number, &out->packets, &out->bytes);
	return out;
}

const struct cuckooflow_decider *cuckooflow_explain(struct cuckooflow *engine,
                                                    const struct cuckooflow_packet *given)
{
	const struct policy *policy = &engine_generation(engine, 0)->policy;
	const struct packet_facts facts = {given->length,
	                                   (uint8_t)RTE_MIN(given->in_port, PORT_NUMBER_MAX),
	                                   given->tcp_flags, .is_fragment = given->is_fragment};
	struct flow_key key;
	struct cuckooflow_decider *out = &engine->explanation;
	const struct listing *listing;
	const struct ban *ban;

	if (!flow_key_from_public(&key, &given->key, engine->config.key_options))
		return NULL;
	ban = ban_set_covering(&engine->bans, &key);
	cuckooflow_decider(engine, ban ? POLICY_BANS : policy_match_key(policy, &key, facts));
	if (ban && ban->label)
		out->label = ban->label;
	if (out->kind == CUCKOOFLOW_BY_BLOCKLIST &&
	    (listing = blocklist_find(policy->blocklist, &key)))
		out->line = listing->line;
	return out;
}
