/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls that change single flows, or ask about them. */
#include <errno.h>

#include "engine/control.h"

int flows_read_settings(const struct cuckooflow_action *given, const char *label, uint32_t ports,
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

void flows_keep_settings(struct cuckooflow *engine, const struct learned_copy *learned,
                         struct flow_settings *settings)
{
	const struct rule *rule = generation_rule(engine_generation(engine, 0),
	                                          learned_copy_decision(engine, learned));

	settings->action = settings->action ? settings->action : &rule->action;
	settings->label = settings->label ? settings->label : rule->label;
}

int flows_adopt(struct cuckooflow *engine, const struct flow_key keys[], struct flow *const heirs[],
                unsigned count)
{
	struct shards *shards = &engine->shards;
	bool good = true;
	int adopted = 0;

	shards_bequeath(shards, keys, heirs, count);
	for (unsigned i = 0; i < count; i++) {
		const struct cuckooflow_flow *learned = &shards->copies[i].flow;
		struct flow_key key;

		if (!shards->found[i])
			continue;
		flow_key_from_public(&key, &learned->key, engine->config.key_options);
		heirs[i]->reversed =
			engine->config.given.bidirectional && !flow_key_is_canonical(&key);
		good &= counters_inherit(&engine->table.counters, heirs[i], learned);
		ageing_watch(&engine->ageing, heirs[i]);
		adopted++;
	}
	records_take(engine, adopted > 0 ? UINT32_MAX : 0);
	return good ? adopted : -ENOMEM;
}

bool flows_shed(struct cuckooflow *engine)
{
	const size_t excess = shards_leave_room(&engine->shards, flow_table_count(&engine->table));

	return records_give_found(engine, shards_shed(&engine->shards, excess)) > 0;
}

uint64_t flows_scope_of(const struct cuckooflow *engine, const struct cuckooflow_flow *flow)
{
	const struct cuckooflow_config *config = &engine->config.given;

	if (!config->stateful)
		return 0;
	return (config->floating_states ? 0 : flow->connection.scope) |
	       (proto_is_icmp(flow->key.proto) ? (uint64_t)flow->connection.icmp << 32 : 0);
}

int cuckooflow_add(struct cuckooflow *engine, const struct cuckooflow_key *given_key,
                   const struct cuckooflow_settings *given, char **message)
{
	struct flow_settings settings = {.origin = CUCKOOFLOW_FROM_COMMAND};
	struct flow_key stored;
	struct flow_key key;
	struct flow *flow;
	bool may_be_learned;
	int error;

	if (!IS_SIZED(given))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!flow_key_from_public(&key, given_key, engine->config.key_options))
		return fail(message, -EINVAL, KEY_PROBLEM);
	error = flows_read_settings(&given->action, given->label, engine->config.given.ports,
	                            &settings, message);
	if (error)
		return error;
	stored = engine_stored_key(engine, &key);
	flow = flow_table_find(&engine->table, &key);
	may_be_learned = !flow || flow->is_new;
	if (!flow) {
		shards_fetch(&engine->shards, &stored, NULL, 1, false);
		if (engine->shards.found[0])
			flows_keep_settings(engine, engine->shards.copies, &settings);
	}
	if (!settings.action && !flow)
		settings.action = &engine->config.flow_action;
	engine_read_clock(engine);
	memory_open_reserve(true);
	error = flow_table_set(&engine->table, &key, &settings, &flow);
	if (engine->config.given.stateful) /* more than one learned flow may have its key */
		engine_begin_epoch(engine);
	flow_table_synchronize(&engine->table);
	if (!error) {
		if (may_be_learned && flows_adopt(engine, &stored, &flow, 1) < 0)
			error = -ENOMEM;
		if (given->has_ttl && !ageing_set_ttl(&engine->ageing, flow, given->ttl))
			error = -ENOMEM;
		ageing_watch(&engine->ageing, flow);
	}
	memory_open_reserve(false);
	flows_shed(engine);
	return conclude(message, error);
}

