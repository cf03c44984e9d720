/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls that change single flows, or ask about them. */
#include "engine/flows.h"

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

void flows_inherit(struct cuckooflow *engine, const struct learned_copy *learned,
                   struct flow_settings *settings)
{
	const struct rule *rule = generation_rule(engine_generation(engine, 0),
	                                          learned_copy_decision(engine, learned));

	settings->action = settings->action ? settings->action : &rule->action;
	settings->label = settings->label ? settings->label : rule->label;
}

bool flows_adopt(struct cuckooflow *engine, struct flow_ref ref, const struct learned_copy *learned)
{
	struct flow_key key;
	bool good;

	flow_key_from_public(&key, &learned->flow.key, engine->config.key_options);
	ref.flow->reversed = engine->config.given.bidirectional && !flow_key_is_canonical(&key);
	good = counters_add(&engine->table.counters, ref, &learned->flow, ref.flow->reversed);
	ageing_watch(&engine->ageing, ref);
	return good;
}

bool flows_shed(struct cuckooflow *engine)
{
	struct shards *shards = &engine->shards;
	const unsigned count =
		shards_shed(shards, shards_leave_room(shards, flow_table_count(&engine->table)));

	records_take(engine, count > 0 ? UINT32_MAX : 0);
	for (unsigned i = 0; i < count; i++)
		records_give(engine, describe_learned(engine, &shards->copies[i]),
		             CUCKOOFLOW_REASON_DELETED);
	return count > 0;
}

void flows_end_learned(struct cuckooflow *engine, const struct flow_key keys[],
                       const uint64_t scopes[], unsigned count)
{
	struct shards *shards = &engine->shards;

	shards_fetch(shards, keys, scopes, count, true);
	records_take(engine, UINT32_MAX);
	for (unsigned i = 0; i < count; i++) {
		if (shards->found[i])
			records_give(engine, describe_learned(engine, &shards->copies[i]),
			             CUCKOOFLOW_REASON_DELETED);
	}
}

uint64_t flows_scope_of(const struct cuckooflow *engine, const struct cuckooflow_flow *flow)
{
	const struct cuckooflow_config *config = &engine->config.given;

	if (!config->stateful)
		return 0;
	return (config->floating_states ? 0 : flow->connection.scope) |
	       (proto_is_icmp(flow->key.proto) ? (uint64_t)flow->connection.icmp << 32 : 0);
}

/* What was fetched, or NULL. The records that it has given come before anything that follows. */
static struct learned_copy *fetched(struct cuckooflow *engine, bool is_removed)
{
	if (!engine->shards.found[0])
		return NULL;
	records_take(engine, is_removed ? UINT32_MAX : 0);
	return engine->shards.copies;
}

static struct learned_copy *fetch_learned(struct cuckooflow *engine, const struct flow_key *key,
                                          const uint64_t *scope, bool removes)
{
	const struct flow_key stored = engine_stored_key(engine, key);

	shards_fetch(&engine->shards, &stored, scope, 1, removes);
	return fetched(engine, removes);
}

static struct learned_copy *search_learned(struct cuckooflow *engine, const struct flow_key *key,
                                           bool removes)
{
	const struct flow_key stored = engine_stored_key(engine, key);

	shards_search(&engine->shards, &stored, removes);
	return fetched(engine, removes);
}

int cuckooflow_add(struct cuckooflow *engine, const struct cuckooflow_key *given_key,
                   const struct cuckooflow_settings *given, char **message)
{
	struct flow_settings settings = {.origin = CUCKOOFLOW_FROM_COMMAND};
	const struct learned_copy *learned;
	struct flow_key key;
	struct flow_ref ref;
	bool may_be_learned;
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
	may_be_learned = !ref.flow || ref.flow->is_new;
	learned = ref.flow ? NULL : fetch_learned(engine, &key, NULL, false);
	if (learned)
		flows_inherit(engine, learned, &settings);
	if (!settings.action && !ref.flow)
		settings.action = &engine->config.flow_action;
	engine_read_clock(engine);
	memory_open_reserve(true);
	error = flow_table_set(&engine->table, &key, &settings, &ref);
	if (engine->config.given.stateful) /* more than one learned flow may have its key */
		engine_begin_epoch(engine);
	flow_table_synchronize(&engine->table);
	if (!error) {
		learned = may_be_learned ? fetch_learned(engine, &key, NULL, true) : NULL;
		if (learned && !flows_adopt(engine, ref, learned))
			error = -ENOMEM;
		if (given->has_ttl && !ageing_set_ttl(&engine->ageing, ref, given->ttl))
			error = -ENOMEM;
		ageing_watch(&engine->ageing, ref);
	}
	memory_open_reserve(false);
	flows_shed(engine);
	return conclude(message, error);
}

