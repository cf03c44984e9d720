/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows as the engine's caller sees them, and the records that it gets. */
#include "engine/control.h"

static const struct cuckooflow_flow *complete(const struct cuckooflow *engine,
                                              struct cuckooflow_flow *flow)
{
	flow->size = sizeof(*flow);
	if (engine->finished && engine->config.given.on_record)
		flow->record = (struct cuckooflow_traffic){0};
	return flow;
}

/* For a flow whose counts have been read. */
static const struct cuckooflow_flow *describe_settings(struct cuckooflow *engine,
                                                       const struct flow *flow)
{
	const struct decisions *decisions = &engine->table.decisions;
	uint32_t decision = flow_table_decision(&engine->table, flow, 0);
	struct cuckooflow_flow *out = &engine->flow;
	struct flow_key key;

	/* A flow that a changeover removes ends with the decision that it had before. */
	if (decision == DECISION_ABSENT)
		decision = flow_table_decision(&engine->table, flow, 1);
	flow_key_load(&key, flow_stored_key(flow), flow->family, engine->config.key_options);
	key = flow->reversed ? flow_key_reversed(&key) : key;
	flow_key_to_public(&out->key, &key);
	out->origin = flow->origin;
	out->action = decision_action(decisions, decision);
	out->label = decision_label(decisions, decision);
	out->decider = POLICY_FLOWS;
	out->ttl = ageing_ttl_left(&engine->ageing,
	                           extension_read(&engine->table.counters, flow)->expires_at);
	return complete(engine, out);
}

const struct cuckooflow_flow *describe_configured(struct cuckooflow *engine, struct flow *flow)
{
	counters_read(&engine->table.counters, flow, &engine->flow);
	return describe_settings(engine, flow);
}

static struct flow_key key_of(const struct cuckooflow *engine, const struct learned_copy *copy)
{
	struct flow_key key;

	flow_key_from_public(&key, &copy->flow.key, engine->config.key_options);
	return key;
}

uint32_t learned_copy_decision(struct cuckooflow *engine, const struct learned_copy *copy)
{
	const struct generation *generation = engine_generation(engine, 0);
	struct flow_key key;

	if (!generation_outdates(generation, copy->epoch))
		return copy->decision;
	key = key_of(engine, copy);
	return generation_judge(generation, &key, copy->first_packet);
}

const struct cuckooflow_flow *describe_learned(struct cuckooflow *engine, struct learned_copy *copy)
{
	const struct ban *ban = NULL;
	const struct rule *rule;
	uint32_t decision;

	if (!ban_set_is_empty(&engine->bans)) {
		const struct flow_key key = key_of(engine, copy);

		ban = ban_set_covering(&engine->bans, &key);
	}
	decision = ban ? DECISION_BANNED : learned_copy_decision(engine, copy);
	rule = generation_rule(engine_generation(engine, 0), decision);
	copy->flow.action = rule->action;
	copy->flow.label = ban && ban->label ? ban->label : rule->label;
	copy->flow.decider = decision_number(decision);
	return complete(engine, &copy->flow);
}

void records_give(struct cuckooflow *engine, const struct cuckooflow_flow *flow,
                  enum cuckooflow_reason reason)
{
	const struct cuckooflow_config *config = &engine->config.given;

	if (config->on_record && !traffic_is_empty(&flow->record))
		config->on_record(config->context, flow, reason);
	if (config->on_end && reason != CUCKOOFLOW_REASON_EXIT &&
	    reason != CUCKOOFLOW_REASON_ACTIVE && !traffic_is_empty(&flow->total)) {
		const uint64_t least = config->on_end(config->context, flow);

		if (least != relaxed_load(&engine->shards.commons.least_bytes))
			relaxed_store(&engine->shards.commons.least_bytes, least);
	}
}

bool records_take(struct cuckooflow *engine, uint32_t count)
{
	bool more = false;

	for (unsigned i = 0; i < engine->shards.count; i++) {
		struct shard *shard = &engine->shards.each[i].shard;
		const uint32_t first = relaxed_load(&shard->records_taken);
		const uint32_t waiting =
			atomic_load_explicit(&shard->records_made, memory_order_acquire) - first;
		const uint32_t end = first + RTE_MIN(waiting, count);

		for (uint32_t at = first; at != end; at++) {
			struct learned_copy *copy = &shard->records[at & shard->record_mask];

			records_give(engine, describe_learned(engine, copy), copy->reason);
		}
		if (waiting > 0)
			atomic_store_explicit(&shard->records_taken, end, memory_order_release);
		more |= waiting > count;
	}
	return more;
}

/* The records that they gave before come first. */
unsigned records_give_found(struct cuckooflow *engine, unsigned count)
{
	struct shards *shards = &engine->shards;
	unsigned given = 0;

	for (unsigned i = 0; i < count; i++) {
		if (!shards->found[i])
			continue;
		if (given++ == 0)
			records_take(engine, UINT32_MAX);
		records_give(engine, describe_learned(engine, &shards->copies[i]),
		             shards->copies[i].reason);
	}
	return given;
}

void records_end_flow(void *context, struct flow *flow, enum cuckooflow_reason reason)
{
	struct cuckooflow *engine = context;
	const struct cuckooflow_config *config = &engine->config.given;
	const struct cuckooflow_flow *described = describe_configured(engine, flow);

	records_give(engine, described, reason);
	if (config->on_remove)
		config->on_remove(config->context, described);
}

bool records_end_interim(void *context, struct flow *flow)
{
	struct cuckooflow *engine = context;

	if (!counters_take_record(&engine->table.counters, flow, &engine->flow))
		return false;
	records_give(engine, describe_settings(engine, flow), CUCKOOFLOW_REASON_ACTIVE);
	return true;
}
