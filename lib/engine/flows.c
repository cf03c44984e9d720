/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls that change single flows, or ask about them. */
#include <errno.h>

#include "engine/message.h"
#include "engine/policy_files.h"
#include "engine/records.h"

#define KEY_PROBLEM \
	"no packet has this key; give ip_version 4 or 6, ports only with a protocol that has " \
	"them, and a zone only if the engine has zones"

/* `action` is the room for what `settings` then points to. */
static int read_settings(const char *action_text, const char *label, uint32_t ports,
                         struct action *action, struct flow_settings *settings, char **message)
{
	const char *problem = action_text ? action_parse(action_text, ports, action) : NULL;

	if (problem)
		return fail(message, -EINVAL, "action '%s' %s", action_text, problem);
	if (label && !is_utf8(label, strlen(label)))
		return fail(message, -EINVAL, "the label is not UTF-8; convert it");
	problem = label ? label_problem(label) : NULL;
	if (problem)
		return fail(message, -EINVAL, "the label %s", problem);
	settings->action = action_text ? action : NULL;
	settings->label = label;
	return 0;
}

int cuckooflow_add(struct cuckooflow *engine, const struct cuckooflow_key *given_key,
                   const struct cuckooflow_settings *given, char **message)
{
	struct flow_settings settings = {.origin = CUCKOOFLOW_FROM_COMMAND};
	struct action action;
	struct flow_key key;
	struct flow_ref ref;
	int error;

	if (!IS_SIZED(given))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!flow_key_from_public(&key, given_key, engine->config.key_options))
		return fail(message, -EINVAL, KEY_PROBLEM);
	error = read_settings(given->action, given->label, engine->config.given.ports, &action,
	                      &settings, message);
	if (error)
		return error;
	ref = flow_table_find(&engine->table, &key);
	if (!settings.action && !ref.flow)
		settings.action = &engine->config.flow_action;
	engine_inherit(engine, ref.flow, &settings);
	engine_read_clock(engine);
	memory_open_reserve(true);
	error = flow_table_set(&engine->table, &key, &settings, &ref);
	if (!error && !(given->has_ttl ? ageing_set_ttl(&engine->ageing, ref, given->ttl)
	                               : ageing_watch(&engine->ageing, ref)))
		error = -ENOMEM;
	memory_open_reserve(false);
	flow_table_synchronize(&engine->table);
	return conclude(message, error);
}

static struct flow_ref find(const struct cuckooflow *engine, const struct cuckooflow_key *given)
{
	struct flow_key key;

	return flow_key_from_public(&key, given, engine->config.key_options)
	               ? flow_table_find(&engine->table, &key)
	               : (struct flow_ref){0};
}

int cuckooflow_delete(struct cuckooflow *engine, const struct cuckooflow_key *key, char **message)
{
	struct flow_ref ref = find(engine, key);

	if (!ref.flow)
		return conclude(message, -ENOENT);
	flow_table_remove(&engine->table, &ref, 1, CUCKOOFLOW_REASON_DELETED);
	flow_table_synchronize(&engine->table);
	return conclude(message, 0);
}

const struct cuckooflow_flow *cuckooflow_get(struct cuckooflow *engine,
                                             const struct cuckooflow_key *key)
{
	struct flow_ref ref = find(engine, key);

	engine_read_clock(engine);
	return ref.flow ? describe_flow(engine, ref) : NULL;
}

bool cuckooflow_walk(struct cuckooflow *engine, struct cuckooflow_walk *walk, size_t count)
{
	struct flow_table *table = &engine->table;
	struct flow_ref refs[CUCKOO_BURST_MAX];
	int found = 0;

	engine_read_clock(engine);
	for (size_t part; count > 0 && found >= 0; count -= part) {
		part = RTE_MIN(count, CUCKOO_BURST_MAX);
		found = flow_table_next(table, &walk->cursor, part, refs);
		for (int i = 0; i < found; i++) {
			if (flow_table_decision(table, refs[i].flow, 0) != DECISION_ABSENT &&
			    counters_flow_bytes(&table->counters, refs[i].flow) >= walk->min_bytes)
				walk->visit(walk->context, describe_flow(engine, refs[i]));
		}
	}
	return found >= 0;
}