/* These two return whether there was any. A configured flow ends at the next grace period. */

static bool delete_configured(struct cuckooflow *engine, const struct flow_key *key)
{
	const struct flow_ref ref = flow_table_find(&engine->table, key);

	if (ref.flow)
		flow_table_remove(&engine->table, ref, CUCKOOFLOW_REASON_DELETED);
	return ref.flow != NULL;
}

/* In every scope. It stops if packets have the same one learned again meanwhile. */
static bool delete_learned(struct cuckooflow *engine, const struct flow_key *key)
{
	struct learned_copy *learned;
	unsigned count = 0;
	uint64_t last = 0;

	while ((count == 0 || (engine->config.given.stateful && count < SHARDS_COPIES_MAX)) &&
	       (learned = search_learned(engine, key, true))) {
		const uint64_t scope = flows_scope_of(engine, &learned->flow);

		records_give(engine, describe_learned(engine, learned), CUCKOOFLOW_REASON_DELETED);
		if (count++ > 0 && scope == last)
			break;
		last = scope;
	}
	return count > 0;
}

static void after_deleting(struct cuckooflow *engine)
{
	flow_table_synchronize(&engine->table);
	shards_leave_room(&engine->shards, flow_table_count(&engine->table));
}

int cuckooflow_delete(struct cuckooflow *engine, const struct cuckooflow_key *given, char **message)
{
	struct flow_key key;

	if (!flow_key_from_public(&key, given, engine->config.key_options) ||
	    delete_learned(engine, &key) + delete_configured(engine, &key) == 0)
		return conclude(message, -ENOENT);
	after_deleting(engine);
	return conclude(message, 0);
}

const struct cuckooflow_flow *cuckooflow_get(struct cuckooflow *engine,
                                             const struct cuckooflow_key *given)
{
	struct learned_copy *learned;
	struct flow_key key;
	struct flow_ref ref;

	if (!flow_key_from_public(&key, given, engine->config.key_options))
		return NULL;
	engine_read_clock(engine);
	ref = flow_table_find(&engine->table, &key);
	if (ref.flow)
		return describe_configured(engine, ref);
	learned = search_learned(engine, &key, false);
	return learned ? describe_learned(engine, learned) : NULL;
}

