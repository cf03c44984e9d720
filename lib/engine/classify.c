/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A burst is parsed, looked up, and then counted and decided in one pass. Whatever is not a hit on
 * a flow that simply passes or drops leaves that pass by a mask. classify_live(), at the end, is
 * the whole path.
 */
#include "engine/classify.h"

#define GATE_PERIOD 4096U /* lookups between decisions */

#define bit_count(mask) ((unsigned)__builtin_popcountll(mask))

void classify_begin(struct classification *work, struct cuckooflow_worker *worker,
                    const struct cuckooflow_burst *burst, uint8_t verdicts[])
{
	work->worker = worker;
	work->burst = burst;
	work->generation = atomic_load_explicit(&worker->engine->generation, memory_order_acquire);
	work->verdicts = memset(verdicts, CUCKOOFLOW_PASS, CUCKOOFLOW_BURST_MAX);
	work->hits = work->dropped = work->forwarded = 0;
}

void classify_set_prefilter(struct cuckooflow_worker *worker, enum cuckooflow_prefilter mode)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		worker->gates[family] = (struct prefilter_gate){mode == CUCKOOFLOW_PREFILTER_ON,
		                                                mode == CUCKOOFLOW_PREFILTER_AUTO};
}

/*
 * The prefilter pays only while few packets hit. Timing both ways here would mislead, since a short
 * trial never gets the other structure into the cache.
 */
static void review_gate(struct prefilter_gate *gate, const struct flow_table *table,
                        enum ip_family family)
{
	unsigned limit = relaxed_load(&gate->open) ? PREFILTER_LEFT_FROM : PREFILTER_ASKED_BELOW;

	relaxed_store(&gate->open, gate->hits * 1000 < gate->lookups * limit &&
	                                   flow_table_has_prefilter(table, family));
	gate->lookups = gate->hits = 0;
}

void classify_look_up(struct classification *work)
{
	struct cuckooflow_worker *worker = work->worker;
	const struct cuckooflow *engine = worker->engine;

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct prefilter_gate *gate = &worker->gates[family];
		uint64_t wanted = work->parsed.of_family[family];
		bool filtered = relaxed_load(&gate->open);
		uint64_t rejected;
		uint64_t hits;

		if (!wanted)
			continue;
		hits = flow_table_lookup(&engine->table, family, burst_keys(&work->parsed, family),
		                         wanted, work->flows, filtered ? &rejected : NULL);
		work->hits |= hits;
		if (filtered) {
			statistic_add(&worker->prefilter_rejected, bit_count(rejected));
			statistic_add(&worker->prefilter_false_positives,
			              bit_count(wanted & ~(hits | rejected)));
		}
		if (gate->is_automatic) {
			gate->hits += bit_count(hits);
			gate->lookups += bit_count(wanted);
			if (gate->lookups >= GATE_PERIOD)
				review_gate(gate, &engine->table, family);
		}
	}
}

/* For an action whose cutoff, if it has one, lets the packet through. */
static inline void set_verdict(struct classification *work, unsigned place, struct action action)
{
	const struct cuckooflow_burst *burst = work->burst;
	uint64_t bit = (uint64_t)1 << place;

	if (action.kind == ACTION_DROP) {
		work->verdicts[place] = CUCKOOFLOW_DROP;
		work->dropped |= bit;
	} else if (action.kind == ACTION_BALANCE) {
		struct flow_key key = burst_key(&work->parsed, place);

		work->verdicts[place] = (uint8_t)balance_port(action.ports, &key);
		work->forwarded |= bit;
	} else if (action.kind == ACTION_FORWARD) {
		unsigned port = (unsigned)__builtin_ctz(action.ports);

		/* The other direction of a two-way flow must not be sent back. */
		if (work->worker->counter.bidirectional && burst->has_port && burst->port == port)
			return;
		work->verdicts[place] = (uint8_t)port;
		work->forwarded |= bit;
	}
}

static void set_verdicts(struct classification *work, uint64_t places, struct action action)
{
	CUCKOO_FOR_EACH_BIT(i, action.kind == ACTION_PASS ? 0 : places)
		set_verdict(work, i, action);
}

static inline struct flow_packet packet_at(const struct parsed_burst *parsed, unsigned place,
                                           uint64_t time)
{
	return (struct flow_packet){time, parsed->bytes[place], parsed->tcp_flags[place],
	                            parsed->reversed >> place & 1};
}

void classify_hit(struct classification *work, unsigned place, struct flow *flow, uint32_t decision,
                  uint64_t time)
{
	const struct flow_counter *counter = &work->worker->counter;
	struct action action = decision_action(&work->worker->engine->table.decisions, decision);
	struct flow_packet packet = packet_at(&work->parsed, place, time);

	if (!action.has_cutoff)
		flow_count(flow, counter, packet);
	else if (flow_count_in_order(flow, counter, packet, action.cutoff) > action.cutoff &&
	         !(packet.tcp_flags & (TCP_SYN | TCP_FIN | TCP_RST)))
		action.kind = ACTION_DROP;
	set_verdict(work, place, action);
}

