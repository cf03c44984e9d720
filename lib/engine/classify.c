/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A batch is parsed, looked up, and then counted and decided in one pass. Whatever is not a hit on
 * a flow that simply passes or drops leaves that pass by a mask. classify_live(), at the end, is
 * the whole path.
 */
#include "engine/classify.h"

#include "engine/tunnels.h"

#define GATE_PERIOD 4096U /* lookups between decisions */

#define bit_count(mask) ((unsigned)__builtin_popcountll(mask))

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

void classify_begin(struct classification *work)
{
	const struct cuckooflow_worker *worker = work->worker;
	const struct flow_table *table = &worker->engine->table;

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		uint64_t wanted = work->parsed.of_family[family];
		bool filtered = relaxed_load(&worker->gates[family].open);

		work->filtered |= filtered ? wanted : 0;
		if (wanted)
			table->config.kind->lookup_start(
				table->stores[family], &work->lookups[family],
				burst_keys(&work->parsed, family), wanted, work->flows, filtered);
	}
}

void classify_advance(struct classification *work)
{
	const struct store_kind *kind = work->worker->engine->table.config.kind;

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		if (work->parsed.of_family[family])
			kind->lookup_advance(&work->lookups[family]);
	}
}

void classify_look_up(struct classification *work)
{
	struct cuckooflow_worker *worker = work->worker;
	const struct flow_table *table = &worker->engine->table;

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct prefilter_gate *gate = &worker->gates[family];
		uint64_t wanted = work->parsed.of_family[family];
		uint64_t rejected;
		uint64_t hits;

		if (!wanted)
			continue;
		hits = table->config.kind->lookup_finish(&work->lookups[family], &rejected);
		work->hits |= hits;
		if (work->filtered & wanted) {
			statistic_add(&worker->prefilter_rejected, bit_count(rejected));
			statistic_add(&worker->prefilter_false_positives,
			              bit_count(wanted & ~(hits | rejected)));
		}
		if (gate->is_automatic) {
			gate->hits += bit_count(hits);
			gate->lookups += bit_count(wanted);
			if (gate->lookups >= GATE_PERIOD)
				review_gate(gate, table, family);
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

void classify_hit(struct classification *work, unsigned place, struct flow *flow, uint32_t decision,
                  uint64_t time)
{
	const struct flow_counter *counter = &work->worker->counter;
	struct action action = generation_action(work->generation,
	                                         &work->worker->engine->table.decisions, decision);
	struct flow_packet packet = classify_packet_at(work, place, time);

	if (unlikely(tcp_opens(packet.tcp_flags)))
		flow_reopen(flow, counter, packet, action.bound == BOUND_CUTOFF);
	relaxed_store(flow_ingress_of(flow, packet.reverse), classify_ingress(work));
	if (action.bound != BOUND_CUTOFF)
		flow_count(flow, counter, packet);
	else if (flow_count_in_order(flow, counter, packet, action.amount, action.in_bytes) >=
	                 action.amount &&
	         !(packet.tcp_flags & TCP_CONTROL_FLAGS))
		action.kind = ACTION_DROP;
	set_verdict(work, place, action);
}

/*
 * Takes the hits that change only counts, and simply pass or drop. Returns the others.
 *
 * A record's first packet is never one of these, so classify_hit() notes a one-way flow's port.
 * The first reply in a two-way flow can be, so there the port is compared.
 */
static __rte_always_inline uint64_t count_common(struct classification *work, uint64_t now,
                                                 bool two_way)
{
	const uint64_t reversed = two_way ? work->parsed.reversed : 0;
	const uint8_t ingress = classify_ingress(work);
	const uint8_t id = work->worker->counter.id;
	uint64_t dropped = 0;
	uint64_t others = 0;

	for (uint64_t left = work->hits; left; left &= left - 1) {
		const uint64_t bit = left & -left;
		/* Not ctz, whose x86 instruction waits for whatever its register held before. */
		const size_t i = bit_count(bit - 1);
		struct flow *flow = work->flows[i];
		const uint64_t kind = flow_decision(flow) % DECISION_KINDS;
		const struct flow_packet packet = {now, work->parsed.bytes[i],
		                                   work->parsed.tcp_flags[i],
		                                   (reversed & bit) != 0};

		if (likely(kind <= DECISION_DROP &&
		           (!two_way ||
		            relaxed_load(flow_ingress_of(flow, packet.reverse)) == ingress) &&
		           flow_count_quickly(flow, id, packet))) {
			dropped |= bit & -kind;
		} else if (likely(!tcp_opens(packet.tcp_flags))) {
			others |= bit;
		} else { /* it may begin a new connection, which the packets behind it must see */
			others |= left;
			break;
		}
	}
	CUCKOO_FOR_EACH_BIT(i, dropped)
		work->verdicts[i] = CUCKOOFLOW_DROP;
	work->dropped |= dropped;
	return others;
}

/* A learned flow's new connection gets an entry of its own, and misses until it has that. */
static bool supersedes(struct classification *work, unsigned place, uint32_t decision)
{
	struct flow *flow = work->flows[place];
	uint8_t state = relaxed_load(&flow->connection);

	if (likely(!(state & CONNECTION_SUPERSEDED) &&
	           !connection_is_reused(state, work->parsed.tcp_flags[place])) ||
	    !(decision & DECISION_LEARNED) || !work->worker->misses)
		return false;
	flow_supersede(flow);
	work->superseding |= (uint64_t)1 << place;
	return true;
}

void classify_hits(struct classification *work, uint64_t now)
{
	const struct decisions *decisions = &work->worker->engine->table.decisions;
	uint64_t others = work->worker->counter.bidirectional ? count_common(work, now, true)
	                                                      : count_common(work, now, false);

	CUCKOO_FOR_EACH_BIT(i, others) {
		uint32_t decision = decision_in(decisions, flow_decision(work->flows[i]),
		                                work->generation->number);

		if (decision == DECISION_ABSENT || supersedes(work, i, decision))
			work->hits &= ~((uint64_t)1 << i);
		else
			classify_hit(work, i, work->flows[i], decision, now);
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

		classify_write_miss(work, (unsigned)__builtin_ctzll(misses), now, slot);
	}
	rte_ring_enqueue_zc_elem_finish(ring, count);
	statistic_add(&work->worker->learn_refused, bit_count(misses));
}

unsigned classify_end(struct classification *work)
{
	const struct engine_config *config = &work->worker->engine->config;
	struct cuckooflow_worker *worker = work->worker;
	const struct parsed_batch *parsed = &work->parsed;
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
	if (unlikely(parsed->opened | parsed->shut)) {
		statistic_add(&worker->tunnels_opened, bit_count(parsed->opened));
		statistic_add(&worker->tunnels_shut, bit_count(parsed->shut));
	}
	return bit_count(work->forwarded | work->dropped);
}

static unsigned complete_batch(struct classification *work, uint64_t now)
{
	uint64_t misses;

	classify_look_up(work);
	classify_hits(work, now);
	misses = classify_ip_packets(work) & ~work->hits;
	if (misses) {
		classify_match(work, misses);
		classify_misses(work, misses);
		if (work->worker->misses)
			post_misses(work, misses, now);
	}
	return classify_end(work);
}

/* Each batch is a step behind the one before, so its loads arrive during work on the others. */
unsigned classify_live(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                       uint8_t verdicts[])
{
	const struct cuckooflow *engine = worker->engine;
	uint64_t now = engine->config.given.clock();
	const unsigned count = (burst->count + BATCH_MAX - 1) / BATCH_MAX;
	const unsigned steps = classify_steps(worker);
	struct classification batches[BURST_BATCHES];
	const struct generation *generation;
	unsigned diverted = 0;

	worker->parser.clock = now;
	rte_rcu_qsbr_thread_online(engine->table.grace, worker->number);
	generation = atomic_load_explicit(&engine->generation, memory_order_acquire);
	for (unsigned i = 0; i <= count + steps; i++) {
		if (i < count) {
			classify_init(&batches[i], worker, generation, burst,
			              verdicts + (size_t)i * BATCH_MAX);
			tunnels_parse(&batches[i], i * BATCH_MAX);
			classify_begin(&batches[i]);
		}
		for (unsigned behind = 1; behind <= steps; behind++) {
			if (i >= behind && i - behind < count)
				classify_advance(&batches[i - behind]);
		}
		if (i > steps)
			diverted += complete_batch(&batches[i - steps - 1], now);
	}
	rte_rcu_qsbr_thread_offline(engine->table.grace, worker->number);
	return diverted;
}

unsigned cuckooflow_classify(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                             uint8_t verdicts[CUCKOOFLOW_BURST_MAX])
{
	return worker->classify(worker, burst, verdicts);
}