/* The selected flows are taken out afterwards, with whatever they have counted meanwhile. */
static void walk_learned(struct cuckooflow *engine, struct cuckooflow_walk *walk, size_t *steps)
{
	struct shards *shards = &engine->shards;
	const unsigned count = shards_scan(shards, walk, steps);
	struct flow_key keys[SHARDS_COPIES_MAX];
	uint64_t scopes[SHARDS_COPIES_MAX];
	unsigned selected = 0;

	/* A flow that had the same key before must be seen to end first, and these only afterwards.
	 */
	records_take(engine, shards->records_before);
	for (struct learned_copy *copy = shards->copies; copy < shards->copies + count; copy++) {
		struct flow_key key;

		if (copy->flow.total.bytes + copy->flow.total.rev_bytes < walk->min_bytes)
			continue;
		flow_key_from_public(&key, &copy->flow.key, engine->config.key_options);
		if (engine->changeover.change && flow_table_find(&engine->table, &key).flow)
			continue;
		if (!walk->select) {
			walk->visit(walk->context, describe_learned(engine, copy));
		} else if (walk->select(walk->context, describe_learned(engine, copy))) {
			scopes[selected] = flows_scope_of(engine, &copy->flow);
			keys[selected++] = engine_stored_key(engine, &key);
		}
	}
	if (selected > 0)
		flows_end_learned(engine, keys, scopes, selected);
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

/* Learned flows come first, so that one which becomes configured meanwhile is not missed. */
bool cuckooflow_walk(struct cuckooflow *engine, struct cuckooflow_walk *walk, size_t count)
{
	const uint64_t start = shards_end(&engine->shards);
	struct flow_table *table = &engine->table;
	struct flow_ref refs[CUCKOO_BURST_MAX];
	struct prefix outranked = {0};
	int found = 0;

	if (walk->outranking &&
	    !(prefix_from_public(&outranked, walk->outranking) &&
	      outranking_may_touch(&table->outranking, table->entries, &outranked)))
		return false;
	engine_read_clock(engine);
	if (walk->only_changed && engine->config.given.on_end)
		relaxed_store(&engine->shards.commons.least_bytes, 0);
	while (!walk->outranking && !walk->only_configured && count > 0 && walk->cursor < start)
		walk_learned(engine, walk, &count);
	if (walk->only_changed || walk->active_since)
		return !walk->outranking && !walk->only_configured && walk->cursor < start;
	for (size_t part; count > 0 && found >= 0; count -= part) {
		uint64_t cursor = RTE_MAX(walk->cursor, start) - start;

		part = RTE_MIN(count, CUCKOO_BURST_MAX);
		found = flow_table_next(table, &cursor, part, refs);
		walk->cursor = start + cursor;
		for (int i = 0; i < found; i++) {
			if (!is_wanted(table, walk, &outranked, refs[i].flow))
				continue;
			if (!walk->select)
				walk->visit(walk->context, describe_configured(engine, refs[i]));
			else if (walk->select(walk->context, describe_configured(engine, refs[i])))
				flow_table_remove(table, refs[i], CUCKOOFLOW_REASON_DELETED);
		}
	}
	if (walk->select)
		after_deleting(engine);
	return found >= 0;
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

/* Its epoch is that before the start, so the policy in force judges it. */
void flows_revive(struct cuckooflow *engine, const struct flow_key *key,
                  const struct cuckooflow_flow *saved, struct learned_flow *fresh)
{
	const struct flow_key stored = engine_stored_key(engine, key);
	const bool reversed = memcmp(&stored, key, sizeof(stored)) != 0;

	learned_init(fresh, key->family, reversed, first_packet_of(engine, key, saved));
	fresh->decision =
		generation_decision(engine_generation(engine, 0),
	                            policy_default(&engine_generation(engine, 0)->policy));
	fresh->ingress[reversed] = saved->ingress;
	fresh->ingress[!reversed] = saved->rev_ingress;
	fresh->state = connection_turned(saved->connection.state, reversed);
	/* The engine that saved it may not have followed handshakes. */
	if (!(fresh->state & CUCKOOFLOW_ANSWERED) && saved->total.rev_packets > 0)
		fresh->state |= CUCKOOFLOW_ANSWERED |
		                (saved->total.packets > 1 ? CUCKOOFLOW_ESTABLISHED : 0);
	fresh->scope = (uint32_t)flows_scope_of(engine, saved);
	fresh->tracker.icmp = flows_scope_of(engine, saved) >> 32;
	tracker_resume(&fresh->tracker, fresh->state);
}

static int restore_learned(struct cuckooflow *engine, const struct flow_key *key,
                           const struct cuckooflow_flow *saved)
{
	const struct flow_key stored = engine_stored_key(engine, key);
	struct learned_flow fresh;

	flows_revive(engine, key, saved, &fresh);
	return engine_make_shards(engine)
	               ? shards_restore(&engine->shards, &stored, flows_scope_of(engine, saved),
	                                &fresh, saved)
	               : -ENOMEM;
}

static int restore_configured(struct cuckooflow *engine, const struct flow_key *key,
                              const struct flow_settings *settings,
                              const struct cuckooflow_flow *saved)
{
	struct flow_ref ref;
	int error = flow_table_set(&engine->table, key, settings, &ref);

	if (!error && !(counters_add(&engine->table.counters, ref, saved, ref.flow->reversed) &&
	                ageing_set_ttl(&engine->ageing, ref, saved->ttl)))
		error = -ENOMEM;
	flow_table_maintain(&engine->table);
	flows_shed(engine);
	return error;
}

int flows_check_saved(const struct cuckooflow *engine, const struct cuckooflow_flow *saved,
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
	return read_settings(&saved->action, saved->label,
	                     keeps_action ? engine->config.given.ports : CUCKOOFLOW_ALL_PORTS,
	                     settings, message);
}

int cuckooflow_restore(struct cuckooflow *engine, const struct cuckooflow_flow *saved,
                       char **message)
{
	struct flow_settings settings = {0};
	struct flow_key key = {0};
	const int error = flows_check_saved(engine, saved, &key, &settings, message);

	if (error)
		return error;
	if (!engine->first_policy) {
		struct cuckooflow_update update = {saved};

		cuckooflow_merge(engine, &update, 1);
		return update.error == -EINVAL
		               ? fail(message, -EINVAL,
		                      "this engine learns no flows; restore them before the start")
		               : conclude(message, update.error);
	}
	/* A flow that ended and began again during a walk was seen twice, and the later counts. */
	engine->table.config.on_end = NULL;
	if (saved->origin == CUCKOOFLOW_LEARNED)
		fetch_learned(engine, &key, &(uint64_t){flows_scope_of(engine, saved)}, true);
	else
		fetch_learned(engine, &key, NULL, true);
	if (delete_configured(engine, &key))
		after_deleting(engine);
	engine->table.config.on_end = records_end_flow;
	return conclude(message, saved->origin == CUCKOOFLOW_LEARNED
	                                 ? restore_learned(engine, &key, saved)
	                                 : restore_configured(engine, &key, &settings, saved));
}
