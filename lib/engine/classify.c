/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A packet's way, from top to bottom. A batch is parsed and looked up, first in the worker's shard
 * and then among the configured flows. Packets of other workers' flows leave. Hits that simply
 * pass or drop are done in one quick pass, and the rest go one at a time, in their order: to
 * their configured flow, to connections.c in a stateful engine, or else to learn.c.
 *
 * A replay takes the same way. There each packet moves the clock on, so all go one at a time.
 */
#include "engine/classify.h"

#include "engine/control.h"
#include "engine/sampler.h"

/* Lookups */

static void ask_table(struct classification *work, uint64_t packets)
{
	const struct flow_table *table = &work->worker->engine->table;

	work->asked = relaxed_load(&table->entries) > 0 ? packets : 0;
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		const uint64_t wanted = work->asked & work->parsed.of_family[family];

		if (wanted)
			table->config.kind->lookup_start(
				table->stores[family], &work->lookups[family],
				burst_keys(&work->parsed, family), wanted, work->flows,
				prefilter_is_asked(&work->worker->prefilter));
	}
}

void classify_begin(struct classification *work)
{
	if (work->shard)
		shard_lookup_start(work->shard, &work->learned, &work->parsed);
	else
		ask_table(work, classify_ip_packets(work));
}

void classify_advance(struct classification *work, unsigned step)
{
	const struct store_kind *kind = work->worker->engine->table.config.kind;

	if (work->shard && step == 1) {
		shard_lookup_advance(work->shard, &work->learned, &work->parsed);
		ask_table(work, classify_ip_packets(work) & ~work->learned.found);
		return;
	}
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		if (work->asked & work->parsed.of_family[family])
			kind->lookup_advance(&work->lookups[family]);
	}
}

void classify_look_up(struct classification *work)
{
	struct cuckooflow_worker *worker = work->worker;

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		const uint64_t wanted = work->asked & work->parsed.of_family[family];
		uint64_t rejected;
		uint64_t hits;

		if (!wanted)
			continue;
		hits = worker->engine->table.config.kind->lookup_finish(&work->lookups[family],
		                                                        &rejected);
		work->configured |= hits;
		if (prefilter_is_asked(&worker->prefilter)) {
			tally_add(&worker->tally, prefilter_rejected, bit_count(rejected));
			tally_add(&worker->tally, prefilter_false_positives,
			          bit_count(wanted & ~(hits | rejected)));
		}
		worker->prefilter.lookups += bit_count(wanted);
		worker->prefilter.hits += bit_count(hits);
	}
}

/* For a flow from an earlier epoch, whose key is not configured. */
static void judge_again(const struct classification *work, struct learned_flow *flow,
                        bool is_banned)
{
	flow->decision = match_learned(work->shard, work->generation, flow);
	flow->is_banned = is_banned;
	if (work->shard->config.stateful && generation_outdates(work->generation, flow->epoch) &&
	    (limits_apply(work->generation) || flow->source_place))
		limits_count(work->shard, work->generation, flow, work->now);
	shard_set_care(work->shard, flow);
	flow->epoch = work->epoch;
}

/* Returns the learned flows' packets. */
static uint64_t look_up_learned(struct classification *work)
{
	struct shard_lookup *learned = &work->learned;
	uint64_t stale = shard_lookup_finish(work->shard, learned, &work->parsed, work->epoch);
	uint64_t banned;

	work->configured |= match_configured(
		work, classify_ip_packets(work) & (stale | ~learned->found) & ~work->asked);
	if (likely(!stale))
		return learned->found & ~work->configured;
	stale &= ~work->configured;
	banned = match_bans(work, stale);
	CUCKOO_FOR_EACH_BIT(i, stale)
		judge_again(work, learned->flows[i], banned >> i & 1);
	return learned->found & ~work->configured;
}

/* Other workers' packets */

static void hand_over(struct classification *work, unsigned place, unsigned worker, bool is_settled)
{
	work->burst->handovers[work->first + place] =
		(struct cuckooflow_handover){worker, is_settled};
	work->verdicts[place] = CUCKOOFLOW_HAND_OVER;
	work->handed_over |= bit_at(place);
	burst_forget(&work->parsed, bit_at(place));
}

static bool may_hand_over(const struct classification *work)
{
	return work->burst->handovers && !work->burst->is_settled;
}

