/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Another engine's flows, taken in before the start or while this one runs. A run of learned flows
 * shares one task for each worker, and a run of configured ones shares a grace period.
 */
#include <errno.h>

#include "engine/control.h"
#include "engine/stages.h"

#define RUN_MAX 256U

/* `settings` borrows from the flow. Fails with -EINVAL. */
static int check_saved(const struct cuckooflow *engine, const struct cuckooflow_flow *saved,
                       struct flow_key *key, struct flow_settings *settings, char **message)
{
	bool keeps_action;

	if (!IS_SIZED(saved))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!flow_key_from_public(key, &saved->key, engine->config.key_options) ||
	    !saved->action.kind || (unsigned)saved->origin > CUCKOOFLOW_LEARNED ||
	    !traffic_adds_up(saved, engine->config.given.bidirectional))
		return fail(
			message, -EINVAL,
			"no such engine could have held this flow; give it as a walk described it");
	/* The start gives flows from files new actions, which have been checked. */
	keeps_action = saved->origin == CUCKOOFLOW_FROM_COMMAND ||
	               (saved->origin == CUCKOOFLOW_FROM_FILE && !engine->first_policy);
	settings->origin = saved->origin;
	return flows_read_settings(&saved->action, saved->label,
	                           keeps_action ? engine->config.given.ports : CUCKOOFLOW_ALL_PORTS,
	                           settings, message);
}

static bool gives_action(const struct policy *policy, const struct flow_key *key,
                         struct packet_facts facts, const struct cuckooflow_action *action)
{
	return action_equal(action,
	                    &policy_rule(policy, policy_match_key(policy, key, facts))->action);
}

/*
 * Ports of 0 may be a packet's own, or stand for those that a fragment did not show, and a saved
 * flow does not say which. They are taken as real, unless only the other reading gives its action.
 */
static struct packet_facts first_packet_of(struct cuckooflow *engine, const struct flow_key *key,
                                           const struct cuckooflow_flow *saved)
{
	const struct cuckooflow_connection *connection = &saved->connection;
	const uint64_t mean_length =
		saved->total.bytes / RTE_MAX(saved->total.packets, (uint64_t)1);
	const struct packet_facts plain = {connection->first_length ? connection->first_length
	                                                            : mean_length,
	                                   connection->first_port, connection->first_tcp_flags,
	                                   .is_fragment = connection->first_was_fragment};
	const struct packet_facts portless = {plain.bytes, plain.in_port, plain.tcp_flags,
	                                      true,        true,          true};
	struct policy policy = engine->first_policy ? engine->first_policy->misses
	                                            : engine_generation(engine, 0)->policy;

	policy.fallback.action = engine->config.default_action;
	if (key->sport != 0 || key->dport != 0 || gives_action(&policy, key, plain, &saved->action))
		return plain;
	return gives_action(&policy, key, portless, &saved->action) ? portless : plain;
}

static struct shard_arrival arrival_of(struct cuckooflow *engine, const struct flow_key *key,
                                       struct cuckooflow_update *update)
{
	const struct generation *generation = engine_generation(engine, 0);
	struct shard_arrival arrival = {
		update, engine->config.given.bidirectional && !flow_key_is_canonical(key),
		first_packet_of(engine, key, update->flow),
		generation_decision(generation, policy_default(&generation->policy))};

	/* A source's limit holds from the moment of a takeover. */
	if (!update->has_ended && engine->config.given.stateful && limits_apply(generation)) {
		arrival.decision = generation_judge(generation, key, arrival.first_packet);
		arrival.source_place =
			limits_hold(&engine->sources, generation_rule(generation, arrival.decision),
		                    key, update->flow->connection.state, engine->ageing.now);
	}
	return arrival;
}

static void merge_learned(struct cuckooflow *engine, struct cuckooflow_update updates[],
                          unsigned count)
{
	struct shards *shards = &engine->shards;
	struct shard_arrival arrivals[RUN_MAX];
	struct flow_key keys[RUN_MAX];
	uint64_t scopes[RUN_MAX];
	unsigned taken = 0;

	for (struct cuckooflow_update *update = updates; update < updates + count; update++) {
		struct flow_key key;

		update->error = shards->count > 0 ? check_saved(engine, update->flow, &key,
		                                                &(struct flow_settings){0}, NULL)
		                                  : -EINVAL;
		if (update->error || flow_table_find(&engine->table, &key))
			continue;
		keys[taken] = engine_stored_key(engine, &key);
		scopes[taken] = flows_scope_of(engine, update->flow);
		arrivals[taken++] = arrival_of(engine, &key, update);
	}
	if (taken == 0)
		return;
	shards_merge(shards, keys, scopes, arrivals, taken, engine->ageing.now,
	             engine->first_policy != NULL);
	for (unsigned i = 0; i < taken; i++)
		source_release(&engine->sources, arrivals[i].source_place);
	records_take(engine, UINT32_MAX); /* of flows that gave way */
	records_give_found(engine, taken);
}

