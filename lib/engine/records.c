/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/records.h"

/* All but the counts. */
static void describe_settings(struct cuckooflow *engine, const struct flow *flow)
{
	const struct decisions *decisions = &engine->table.decisions;
	struct cuckooflow_flow *out = &engine->flow;
	uint32_t decision = flow_table_decision(&engine->table, flow, 0);
	const struct generation *generation = engine_generation(engine, 0);
	struct flow_key key = flow_key_shown(flow, engine->config.key_options);
	const struct ban *ban = NULL;

	/* A flow that a changeover removes ends with the decision that it had before. If that is
	 * learned, the changeover was no reload, and has kept the policy. */
	if (decision == DECISION_ABSENT)
		decision = flow_table_decision(&engine->table, flow, 1);
	if (decision & DECISION_LEARNED && !ban_set_is_empty(&engine->bans))
		ban = ban_set_covering(&engine->bans, &key);
	decision = ban ? generation_decision(generation, POLICY_BANS) : decision;
	out->size = sizeof(*out);
	flow_key_to_public(&out->key, &key);
	out->origin = flow->origin;
	out->action = generation_action(generation, decisions, decision);
	out->label = decision & DECISION_LEARNED ? generation_rule(generation, decision)->label
	                                         : decision_label(decisions, decision);
	out->label = ban && ban->label ? ban->label : out->label;
	out->decider = decision_answer(decision);
	out->ttl = ageing_ttl_left(&engine->ageing, flow);
}

const struct cuckooflow_flow *describe_flow(struct cuckooflow *engine, struct flow_ref ref)
{
	counters_read(&engine->table.counters, ref, &engine->flow);
	if (engine->finished && engine->config.given.on_record)
		engine->flow.record = (struct cuckooflow_traffic){0};
	describe_settings(engine, ref.flow);
	return &engine->flow;
}

void records_end_flow(void *context, struct flow_ref ref, enum cuckooflow_reason reason)
{
	struct cuckooflow *engine = context;
	const struct cuckooflow_config *config = &engine->config.given;
	const struct cuckooflow_flow *flow = describe_flow(engine, ref);

	if (config->on_record && !traffic_is_empty(&flow->record))
		config->on_record(config->context, flow, reason);
	if (config->on_end && reason != CUCKOOFLOW_REASON_EXIT && !traffic_is_empty(&flow->total))
		config->on_end(config->context, flow);
}

bool records_end_interim(void *context, struct flow_ref ref)
{
	struct cuckooflow *engine = context;
	const struct cuckooflow_config *config = &engine->config.given;

	if (!counters_take_record(&engine->table.counters, ref, &engine->flow))
		return false;
	if (!traffic_is_empty(&engine->flow.record)) {
		describe_settings(engine, ref.flow);
		config->on_record(config->context, &engine->flow, CUCKOOFLOW_REASON_ACTIVE);
	}
	return true;
}