static unsigned owner_of(const struct classification *work, unsigned place)
{
	const struct rss *rss = &work->worker->engine->shards.rss;

	return classify_family(work, place) == FAMILY_IPV4
	               ? rss_worker(rss, (const void *)&work->parsed.ipv4[place], FAMILY_IPV4)
	               : rss_worker(rss, (const void *)&work->parsed.ipv6[place], FAMILY_IPV6);
}

/*
 * A fragment goes first to the worker that remembers its datagram, and an ICMP error to the owner
 * of the flow that it quotes. Only those can tell which flow it is, and so where it settles.
 */
static void route(struct classification *work, uint64_t unlearned, uint64_t errors)
{
	const struct rss *rss = &work->worker->engine->shards.rss;
	const unsigned self = work->worker->number;
	const uint64_t unsettled = may_hand_over(work) ? UINT64_MAX : 0;
	uint64_t quoting = 0;

	CUCKOO_FOR_EACH_BIT(i, (work->parsed.fragments | errors) & unsettled) {
		const bool is_fragment = work->parsed.fragments >> i & 1;
		const unsigned worker =
			is_fragment ? rss_worker_of_fold(rss, work->parsed.datagram_folds[i])
				    : self;
		struct quote quote;

		if (worker != self) {
			hand_over(work, i, worker, false);
		} else if (errors >> i & 1 && match_quote(work, i, &quote)) {
			quoting |= bit_at(i);
			if (rss_worker(rss, &quote.key, quote.key.family) != self)
				hand_over(work, i, rss_worker(rss, &quote.key, quote.key.family),
				          is_fragment);
		}
	}
	CUCKOO_FOR_EACH_BIT(i, unlearned & ~work->handed_over)
		work->foreign |= (uint64_t)(owner_of(work, i) != self) << i;
	CUCKOO_FOR_EACH_BIT(i, work->foreign & unsettled & ~quoting)
		hand_over(work, i, owner_of(work, i), true);
	work->configured &= ~work->handed_over;
}

/* The quick pass */

/* Not ctz, whose x86 instruction waits for whatever its register held before. */
#define lowest_place(mask) ((size_t)bit_count(((mask) & -(mask)) - 1))

/*
 * A SYN may begin a new connection, which the packets behind it must see, so it ends the pass.
 *
 * A record's first packet is never quick, and notes a one-way flow's port. The first reply in a
 * two-way flow can be quick, so there the port is compared.
 */
static __rte_always_inline uint64_t count_configured(struct classification *work, bool two_way)
{
	const uint64_t reversed = two_way ? work->parsed.reversed : 0;
	const uint8_t ingress = classify_ingress(work);
	const uint8_t id = work->worker->counter.id;
	const uint64_t now = work->now;
	uint64_t done = work->configured;
	uint64_t dropped = 0;

	for (uint64_t left = done; left; left &= left - 1) {
		const uint64_t bit = left & -left;
		const size_t i = lowest_place(left);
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
			done &= ~bit;
		} else {
			done &= ~left;
			break;
		}
	}
	classify_drop(work, dropped);
	return done;
}

uint64_t classify_quickly(struct classification *work)
{
	return work->worker->counter.bidirectional ? count_configured(work, true)
	                                           : count_configured(work, false);
}

/* A packet that is not quick marks its flow, so that those behind it wait their turn. */
static uint64_t count_metered(struct classification *work, uint64_t packets)
{
	const uint64_t reversed = work->parsed.reversed;
	const uint8_t ingress = classify_ingress(work);
	const uint64_t now = work->now;
	uint64_t dropped = 0;

	for (uint64_t left = packets; left; left &= left - 1) {
		const uint64_t bit = left & -left;
		const size_t i = lowest_place(left);
		struct learned_flow *flow = work->learned.flows[i];
		const struct flow_packet packet = {now, work->parsed.bytes[i],
		                                   work->parsed.tcp_flags[i],
		                                   (reversed & bit) != 0};

		if (unlikely(!learned_count_quickly(flow, packet, ingress))) {
			flow->needs_care = BOTH_DIRECTIONS;
			packets &= ~bit;
			continue;
		}
		work->decisions[i] = learned_decision(flow);
		dropped |= bit & -(uint64_t)(work->decisions[i] & DECISION_DROP);
	}
	classify_drop(work, dropped);
	return packets;
}

