/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A source's name comes from its rule's conditions, and not from the rule's number or limits. So
 * its rate and count are found again after a reload, with nothing to carry over.
 */
#include "engine/stages.h"

static const struct rule *rule_at(const struct classification *work, unsigned place)
{
	return policy_rule(&work->generation->policy, work->deciders[place]);
}

static uint64_t name_at(const struct classification *work, unsigned place, const struct rule *rule)
{
	const struct flow_key key = burst_packet_key(&work->parsed, place);

	return source_name(&work->worker->engine->sources, rule->fingerprint, &key);
}

void limits_expect(const struct classification *work, uint64_t openers)
{
	CUCKOO_FOR_EACH_BIT(i, openers & ~work->banned) {
		const struct rule *rule = rule_at(work, i);

		if (rule_limits_sources(rule))
			source_prefetch(&work->worker->engine->sources, name_at(work, i, rule));
	}
}

/*
 * What is over one limit uses up no other. The rule's rate is asked first, so that a flood takes
 * no places, and charged last.
 */
bool limits_admit(struct classification *work, unsigned place, uint32_t spare, uint32_t *held)
{
	const struct source_table *sources = &work->worker->engine->sources;
	const struct rule *rule = rule_at(work, place);
	const struct cuckooflow_limits *limits = &rule->limits;
	budget_t *openings = &work->generation->states[work->deciders[place]].openings;
	const uint64_t now = work->now;
	bool good =
		!limits->max_conn_rate.count || budget_allows(openings, limits->max_conn_rate, now);

	*held = 0;
	if (good && rule_limits_sources(rule)) {
		const uint64_t name = name_at(work, place, rule);
		const uint32_t own =
			limits->max_src_conns
				? source_hold(sources, name, now, limits->max_src_conns + spare)
				: source_find(sources, name, now);

		*held = limits->max_src_conns ? own : 0;
		good = own &&
		       (!limits->max_src_conn_rate.count ||
		        budget_take(source_budget(sources, own), limits->max_src_conn_rate, now));
	}
	if (good &&
	    (!limits->max_conn_rate.count || budget_take(openings, limits->max_conn_rate, now)))
		return true;
	source_release(sources, *held);
	work->over_limit |= bit_at(place);
	classify_drop(work, bit_at(place));
	return false;
}

bool limits_readmit(struct classification *work, unsigned place, struct learned_flow *flow)
{
	const struct rule *rule = generation_rule(work->generation, flow->decision);

	if (!rule->limits.max_src_conns || flow->source_place)
		return true;
	flow->source_place = source_hold(&work->worker->engine->sources, name_at(work, place, rule),
	                                 work->now, rule->limits.max_src_conns);
	if (flow->source_place)
		return true;
	work->decisions[place] = flow->decision;
	work->over_limit |= bit_at(place);
	classify_drop(work, bit_at(place));
	return false;
}

uint32_t limits_hold(const struct source_table *sources, const struct rule *rule,
                     const struct flow_key *key, uint8_t state, uint64_t now)
{
	return rule->limits.max_src_conns && !connection_is_closed(state)
	               ? source_hold(sources, source_name(sources, rule->fingerprint, key), now,
	                             SOURCE_COUNT_MAX)
	               : 0;
}

void limits_count(struct shard *shard, const struct generation *generation,
                  struct learned_flow *flow, uint64_t now)
{
	const struct flow_key key = learned_key_shown(flow, shard->config.key_options);
	const uint32_t before = flow->source_place;

	flow->source_place =
		limits_hold(shard->config.sources, generation_rule(generation, flow->decision),
	                    &key, flow->state, now);
	/* Only now, so that no other worker finds the count too low. */
	source_release(shard->config.sources, before);
}

/* Their epochs stay as they are, so their next packets still ask the bans and the table. */
void limits_count_restored(struct cuckooflow *engine)
{
	const struct generation *generation = engine_generation(engine, 0);

	if (!engine->config.given.stateful || !limits_apply(generation))
		return;
	for (unsigned i = 0; i < engine->shards.count; i++) {
		struct shard *shard = &engine->shards.each[i].shard;
		uint64_t cursor = 0;
		struct learned_flow *flow;

		while ((flow = shard_next(shard, &cursor, &(size_t){SIZE_MAX}).flow)) {
			flow->decision = match_learned(shard, generation, flow);
			limits_count(shard, generation, flow, engine->ageing.now);
		}
	}
}
