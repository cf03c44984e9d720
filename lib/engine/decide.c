/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/stages.h"

#include "sketch/scramble.h"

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
	const uint32_t rule = decision_decider(decision) - POLICY_FIRST_RULE;
	const bool has_flags = !(work->parsed.flagless >> place & 1);

	return rule < rules->count &&
	       !rules_allow_flags(rules, rule,
	                          has_flags * (QUERY_HAS_FLAGS | work->parsed.tcp_flags[place]));
}

struct cutoff decide_other(struct classification *work, unsigned place, const struct flow_key *key,
                           bool from_opener)
{
	const struct source_table *sources = &work->worker->engine->sources;
	const uint32_t decision = work->decisions[place];
	const struct cuckooflow_action action = action_of(work, decision);

	set_verdict(work, place, action, key);
	if (!action_is_limited(&action) || is_exempt(work, place, decision))
		return (struct cutoff){action.amount, action.bound == CUCKOOFLOW_BOUND_CUTOFF,
		                       action.in_bytes};
	if (action.bound == CUCKOOFLOW_BOUND_LIMIT) {
		work->sources[place] = 0;
		work->limited |= bit_at(place);
	} else if (from_opener) {
		struct flow_key own = burst_packet_key(&work->parsed, place);
		/* The rate is part of the name, so that no debt outlives it. */
		const uint64_t limit =
			scramble(action.amount << 1 | action.in_bytes) ^ (uint64_t)decision << 32;

		work->sources[place] = source_name(sources, limit, &own);
		work->limited |= bit_at(place);
		source_prefetch(sources, work->sources[place]);
	}
	return (struct cutoff){0};
}

void decide_misses(struct classification *work, uint64_t misses)
{
	uint64_t dropped = 0;

	CUCKOO_FOR_EACH_BIT(i, misses) {
		const uint32_t decision = decide_matched(work, i);

		work->decisions[i] = decision;
		dropped |= (uint64_t)(decision % DECISION_KINDS == DECISION_DROP) << i;
		if (unlikely(decision % DECISION_KINDS == DECISION_OTHER))
			decide_other(work, i, NULL, true);
	}
	classify_drop(work, dropped);
}

void decide_invalid(struct classification *work, uint64_t packets)
{
	const uint32_t decision = generation_decision(
		work->generation, policy_default(&work->generation->policy) + 1);

	CUCKOO_FOR_EACH_BIT(i, packets)
		work->decisions[i] = work->banned >> i & 1 ? DECISION_BANNED : decision;
	work->invalid |= packets & ~work->banned;
	classify_drop(work, packets);
}

void decide_cutoff(struct classification *work, unsigned place, struct cutoff cutoff,
                   uint64_t before)
{
	if (before >= cutoff.amount && !(work->parsed.tcp_flags[place] & TCP_CONTROL_FLAGS)) {
		work->cut_off |= bit_at(place);
		classify_drop(work, bit_at(place));
	}
}

static budget_t *budget_of(const struct classification *work, unsigned place,
                           const struct cuckooflow_action *action, uint64_t now)
{
	struct cuckooflow *engine = work->worker->engine;
	uint32_t decision = work->decisions[place];

	if (action->bound == CUCKOOFLOW_BOUND_SOURCE_LIMIT)
		return source_budget(&engine->sources,
		                     source_find(&engine->sources, work->sources[place], now));
	if (decision & DECISION_LEARNED)
		return &work->generation->states[decision_number(decision)].budget;
	return &decision_cell(&engine->table.decisions, decision)->budget;
}

/* A batch's packets of one budget are charged together, so its line is written once at most. */
void decide_limits(struct classification *work)
{
	const uint64_t now = work->now;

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
		refused = budget_charge(budget, &action, now, together, work->parsed.bytes);
		work->limited &= ~together;
		work->over_limit |= refused;
		classify_drop(work, refused);
	}
}
