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
	generation_total(generation, number, &out->packets, &out->bytes);
	return out;
}

static struct packet_facts facts_of(const struct cuckooflow_packet *given)
{
	return (struct packet_facts){given->length,
	                             (uint8_t)RTE_MIN(given->in_port, PORT_NUMBER_MAX),
	                             given->tcp_flags, .is_fragment = given->is_fragment};
}

const struct cuckooflow_decider *cuckooflow_explain(struct cuckooflow *engine,
                                                    const struct cuckooflow_packet *given)
{
	const struct policy *policy = &engine_generation(engine, 0)->policy;
	struct flow_key key;
	struct cuckooflow_decider *out = &engine->explanation;
	const struct listing *listing;
	const struct ban *ban;

	if (!flow_key_from_public(&key, &given->key, engine->config.key_options))
		return NULL;
	ban = ban_set_covering(&engine->bans, &key);
	cuckooflow_decider(engine,
	                   ban ? POLICY_BANS : policy_match_key(policy, &key, facts_of(given)));
	if (ban && ban->label)
		out->label = ban->label;
	if (out->kind == CUCKOOFLOW_BY_BLOCKLIST &&
	    (listing = blocklist_find(policy->blocklist, &key)))
		out->line = listing->line;
	return out;
}

/* As mitigation_spares(), but for a flow as the engine describes it. */
static bool is_spared(struct cuckooflow *engine, const struct cuckooflow_key *key, bool opens)
{
	const struct cuckooflow_flow *flow = cuckooflow_get(engine, key);
	bool reverse;

	if (!flow || flow->origin != CUCKOOFLOW_LEARNED || opens)
		return flow && flow->origin != CUCKOOFLOW_LEARNED;
	reverse =
		memcmp(flow->key.src, key->src, key->ip_version == 4 ? 4 : sizeof(key->src)) != 0 ||
		(proto_has_ports(key->proto) && flow->key.sport != key->sport);
	if (!engine->config.given.stateful)
		return (reverse ? flow->total.packets : flow->total.rev_packets) > 0;
	return flow->connection.state & CUCKOOFLOW_ANSWERED ||
	       !connection_is_from_opener(flow->connection.state, reverse);
}

const struct cuckooflow_mitigation *
cuckooflow_explain_mitigation(struct cuckooflow *engine, const struct cuckooflow_packet *given)
{
	const struct mitigation_set *set = engine->mitigations.in_force;
	const bool opens = given->key.proto == IPPROTO_TCP && tcp_opens(given->tcp_flags);
	struct flow_key key;
	struct query query;

	if (!set || !flow_key_from_public(&key, &given->key, engine->config.key_options) ||
	    ban_set_covering(&engine->bans, &key) || is_spared(engine, &given->key, opens))
		return NULL;
	query_set(&query, &key, key.family, facts_of(given));
	for (size_t i = 0; i < set->count; i++) {
		const struct pattern *pattern = set->patterns[key.family][i];
		const struct mitigation *next = set->each[i];

		if (!pattern || !pattern_matches(pattern, &query))
			continue;
		if (!next) /* its source is trusted */
			break;
		if (opens || !next->given.challenges)
			return cuckooflow_next_mitigation(engine, next->given.id - 1);
	}
	return NULL;
}