/* One at a time */

/* What counts toward a cutoff in a learned flow that a new configured one has yet to adopt. */
static uint64_t amount_to_inherit(const struct classification *work, unsigned place, bool in_bytes)
{
	const struct learned_flow *flow = work->shard && work->learned.found >> place & 1
	                                          ? classify_find_learned(work, place).flow
	                                          : NULL;

	return flow ? learned_amount(&work->shard->extensions, flow, in_bytes) : 0;
}

/* Returns false if the flow is not there after all. */
static bool take_configured(struct classification *work, unsigned place)
{
	struct cuckooflow *engine = work->worker->engine;
	const struct flow_counter *counter = &work->worker->counter;
	const struct flow_packet packet = classify_packet(work, place);
	struct flow *flow = work->flows[place];
	const uint32_t decision = decision_in(&engine->table.decisions, flow_decision(flow),
	                                      work->generation->number);
	const bool opens_record = relaxed_load(&flow->first) == NEVER;
	struct cutoff cutoff;

	if (decision == DECISION_ABSENT)
		return false;
	if (work->worker->is_offline)
		ageing_note_packet(&engine->ageing, flow, packet.time);
	cutoff = decide_packet(work, place, decision, NULL,
	                       connection_is_openers(relaxed_load(&flow->connection), packet));
	if (unlikely(tcp_opens(packet.tcp_flags)))
		flow_reopen(flow, counter, packet, cutoff.applies);
	relaxed_store(flow_ingress_of(flow, packet.reverse), classify_ingress(work));
	if (cutoff.applies)
		decide_cutoff(work, place, cutoff,
		              amount_to_inherit(work, place, cutoff.in_bytes) +
		                      flow_count_in_order(flow, counter, packet, cutoff.amount,
		                                          cutoff.in_bytes));
	else
		flow_count(flow, counter, packet);
	if (work->worker->is_offline && engine->ageing.active_timeout &&
	    (opens_record || packet.time > work->now))
		ageing_watch(&engine->ageing, flow);
	return true;
}

/* `before` has the shard's counts of inserts and removals at the time of the lookup. */
static struct learned_ref learned_flow_of(const struct classification *work, unsigned place,
                                          const uint64_t before[2])
{
	const struct shard *shard = work->shard;
	const bool was_found = work->learned.found >> place & 1;

	if (was_found ? shard->removals != before[1]
	              : shard->inserts != before[0] || shard->floating > 0)
		return classify_find_learned(work, place);
	return was_found ? (struct learned_ref){work->learned.flows[place],
	                                        work->learned.numbers[place]}
	                 : (struct learned_ref){0};
}

static void take_packet(struct classification *work, unsigned place, uint64_t errors,
                        const uint64_t before[2])
{
	const uint64_t bit = bit_at(place);
	struct learned_ref ref = {0};

	if (work->configured & bit && take_configured(work, place)) {
		work->hits |= bit;
		return;
	}
	if (unlikely(errors & bit) && connections_relate(work, place))
		return;
	if (unlikely(work->foreign & bit) && may_hand_over(work)) {
		hand_over(work, place, owner_of(work, place), true);
		return;
	}
	if (work->shard)
		ref = learned_flow_of(work, place, before);
	if (work->worker->is_offline && unlikely(mitigations_apply(work->worker->engine)) &&
	    mitigate(work, bit, mitigation_spares(work, place, ref.flow) ? bit : 0))
		return;
	/* The batch's lookup may have passed it by. */
	if (ref.flow && unlikely(ref.flow->epoch != work->epoch))
		judge_again(work, ref.flow, match_bans(work, bit));
	if (work->shard && work->worker->parser.tracks)
		connections_follow(work, place, ref);
	else
		learn_meter(work, place, ref);
}

/* Before a replayed packet. `timed` is the first whose time has yet to be seen. */
static inline void move_clock(struct classification *work, unsigned *timed, unsigned place)
{
	struct cuckooflow *engine = work->worker->engine;
	const uint64_t expired = engine->ageing.expired;

	work->now = engine->ageing.now;
	for (; *timed <= place; ++*timed)
		work->now =
			RTE_MAX(work->now, burst_clock_times(work->burst)[work->first + *timed]);
	engine_catch_up(engine, work->now);
	if (unlikely(engine->ageing.expired != expired))
		work->configured = match_configured(work, work->configured);
}