const struct cuckooflow_explanation *cuckooflow_explain(struct cuckooflow *engine,
                                                        const struct cuckooflow_key *given)
{
	const struct policy *policy = &engine_generation(engine, 0)->policy;
	struct cuckooflow_explanation *out = &engine->explanation;
	struct blocklist_source listing;
	const struct rule *rule;
	struct flow_key key;
	uint32_t answer;

	if (!flow_key_from_public(&key, given, engine->config.key_options))
		return NULL;
	answer = policy_match_key(policy, &key, false);
	rule = policy_rule(policy, answer);
	*out = (struct cuckooflow_explanation){CUCKOOFLOW_BY_DEFAULT,
	                                       action_format(engine->action_text, &rule->action),
	                                       rule->label};
	if (answer >= POLICY_FIRST_RULE) {
		out->source = CUCKOOFLOW_BY_RULE;
		out->path = policy->rules_path;
		out->line = rule->line;
	} else if (answer == POLICY_BLOCKLIST &&
	           blocklist_find(policy->blocklist, &key, &listing)) {
		out->source = CUCKOOFLOW_BY_BLOCKLIST;
		out->path = listing.path;
		out->line = listing.line;
	}
	return out;
}

/*
 * Ports of 0 may be a packet's own, or stand for those that a fragment did not show, and a saved
 * flow does not say which. They are taken as real, unless only the other reading gives its action.
 */
static bool was_portless(const struct cuckooflow *engine, const struct flow_key *key,
                         const struct action *action)
{
	struct policy policy = engine->first_policy->misses;

	if (key->sport != 0 || key->dport != 0)
		return false;
	policy.fallback.action = engine->config.default_action;
	return !action_equal(
		       action,
		       &policy_rule(&policy, policy_match_key(&policy, key, false))->action) &&
	       action_equal(action,
	                    &policy_rule(&policy, policy_match_key(&policy, key, true))->action);
}

/* A flow that ended and began again during a walk was seen twice, and the later counts. */
static void forget(struct cuckooflow *engine, struct flow_ref ref)
{
	if (!ref.flow)
		return;
	engine->table.config.on_end = NULL;
	flow_table_remove(&engine->table, &ref, 1, CUCKOOFLOW_REASON_DELETED);
	flow_table_synchronize(&engine->table);
	engine->table.config.on_end = records_end_flow;
}

int cuckooflow_restore(struct cuckooflow *engine, const struct cuckooflow_flow *saved,
                       char **message)
{
	struct flow_table *table = &engine->table;
	struct flow_settings settings = {.origin = saved->origin};
	struct action action;
	struct flow_key key;
	struct flow_ref ref;
	int error;

	if (!IS_SIZED(saved))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!engine->first_policy)
		return fail(message, -EINVAL, "the engine has started; restore flows before that");
	if (!flow_key_from_public(&key, &saved->key, engine->config.key_options) ||
	    !saved->action || (unsigned)saved->origin > CUCKOOFLOW_LEARNED ||
	    !traffic_adds_up(saved, table->config.bidirectional))
		return fail(
			message, -EINVAL,
			"no such engine could have held this flow; give it as a walk described it");
	/* The start gives all other flows new actions, from files that have been checked. */
	error = read_settings(saved->action, saved->label,
	                      saved->origin == CUCKOOFLOW_FROM_COMMAND ? engine->config.given.ports
	                                                               : ACTION_ANY_PORT,
	                      &action, &settings, message);
	if (error)
		return error;
	forget(engine, flow_table_find(table, &key));
	if (saved->origin == CUCKOOFLOW_LEARNED && flow_table_is_full(table))
		return conclude(message, -ENOSPC);
	error = flow_table_set(table, &key, &settings, &ref);
	if (!error) {
		ref.flow->portless = was_portless(engine, &key, &action);
		if (!counters_restore(&table->counters, ref, saved) ||
		    !ageing_set_ttl(&engine->ageing, ref, saved->ttl))
			error = -ENOMEM;
	}
	flow_table_maintain(table);
	return conclude(message, error);
}
