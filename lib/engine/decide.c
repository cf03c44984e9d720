/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/decide.h"

static struct cuckooflow_action action_of(const struct classification *work, uint32_t decision)
{
	return generation_action(work->generation, &work->worker->engine->table.decisions,
	                         decision);
}

static void set_verdict(struct classification *work, unsigned place,
                        struct cuckooflow_action action, const struct flow_key *key)
{
	const struct cuckooflow_burst *burst = work->burst;
	uint64_t bit = (uint64_t)1 << place;

	if (action.kind == CUCKOOFLOW_ACTION_DROP) {
		classify_drop(work, bit);
	} else if (action.kind == CUCKOOFLOW_ACTION_BALANCE) {
		struct flow_key own = burst_key(&work->parsed, place);

		work->verdicts[place] = (uint8_t)balance_port(action.ports, key ? key : &own);
		work->forwarded |= bit;
	} else if (action.kind == CUCKOOFLOW_ACTION_FORWARD) {
		unsigned port = (unsigned)__builtin_ctz(action.ports);

		/* The other direction of a two-way flow must not be sent back. */
		if (work->worker->counter.bidirectional && burst->has_port && burst->port == port)
			return;
		work->verdicts[place] = (uint8_t)port;
		work->forwarded |= bit;
	}
}

void decide_by_action(struct classification *work, uint64_t places, struct cuckooflow_action action)
{
	CUCKOO_FOR_EACH_BIT(i, action.kind == CUCKOOFLOW_ACTION_PASS ? 0 : places)
		set_verdict(work, i, action, NULL);
}

/* A limit in a rule that asks for flags is on the packets that have them, not on their flows. */
static bool is_exempt(const struct classification *work, unsigned place, uint32_t decision)
{
	const struct rules *rules = &work->generation->policy.rules;
	const uint32_t rule = decision_answer(decision) - POLICY_FIRST_RULE;
	const bool has_flags = !(work->parsed.flagless >> place & 1);

	return rule < rules->count &&
	       !rules_allow_flags(rules, rule,
	                          has_flags * (QUERY_HAS_FLAGS | work->parsed.tcp_flags[place]));
}

void decide_packet(struct classification *work, unsigned place, uint32_t decision,
                   const struct flow_key *key, bool from_opener)
{
	const struct source_budgets *sources = work->worker->engine->source_budgets;
	struct cuckooflow_action action;

	work->decisions[place] = decision;
	if (decision % DECISION_KINDS != DECISION_OTHER) {
		classify_drop(work, (uint64_t)(decision % DECISION_KINDS == DECISION_DROP)
		                            << place);
		return;
	}
	action = action_of(work, decision);
	set_verdict(work, place, action, key);
	if (!action_is_limited(&action) || is_exempt(work, place, decision))
		return;
	if (action.bound == CUCKOOFLOW_BOUND_LIMIT) {
		work->sources[place] = 0;
		work->limited |= (uint64_t)1 << place;
	} else if (from_opener) {
		struct flow_key own = burst_packet_key(&work->parsed, place);

		work->sources[place] = source_budgets_name(sources, decision, &action, &own);
		work->limited |= (uint64_t)1 << place;
		source_budgets_prefetch(sources, work->sources[place]);
	}
}

void decide_misses(struct classification *work, uint64_t misses)
{
	const uint32_t *decisions = work->generation->deciders.decisions;
	uint64_t dropped = 0;

	CUCKOO_FOR_EACH_BIT(i, misses) {
		uint32_t decision =
			decisions[work->banned >> i & 1 ? POLICY_BANS : work->answers[i]];

		work->decisions[i] = decision;
		dropped |= (uint64_t)(decision % DECISION_KINDS == DECISION_DROP) << i;
		if (unlikely(decision % DECISION_KINDS == DECISION_OTHER))
			decide_packet(work, i, decision, NULL, true);
	}
	classify_drop(work, dropped);
}

void decide_count(struct classification *work, unsigned place, struct flow *flow,
                  const struct flow_counter *counter, uint64_t time)
{
	const uint32_t decision = work->decisions[place];
	const struct cuckooflow_action action = decision % DECISION_KINDS == DECISION_OTHER
	                                                ? action_of(work, decision)
	                                                : (struct cuckooflow_action){0};
	const struct flow_packet packet = classify_packet_at(work, place, time);

	if (unlikely(tcp_opens(packet.tcp_flags)))
		flow_reopen(flow, counter, packet, action.bound == CUCKOOFLOW_BOUND_CUTOFF);
	relaxed_store(flow_ingress_of(flow, packet.reverse), classify_ingress(work));
	if (action.bound != CUCKOOFLOW_BOUND_CUTOFF) {
		flow_count(flow, counter, packet);
	} else if (flow_count_in_order(flow, counter, packet, action.amount, action.in_bytes) >=
	                   action.amount &&
	           !(packet.tcp_flags & TCP_CONTROL_FLAGS)) {
		work->cut_off |= (uint64_t)1 << place;
		classify_drop(work, (uint64_t)1 << place);
	}
}

void decide_hit(struct classification *work, unsigned place, struct flow *flow, uint32_t decision,
                const struct flow_counter *counter, uint64_t time)
{
	const uint8_t state = relaxed_load(&flow->connection);
	const bool reverse = work->parsed.reversed >> place & 1;

	if (decision & DECISION_LEARNED && work->banned >> place & 1)
		decision = generation_decision(work->generation, POLICY_BANS);
	decide_packet(work, place, decision, NULL,
	              connection_is_from_opener(state, reverse) ||
	                      connection_is_reused(state, work->parsed.tcp_flags[place]));
	decide_count(work, place, flow, counter, time);
}

/* NULL for a source that has no place. */
static budget_t *budget_of(const struct classification *work, unsigned place,
                           const struct cuckooflow_action *action, uint64_t now)
{
	struct cuckooflow *engine = work->worker->engine;
	uint32_t decision = work->decisions[place];

	if (action->bound == CUCKOOFLOW_BOUND_SOURCE_LIMIT)
		return source_budgets_find(engine->source_budgets, work->sources[place], now);
	if (decision & DECISION_LEARNED)
		return &work->generation->deciders.budgets[decision_number(decision)];
	return &decision_cell(&engine->table.decisions, decision)->budget;
}

/* A batch's packets of one budget are charged together, so its line is written once at most. */
void decide_limits(struct classification *work, uint64_t now)
{
	while (work->limited) {
		const unsigned first = (unsigned)__builtin_ctzll(work->limited);
		const struct cuckooflow_action action = action_of(work, work->decisions[first]);
		budget_t *budget = budget_of(work, first, &action, now);
		uint64_t together = 0;
		uint64_t refused;

		CUCKOO_FOR_EACH_BIT(i, work->limited)
			together |= (uint64_t)((work->decisions[i] == work->decisions[first]) &
			                       (work->sources[i] == work->sources[first]))
			            << i;
		refused = budget ? budget_charge(budget, &action, now, together, work->parsed.bytes)
		                 : 0;
		work->limited &= ~together;
		work->over_limit |= refused;
		classify_drop(work, refused);
	}
}