void classify_hits(struct classification *work, uint64_t now)
{
	const struct decisions *decisions = &work->worker->engine->table.decisions;
	const struct flow_counter *counter = &work->worker->counter;
	uint8_t *verdicts = work->verdicts;
	uint64_t dropped = 0;
	uint64_t others = 0;

	_Static_assert(CUCKOOFLOW_PASS + DECISION_DROP == CUCKOOFLOW_DROP,
	               "a decision gives the verdict");
	CUCKOO_FOR_EACH_BIT(i, work->hits) {
		uint32_t kind = flow_decision(work->flows[i]) % DECISION_KINDS;

		if (unlikely(kind > DECISION_DROP)) {
			others |= (uint64_t)1 << i;
			continue;
		}
		flow_count(work->flows[i], counter, packet_at(&work->parsed, i, now));
		verdicts[i] = (uint8_t)(CUCKOOFLOW_PASS + kind);
		dropped |= (uint64_t)kind << i;
	}
	work->dropped |= dropped;
	CUCKOO_FOR_EACH_BIT(i, others) {
		uint32_t decision = decision_in(decisions, flow_decision(work->flows[i]),
		                                work->generation->number);

		if (decision == DECISION_ABSENT)
			work->hits &= ~((uint64_t)1 << i);
		else
			classify_hit(work, i, work->flows[i], decision, now);
	}
}

void classify_match(struct classification *work, uint64_t misses)
{
	const struct policy *policy = &work->generation->policy;
	const struct parsed_burst *parsed = &work->parsed;

	if (policy_is_only_default(policy)) {
		_Static_assert(POLICY_DEFAULT == 0, "zeroes are that answer");
		memset(work->answers, 0, sizeof(work->answers));
		return;
	}
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct packet packets[CUCKOOFLOW_BURST_MAX];
		const struct packet *pointers[CUCKOOFLOW_BURST_MAX];
		uint32_t answers[CUCKOOFLOW_BURST_MAX];
		unsigned count = 0;

		CUCKOO_FOR_EACH_BIT(i, misses & parsed->of_family[family]) {
			packets[count].key = burst_packet_key(parsed, i);
			packets[count].unmatched_fragment = parsed->unmatched_fragments >> i & 1;
			pointers[count] = &packets[count];
			count++;
		}
		if (count == 0)
			continue;
		policy_match(policy, family, pointers, count, answers);
		count = 0;
		CUCKOO_FOR_EACH_BIT(i, misses & parsed->of_family[family])
			work->answers[i] = answers[count++];
	}
}

void classify_misses(struct classification *work, uint64_t misses)
{
	const struct policy *policy = &work->generation->policy;

	if (policy_is_only_default(policy)) {
		set_verdicts(work, misses, policy->fallback.action);
		return;
	}
	CUCKOO_FOR_EACH_BIT(i, misses)
		set_verdict(work, i, policy_rule(policy, work->answers[i])->action);
}

/* The control thread gives their flows entries, and counts these packets in them. */
static void post_misses(const struct classification *work, uint64_t misses, uint64_t now)
{
	struct rte_ring *ring = work->worker->misses;
	struct rte_ring_zc_data room;
	unsigned count = rte_ring_enqueue_zc_burst_elem_start(ring, sizeof(struct miss),
	                                                      bit_count(misses), &room, NULL);

	for (unsigned i = 0; i < count; i++, misses &= misses - 1) {
		struct miss *slot = i < room.n1 ? (struct miss *)room.ptr1 + i
		                                : (struct miss *)room.ptr2 + (i - room.n1);

		*slot = classify_miss_of(work, (unsigned)__builtin_ctzll(misses), now);
	}
	rte_ring_enqueue_zc_elem_finish(ring, count);
	statistic_add(&work->worker->learn_refused, bit_count(misses));
}

uint64_t classify_end(struct classification *work)
{
	const struct engine_config *config = &work->worker->engine->config;
	struct cuckooflow_worker *worker = work->worker;
	const struct parsed_burst *parsed = &work->parsed;
	const uint64_t outcomes[OUTCOMES] = {work->hits, classify_ip_packets(work) & ~work->hits,
	                                     parsed->non_ip, parsed->malformed};

	set_verdicts(work, parsed->non_ip, config->non_ip_action);
	set_verdicts(work, parsed->malformed, config->malformed_action);
	for (unsigned i = 0; i < OUTCOMES; i++) {
		_Atomic uint64_t *row = worker->packets[i];

		if (!outcomes[i])
			continue;
		statistic_add(&row[VERDICT_PASSED],
		              bit_count(outcomes[i] & ~(work->forwarded | work->dropped)));
		statistic_add(&row[VERDICT_FORWARDED], bit_count(outcomes[i] & work->forwarded));
		statistic_add(&row[VERDICT_DROPPED], bit_count(outcomes[i] & work->dropped));
	}
	statistic_add(&worker->bytes, parsed->total_bytes);
	statistic_add(&worker->fragments_unmatched, bit_count(parsed->unmatched_fragments));
	return work->forwarded | work->dropped;
}

uint64_t classify_live(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                       uint8_t verdicts[])
{
	const struct cuckooflow *engine = worker->engine;
	uint64_t now = engine->config.given.clock();
	struct classification work;
	uint64_t misses;

	worker->parser.clock = now;
	burst_parse(&work.parsed, &worker->parser, burst);

	rte_rcu_qsbr_thread_online(engine->table.grace, worker->number);
	classify_begin(&work, worker, burst, verdicts);
	classify_look_up(&work);
	classify_hits(&work, now);
	misses = classify_ip_packets(&work) & ~work.hits;
	if (misses) {
		classify_match(&work, misses);
		classify_misses(&work, misses);
		if (worker->misses)
			post_misses(&work, misses, now);
	}
	rte_rcu_qsbr_thread_offline(engine->table.grace, worker->number);
	return classify_end(&work);
}

uint64_t cuckooflow_classify(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                             uint8_t verdicts[CUCKOOFLOW_BURST_MAX])
{
	return worker->classify(worker, burst, verdicts);
}