/* Returns whether the flow is new, so that learned ones may still have its key. */
static bool set_configured(struct cuckooflow *engine, struct cuckooflow_update *update,
                           struct flow_key *key)
{
	const struct cuckooflow_flow *saved = update->flow;
	struct flow_settings settings;
	struct flow *flow;
	bool is_new;

	update->error = check_saved(engine, saved, key, &settings, NULL);
	if (update->error)
		return false;
	flow = flow_table_find(&engine->table, key);
	is_new = !flow;
	if (update->has_ended) {
		if (flow)
			flow_table_remove(&engine->table, flow, CUCKOOFLOW_REASON_DELETED);
		return false;
	}
	update->error = flow_table_set(&engine->table, key, &settings, &flow);
	if (update->error)
		return false;
	if (is_new)
		flow_inherit(flow, saved, flow->reversed);
	if ((is_new && !counters_inherit(&engine->table.counters, flow, saved)) ||
	    !ageing_set_ttl(&engine->ageing, flow, saved->ttl))
		update->error = -ENOMEM;
	return is_new;
}

static void merge_configured(struct cuckooflow *engine, struct cuckooflow_update updates[],
                             unsigned count)
{
	struct flow_key keys[RUN_MAX];
	unsigned added = 0;

	for (unsigned i = 0; i < count; i++) {
		struct flow_key key;

		if (set_configured(engine, &updates[i], &key))
			keys[added++] = engine_stored_key(engine, &key);
	}
	if (added > 0 && engine->config.given.stateful) /* as in cuckooflow_add() */
		engine_begin_epoch(engine);
	flow_table_synchronize(&engine->table);
	if (added > 0)
		shards_fetch(&engine->shards, keys, NULL, added, true);
	records_give_found(engine, added);
	flow_table_maintain(&engine->table);
	flows_shed(engine);
}

static bool is_learned(const struct cuckooflow_update *update)
{
	return IS_SIZED(update->flow) && update->flow->origin == CUCKOOFLOW_LEARNED;
}

void cuckooflow_merge(struct cuckooflow *engine, struct cuckooflow_update updates[], size_t count)
{
	engine_read_clock(engine);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < RTE_MIN(count, first + RUN_MAX) &&
		       is_learned(&updates[end]) == is_learned(&updates[first]))
			end++;
		if (is_learned(&updates[first]))
			merge_learned(engine, updates + first, end - first);
		else
			merge_configured(engine, updates + first, end - first);
	}
}

/* A flow that ended and began again during a walk was seen twice. The earlier leaves no record. */
static void forget(struct cuckooflow *engine, const struct flow_key *key,
                   const struct cuckooflow_flow *saved)
{
	const struct flow_key stored = engine_stored_key(engine, key);
	const uint64_t scope = flows_scope_of(engine, saved);
	struct flow *flow = flow_table_find(&engine->table, key);

	shards_fetch(&engine->shards, &stored, saved->origin == CUCKOOFLOW_LEARNED ? &scope : NULL,
	             1, true);
	if (!flow)
		return;
	engine->table.config.on_end = NULL;
	flow_table_remove(&engine->table, flow, CUCKOOFLOW_REASON_DELETED);
	flow_table_synchronize(&engine->table);
	engine->table.config.on_end = records_end_flow;
	shards_leave_room(&engine->shards, flow_table_count(&engine->table));
}

int cuckooflow_restore(struct cuckooflow *engine, const struct cuckooflow_flow *saved,
                       char **message)
{
	struct cuckooflow_update update = {saved};
	struct flow_key key = {0};
	const int error = check_saved(engine, saved, &key, &(struct flow_settings){0}, message);

	if (error)
		return error;
	if (engine->first_policy) {
		forget(engine, &key, saved);
		if (is_learned(&update) && !engine_make_shards(engine))
			return conclude(message, -ENOMEM);
	}
	cuckooflow_merge(engine, &update, 1);
	if (update.error == -EINVAL)
		return fail(message, -EINVAL,
		            "this engine learns no flows; restore them before the start");
	return conclude(message, update.error);
}