static uint64_t mitigate_batch(struct classification *work, uint64_t packets, uint64_t learned)
{
	uint64_t spared = 0;

	CUCKOO_FOR_EACH_BIT(i, packets & learned)
		spared |= (uint64_t)mitigation_spares(work, i, work->learned.flows[i]) << i;
	return mitigate(work, packets, spared);
}

/* For packets that have their verdicts. */
static inline void watch_for_floods(struct classification *work, uint64_t packets)
{
	if (unlikely(work->proving & packets))
		mitigate_prove(work, work->proving & packets);
	if (unlikely(work->worker->sampler))
		sampler_take(work->worker->sampler, work, packets);
}

/* Returns the misses that it has decided, which is all of them unless one may be learned. */
static uint64_t decide_unlearnable(struct classification *work, uint64_t misses, uint64_t errors)
{
	const struct cuckooflow_config *config = &work->worker->engine->config.given;
	bool may_learn =
		work->shard && (config->stateful ? work->shard->floating > 0 : config->learn);
	uint64_t invalid = 0;

	CUCKOO_FOR_EACH_BIT(i, config->stateful ? misses : 0) {
		invalid |= (uint64_t)!connections_may_open(work, i) << i;
		may_learn |= !(invalid >> i & 1) &&
		             decide_matched(work, i) % DECISION_KINDS != DECISION_DROP;
	}
	if (may_learn) {
		if (limits_apply(work->generation))
			limits_expect(work, misses & ~invalid);
		shard_expect(work->shard, bit_count(misses));
		return 0;
	}
	misses &= ~errors;
	decide_misses(work, misses & ~invalid);
	if (misses & invalid)
		decide_invalid(work, misses & invalid);
	return misses;
}

unsigned classify_complete(struct classification *work)
{
	const struct cuckooflow *engine = work->worker->engine;
	const bool is_offline = work->worker->is_offline;
	const uint64_t errors = engine->config.given.stateful ? work->parsed.icmp : 0;
	uint64_t before[2] = {0};
	uint64_t learned = 0;
	unsigned timed = 0;
	uint64_t misses;
	uint64_t left;

	classify_look_up(work);
	if (work->shard)
		learned = look_up_learned(work);
	if (work->burst->datagrams)
		datagrams_defer(work);
	if (work->shard) {
		before[0] = work->shard->inserts;
		before[1] = work->shard->removals;
		if (engine->shards.count > 1)
			route(work, classify_ip_packets(work) & ~work->learned.found, errors);
	}
	left = classify_ip_packets(work);
	if (!is_offline && unlikely(mitigations_apply(engine)))
		left &= ~mitigate_batch(work, left & ~work->configured, learned);
	misses = left & ~(work->configured | learned);
	match_misses(work, misses);
	if (!is_offline) {
		work->hits = classify_quickly(work) |
		             (engine->config.given.stateful
		                      ? connections_follow_quickly(work, learned & left)
		                      : count_metered(work, learned & left));
		left &= ~(work->hits | (misses ? decide_unlearnable(work, misses, errors) : 0));
	}
	CUCKOO_FOR_EACH_BIT(i, left) {
		if (is_offline)
			move_clock(work, &timed, i);
		take_packet(work, i, errors, before);
		if (is_offline && work->limited)
			decide_limits(work);
		if (is_offline)
			watch_for_floods(work, bit_at(i));
	}
	if (is_offline)
		move_clock(work, &timed, work->parsed.count - 1);
	if (unlikely(work->limited))
		decide_limits(work);
	if (unlikely(work->parsed.fragments) && engine->config.given.stateful)
		datagrams_follow(work, UINT64_MAX);
	if (!is_offline)
		watch_for_floods(work, classify_ip_packets(work));
	return account_batch(work);
}

/* Bursts */

