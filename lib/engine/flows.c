/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls that change single flows, or ask about them. */
#include <errno.h>

#include "engine/message.h"
#include "engine/policy_files.h"
#include "engine/records.h"
#include "flow/outranking.h"

static int read_settings(const struct cuckooflow_action *given, const char *label, uint32_t ports,
                         struct flow_settings *settings, char **message)
{
	const struct cuckooflow_action *action = given->kind ? given : NULL;
	const char *problem = action ? cuckooflow_action_check(action, ports) : NULL;
	char text[CUCKOOFLOW_ACTION_TEXT_SIZE];

	if (problem)
		return fail(message, -EINVAL, "action '%s' %s",
		            cuckooflow_action_format(text, action), problem);
	problem = label ? any_label_problem(label) : NULL;
	if (problem)
		return fail(message, -EINVAL, "the label %s", problem);
	settings->action = action;
	settings->label = label;
	return 0;
}

int cuckooflow_add(struct cuckooflow *engine, const struct cuckooflow_key *given_key,
                   const struct cuckooflow_settings *given, char **message)
{
	struct flow_settings settings = {.origin = CUCKOOFLOW_FROM_COMMAND};
	struct flow_key key;
	struct flow_ref ref;
	int error;

	if (!IS_SIZED(given))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!flow_key_from_public(&key, given_key, engine->config.key_options))
		return fail(message, -EINVAL, KEY_PROBLEM);
	error = read_settings(&given->action, given->label, engine->config.given.ports, &settings,
	                      message);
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

static bool is_wanted(struct flow_table *table, const struct cuckooflow_walk *walk,
                      const struct prefix *outranked, struct flow *flow)
{
	uint32_t decision = flow_table_decision(table, flow, 0);
	struct flow_key key;

	if (!walk->outranking)
		return decision != DECISION_ABSENT &&
		       counters_flow_bytes(&table->counters, flow) >= walk->min_bytes;
	if (!decision_outranks_bans(decision))
		return false;
	flow_key_load(&key, flow_stored_key(flow), flow->family, table->config.key_options);
	return prefix_touches(outranked, &key);
}

bool cuckooflow_walk(struct cuckooflow *engine, struct cuckooflow_walk *walk, size_t count)
{
	struct flow_table *table = &engine->table;
	struct flow_ref refs[CUCKOO_BURST_MAX];
	struct prefix outranked = {0};
	int found = 0;

	if (walk->outranking &&
	    !(prefix_from_public(&outranked, walk->outranking) &&
	      outranking_may_touch(&table->outranking, table->entries - table->learned,
	                           &outranked)))
		return false;
	engine_read_clock(engine);
	for (size_t part; count > 0 && found >= 0; count -= part) {
		part = RTE_MIN(count, CUCKOO_BURST_MAX);
		found = flow_table_next(table, &walk->cursor, part, refs);
		for (int i = 0; i < found; i++) {
			if (!is_wanted(table, walk, &outranked, refs[i].flow))
				continue;
			if (!walk->select)
				walk->visit(walk->context, describe_flow(engine, refs[i]));
			else if (walk->select(walk->context, describe_flow(engine, refs[i])))
				flow_table_remove(table, &refs[i], 1, CUCKOOFLOW_REASON_DELETED);
		}
	}
	if (walk->select)
		flow_table_synchronize(table);
	return found >= 0;
}

/*
 * Ports of 0 may be a packet's own, or stand for those that a fragment did not show, and a saved
 * flow does not say which. They are taken as real, unless only the other reading gives its action.
 */
static bool was_portless(const struct cuckooflow *engine, const struct flow *flow,
                         const struct cuckooflow_action *action)
{
	struct packet packet = flow_first_packet(flow, engine->config.key_options);
	struct policy policy = engine->first_policy->misses;

	policy.fallback.action = engine->config.default_action;
	if (packet.key.sport != 0 || packet.key.dport != 0 ||
	    action_equal(action,
	                 &policy_rule(&policy, policy_match_packet(&policy, &packet))->action))
		return false;
	packet.unmatched_fragment = packet.lacks_tcp_flags = true;
	return action_equal(action,
	                    &policy_rule(&policy, policy_match_packet(&policy, &packet))->action);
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
	struct flow_key key;
	struct flow_ref ref;
	int error;

	if (!IS_SIZED(saved))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!engine->first_policy)
		return fail(message, -EINVAL, "the engine has started; restore flows before that");
	if (!flow_key_from_public(&key, &saved->key, engine->config.key_options) ||
	    !saved->action.kind || (unsigned)saved->origin > CUCKOOFLOW_LEARNED ||
	    !traffic_adds_up(saved, table->config.bidirectional))
		return fail(
			message, -EINVAL,
			"no such engine could have held this flow; give it as a walk described it");
	/* The start gives all other flows new actions, from files that have been checked. */
	error = read_settings(&saved->action, saved->label,
	                      saved->origin == CUCKOOFLOW_FROM_COMMAND ? engine->config.given.ports
	                                                               : CUCKOOFLOW_ALL_PORTS,
	                      &settings, message);
	if (error)
		return error;
	forget(engine, flow_table_find(table, &key));
	if (saved->origin == CUCKOOFLOW_LEARNED && flow_table_is_full(table))
		return conclude(message, -ENOSPC);
	error = flow_table_set(table, &key, &settings, &ref);
	if (!error) {
		if (!counters_restore(&table->counters, ref, saved) ||
		    !ageing_set_ttl(&engine->ageing, ref, saved->ttl))
			error = -ENOMEM;
		ref.flow->portless = was_portless(engine, ref.flow, &saved->action);
	}
	flow_table_maintain(table);
	return conclude(message, error);
}