/* In every scope. It stops if packets have the same one learned again meanwhile. */
static bool delete_learned(struct cuckooflow *engine, const struct flow_key *key)
{
	const struct flow_key stored = engine_stored_key(engine, key);
	const unsigned most = engine->config.given.stateful ? SHARDS_COPIES_MAX : 1;
	unsigned count = 0;
	uint64_t last = 0;

	while (count < most && shards_search(&engine->shards, &stored, true)) {
		const uint64_t scope = flows_scope_of(engine, &engine->shards.copies->flow);

		records_give_found(engine, 1);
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
	struct flow *flow;

	if (!flow_key_from_public(&key, given, engine->config.key_options))
		return conclude(message, -ENOENT);
	flow = flow_table_find(&engine->table, &key);
	if (!delete_learned(engine, &key) && !flow)
		return conclude(message, -ENOENT);
	if (flow)
		flow_table_remove(&engine->table, flow, CUCKOOFLOW_REASON_DELETED);
	after_deleting(engine);
	return conclude(message, 0);
}

const struct cuckooflow_flow *cuckooflow_get(struct cuckooflow *engine,
                                             const struct cuckooflow_key *given)
{
	struct flow_key key;
	struct flow *flow;

	if (!flow_key_from_public(&key, given, engine->config.key_options))
		return NULL;
	engine_read_clock(engine);
	flow = flow_table_find(&engine->table, &key);
	if (flow)
		return describe_configured(engine, flow);
	key = engine_stored_key(engine, &key);
	return shards_search(&engine->shards, &key, false)
	               ? describe_learned(engine, engine->shards.copies)
	               : NULL;
}

/* The selected flows are taken out afterwards, with whatever they have counted meanwhile. */
static void walk_learned(struct cuckooflow *engine, struct cuckooflow_walk *walk, size_t *steps)
{
	struct shards *shards = &engine->shards;
	const unsigned count = shards_scan(shards, walk, steps);
	struct flow_key keys[SHARDS_COPIES_MAX];
	uint64_t scopes[SHARDS_COPIES_MAX];
	unsigned selected = 0;

	/* A flow that had the same key before must be seen to end first, and these only later. */
	records_take(engine, shards->records_before);
	for (struct learned_copy *copy = shards->copies; copy < shards->copies + count; copy++) {
		struct flow_key key;

		if (copy->flow.total.bytes + copy->flow.total.rev_bytes < walk->min_bytes)
			continue;
		flow_key_from_public(&key, &copy->flow.key, engine->config.key_options);
		if (engine->changeover.change && flow_table_find(&engine->table, &key))
			continue;
		if (!walk->select) {
			walk->visit(walk->context, describe_learned(engine, copy));
		} else if (walk->select(walk->context, describe_learned(engine, copy))) {
			scopes[selected] = flows_scope_of(engine, &copy->flow);
			keys[selected++] = engine_stored_key(engine, &key);
		}
	}
	if (selected > 0)
		shards_fetch(shards, keys, scopes, selected, true);
	records_give_found(engine, selected);
}

struct configured_walk {
	struct cuckooflow *engine;
	const struct cuckooflow_walk *walk;
	struct prefix outranked;
};

static bool is_wanted(const struct configured_walk *self, struct flow *flow)
{
	struct flow_table *table = &self->engine->table;
	uint32_t decision = flow_table_decision(table, flow, 0);
	struct flow_key key;

	if (!self->walk->outranking)
		return decision != DECISION_ABSENT &&
		       counters_flow_bytes(&table->counters, flow) >= self->walk->min_bytes;
	flow_key_load(&key, flow_stored_key(flow), flow->family, self->engine->config.key_options);
	return decision_outranks_bans(decision) && prefix_touches(&self->outranked, &key);
}

static void visit_configured(void *context, struct flow *flow)
{
	const struct configured_walk *self = context;
	const struct cuckooflow_walk *walk = self->walk;

	if (!is_wanted(self, flow))
		return;
	if (!walk->select)
		walk->visit(walk->context, describe_configured(self->engine, flow));
	else if (walk->select(walk->context, describe_configured(self->engine, flow)))
		flow_table_remove(&self->engine->table, flow, CUCKOOFLOW_REASON_DELETED);
}

/* Learned flows come first, so that one which becomes configured meanwhile is not missed. */
bool cuckooflow_walk(struct cuckooflow *engine, struct cuckooflow_walk *walk, size_t count)
{
	const uint64_t start =
		walk->outranking || walk->only_configured ? 0 : shards_end(&engine->shards);
	struct configured_walk self = {engine, walk};
	struct flow_table *table = &engine->table;
	bool more;

	if (walk->outranking &&
	    !(prefix_from_public(&self.outranked, walk->outranking) &&
	      outranking_may_touch(&table->outranking, table->entries, &self.outranked)))
		return false;
	engine_read_clock(engine);
	if (walk->only_changed && engine->config.given.on_end)
		relaxed_store(&engine->shards.commons.least_bytes, 0);
	while (count > 0 && walk->cursor < start)
		walk_learned(engine, walk, &count);
	more = walk->cursor < start;
	if (!more && !walk->only_changed && !walk->active_since) {
		walk->cursor -= start;
		more = flow_table_walk(table, &walk->cursor, count, visit_configured, &self);
		walk->cursor += start;
	}
	if (walk->select)
		after_deleting(engine);
	return more;
}