/* All batches take each step together, so one's loads arrive during work on the others. */
static unsigned classify_burst(struct cuckooflow_worker *worker, struct shard *shard,
                               const struct cuckooflow_burst *burst, unsigned first,
                               uint8_t verdicts[])
{
	const struct cuckooflow *engine = worker->engine;
	const struct generation *generation =
		atomic_load_explicit(&engine->generation, memory_order_acquire);
	const uint32_t epoch = engine_epoch(engine, generation);
	const unsigned count = (burst->count - first + BATCH_MAX - 1) / BATCH_MAX;
	const unsigned steps = classify_steps(worker);
	struct classification batches[BURST_BATCHES];
	unsigned diverted = 0;

	prefilter_burst_begin(&worker->prefilter);
	for (unsigned i = 0; i < count; i++) {
		classify_init(&batches[i], worker, generation, burst, first + i * BATCH_MAX,
		              verdicts + (size_t)i * BATCH_MAX);
		batches[i].shard = shard;
		batches[i].epoch = epoch;
		tunnels_parse(&batches[i]);
		classify_begin(&batches[i]);
	}
	for (unsigned step = 1; step <= steps; step++) {
		for (unsigned i = 0; i < count; i++)
			classify_advance(&batches[i], step);
	}
	for (unsigned i = 0; i < count; i++)
		diverted += classify_complete(&batches[i]);
	prefilter_burst_end(&worker->prefilter);
	return diverted;
}

/*
 * How many packets a replay may take at once. A ban may end, or a tunnel shut, between any two. And
 * no lookup may be under way in the configured table when a flow's ttl ends.
 */
static unsigned replay_stride(struct cuckooflow *engine)
{
	if (tunnels_depend_on_packets(engine) || !ban_set_is_empty(&engine->bans))
		return 1;
	return engine->table.entries > 0 ? BATCH_MAX : CUCKOOFLOW_BURST_MAX;
}

static unsigned replay(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                       uint8_t verdicts[])
{
	struct cuckooflow *engine = worker->engine;
	const unsigned size = replay_stride(engine);
	struct shard *shard = engine->shards.count > 0 ? &engine->shards.each->shard : NULL;
	struct cuckooflow_burst so_far = *burst;
	unsigned diverted = 0;

	for (unsigned first = 0; first < burst->count; first = so_far.count) {
		uint8_t own[CUCKOOFLOW_BURST_MAX];

		so_far.count = RTE_MIN(first + size, burst->count);
		engine_catch_up(engine, burst_clock_times(burst)[first]);
		while (bans_expire(engine))
			;
		diverted += classify_burst(worker, shard, &so_far, first, own);
		memcpy(verdicts + first, own, so_far.count - first);
		if (shard)
			shard_settle(shard);
		engine_maintain(engine);
	}
	return diverted;
}

/* The witness follows the connections that its engine does not, and samples by its verdicts. */
static unsigned replay_with_witness(struct cuckooflow_worker *worker, struct cuckooflow *witness,
                                    struct cuckooflow_burst burst, uint8_t verdicts[])
{
	struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	uint8_t unheeded[CUCKOOFLOW_BURST_MAX];
	unsigned diverted;

	burst.details = burst.details ? burst.details : details;
	diverted = replay(worker, &burst, verdicts);
	witness->workers->sampler->judged = burst.details;
	burst.details = NULL;
	burst.datagrams = NULL;
	replay(witness->workers, &burst, unheeded);
	witness->workers->sampler->judged = NULL;
	return diverted;
}

unsigned cuckooflow_classify(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                             uint8_t verdicts[CUCKOOFLOW_BURST_MAX])
{
	struct cuckooflow *engine = worker->engine;
	struct held_shard *held = NULL;
	struct shard *shard = NULL;
	unsigned diverted = 0;

	if (worker->is_offline)
		return engine->floods && floods_witness(engine->floods)
		               ? replay_with_witness(worker, floods_witness(engine->floods), *burst,
		                                     verdicts)
		               : replay(worker, burst, verdicts);
	worker->parser.clock = engine->config.given.clock();
	if (engine->shards.count > 0) {
		held = &engine->shards.each[worker->number];
		shard = shard_enter(held);
		if (worker->sampler) /* first, as ageing may end the flows that it looks for */
			sampler_check(worker->sampler, engine, shard,
			              worker->parser.clock -
			                      RTE_MIN(worker->parser.clock, SAMPLE_WAIT),
			              CUCKOOFLOW_BURST_MAX);
		shard_maintain(shard, worker->parser.clock);
	}
	if (burst->count > 0) {
		rte_rcu_qsbr_thread_online(engine->table.grace, worker->number);
		diverted = classify_burst(worker, shard, burst, 0, verdicts);
		rte_rcu_qsbr_thread_offline(engine->table.grace, worker->number);
	}
	if (held)
		shard_leave(held);
	return diverted;
}
