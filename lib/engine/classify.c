/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A batch is parsed, looked up, and then counted and decided in one pass. Whatever is not a hit on
 * a flow that simply passes or drops leaves that pass by a mask. classify_live(), at the end, is
 * the whole path.
 */
#include "engine/classify.h"

#include "engine/decide.h"
#include "engine/match.h"
#include "engine/stateful.h"
#include "engine/tunnels.h"

void classify_begin(struct classification *work)
{
	const struct cuckooflow_worker *worker = work->worker;
	const struct flow_table *table = &worker->engine->table;

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		uint64_t wanted = work->parsed.of_family[family];
		bool filtered = prefilter_is_asked(&worker->prefilter);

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
		worker->prefilter.lookups += bit_count(wanted);
		worker->prefilter.hits += bit_count(hits);
	}
}

/*
 * Takes the hits that change only counts, and simply pass or drop. Returns the others.
 *
 * A record's first packet is never one of these, so decide_count() notes a one-way flow's port.
 * The first reply in a two-way flow can be, so there the port is compared.
 */
static __rte_always_inline uint64_t count_common(struct classification *work, uint64_t now,
                                                 bool two_way)
{
	const uint64_t reversed = two_way ? work->parsed.reversed : 0;
	const uint8_t ingress = classify_ingress(work);
	const uint8_t id = work->worker->counter.id;
	uint64_t dropped = 0;
	uint64_t others = work->hits & work->banned;

	for (uint64_t left = work->hits & ~work->banned; left; left &= left - 1) {
		const uint64_t bit = left & -left;
		/* Not ctz, whose x86 instruction waits for whatever its register held before. */
		const size_t i = bit_count(bit - 1);
		struct flow *flow = work->flows[i];
		const uint32_t decision = flow_decision(flow);
		const uint64_t kind = decision % DECISION_KINDS;
		const struct flow_packet packet = {now, work->parsed.bytes[i],
		                                   work->parsed.tcp_flags[i],
		                                   (reversed & bit) != 0};

		if (likely(kind <= DECISION_DROP &&
		           (!two_way ||
		            relaxed_load(flow_ingress_of(flow, packet.reverse)) == ingress) &&
		           flow_count_quickly(flow, id, packet))) {
			dropped |= bit & -kind;
			work->decisions[i] = decision;
		} else if (likely(!tcp_opens(packet.tcp_flags))) {
			others |= bit;
		} else { /* it may begin a new connection, which the packets behind it must see */
			others |= left;
			break;
		}
	}
	classify_drop(work, dropped);
	return others;
}

/* A learned flow's new connection gets an entry of its own, and misses until it has that. */
static bool leaves_its_flow(struct classification *work, unsigned place, uint32_t decision)
{
	struct flow *flow = work->flows[place];

	if (likely(!(relaxed_load(&flow->connection) & CONNECTION_SUPERSEDED))) {
		enum syn_outcome outcome = unlikely(tcp_opens(work->parsed.tcp_flags[place]))
		                                   ? match_syn(work, place, flow, decision)
		                                   : SYN_BELONGS;

		if (outcome != SYN_BEGINS_ANEW)
			return outcome == SYN_IS_REFUSED;
		/* A stateful engine may yet drop the packet, and leaves this to stateful_hold(). */
		if (!work->worker->hold.packets)
			flow_supersede(flow);
	}
	work->superseding |= (uint64_t)1 << place;
	return true;
}

static void classify_slow_hit(struct classification *work, unsigned place, uint64_t now)
{
	struct cuckooflow_worker *worker = work->worker;
	struct flow *flow = work->flows[place];
	uint32_t decision = decision_in(&worker->engine->table.decisions, flow_decision(flow),
	                                work->generation->number);
	struct flow_counter counter = worker->counter;

	if (decision == DECISION_ABSENT ||
	    (decision & DECISION_LEARNED && leaves_its_flow(work, place, decision))) {
		work->hits &= ~((uint64_t)1 << place);
		return;
	}
	/* While it has packets in the queue, a flow must not get an owner and so the quick loop. */
	if (unlikely(worker->hold.count > 0) &&
	    hold_queue_has_flow(&worker->hold, burst_stored_key(&work->parsed, place),
	                        classify_family(work, place)))
		counter.id = OWNER_NEVER;
	decide_hit(work, place, flow, decision, &counter, now);
}

void classify_hits(struct classification *work, uint64_t now)
{
	work->slow_hits = work->worker->counter.bidirectional ? count_common(work, now, true)
	                                                      : count_common(work, now, false);
	CUCKOO_FOR_EACH_BIT(i, work->slow_hits)
		classify_slow_hit(work, i, now);
}

/* The control thread gives their flows entries, and counts these packets in them. */
static void post_misses(const struct classification *work, uint64_t misses, uint64_t now)
{
	struct rte_ring *ring = work->worker->misses;
	struct rte_ring_zc_data room;
	unsigned count = rte_ring_enqueue_zc_burst_elem_start(ring, sizeof(struct miss),
	                                                      bit_count(misses), &room, NULL);

	for (unsigned i = 0; i < count; i++, misses &= misses - 1)
		classify_write_miss(work, (unsigned)__builtin_ctzll(misses), now,
		                    classify_miss_slot(&room, i));
	rte_ring_enqueue_zc_elem_finish(ring, count);
	statistic_add(&work->worker->learn_refused, bit_count(misses));
}

static void relate_errors(struct classification *work)
{
	const struct decisions *decisions = &work->worker->engine->table.decisions;
	uint64_t errors = work->parsed.icmp;

	CUCKOO_FOR_EACH_BIT(i, errors & work->hits) {
		uint32_t decision = decision_in(decisions, flow_decision(work->flows[i]),
		                                work->generation->number);

		errors &=
			~((uint64_t)(decision != DECISION_ABSENT && !(decision & DECISION_LEARNED))
		          << i);
	}
	stateful_relate_errors(work, errors);
	work->hits &= ~work->related;
}

static unsigned complete_batch(struct classification *work, uint64_t now)
{
	const bool is_stateful = work->worker->hold.packets != NULL;
	uint64_t misses;

	classify_look_up(work);
	work->banned = match_bans(work, classify_ip_packets(work));
	if (is_stateful && work->parsed.icmp)
		relate_errors(work);
	classify_hits(work, now);
	misses = classify_ip_packets(work) & ~(work->hits | work->related);
	if (misses) {
		match_policy(work, misses);
		decide_misses(work, misses);
	}
	if (unlikely(work->limited))
		decide_limits(work, now);
	if (is_stateful)
		stateful_hold(work, misses, now);
	else if (misses && work->worker->misses)
		post_misses(work, misses, now);
	return account_batch(work);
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
	prefilter_burst_begin(&worker->prefilter);
	rte_rcu_qsbr_thread_online(engine->table.grace, worker->number);
	generation = atomic_load_explicit(&engine->generation, memory_order_acquire);
	for (unsigned i = 0; i <= count + steps; i++) {
		if (i < count) {
			classify_init(&batches[i], worker, generation, burst, i * BATCH_MAX,
			              verdicts + (size_t)i * BATCH_MAX);
			tunnels_parse(&batches[i]);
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
	prefilter_burst_end(&worker->prefilter);
	return diverted;
}

unsigned cuckooflow_classify(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                             uint8_t verdicts[CUCKOOFLOW_BURST_MAX])
{
	return worker->classify(worker, burst, verdicts);
}
