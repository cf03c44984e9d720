/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Timeouts must apply before each packet. But only a packet of a flow that is due, or one that
 * finds the table full, could tell whether they have. So they are applied for those, and otherwise
 * once for the whole batch, whose lookups then need not be cut apart.
 */
#include "engine/offline.h"

#include "engine/bans.h"
#include "engine/classify.h"
#include "engine/decide.h"
#include "engine/learn.h"
#include "engine/match.h"
#include "engine/stateful.h"
#include "engine/tunnels.h"

struct offline_batch {
	struct classification work;
	struct cuckooflow *engine;
	const uint64_t *times;
	const uint64_t *clock_times;
	uint64_t clock; /* the greatest time so far */
	uint64_t answered; /* the packets that the policy has been asked about */
	uint64_t found; /* the packets whose lookup hit */
	bool outdated; /* flows have ended since the lookup */
	bool has_learned; /* and flows have begun */
};

static void apply_timeouts(struct offline_batch *self)
{
	struct ageing *ageing = &self->engine->ageing;

	ageing_set_clock(ageing, self->clock);
	if (ageing_next_deadline(ageing) <= self->clock) {
		ageing_run(ageing, SIZE_MAX);
		flow_table_synchronize(ageing->table);
		self->outdated = true;
	}
}

static struct flow_ref find_again(const struct offline_batch *self, unsigned place)
{
	struct flow_key key = burst_key(&self->work.parsed, place);

	return flow_table_find(&self->engine->table, &key);
}

static struct flow *check_timeouts(struct offline_batch *self, unsigned place, struct flow *flow)
{
	const struct ageing *ageing = &self->engine->ageing;

	if (!flow || ageing_next_deadline(ageing) > self->clock ||
	    ageing_flow_deadline(ageing, flow) > self->clock)
		return flow;
	apply_timeouts(self);
	return find_again(self, place).flow;
}

/* The packet's flow at its own time, or NULL. */
static struct flow *flow_of(struct offline_batch *self, unsigned place)
{
	bool was_found = self->found >> place & 1;
	struct flow *flow = was_found ? self->work.flows[place] : NULL;

	if (was_found ? self->outdated : self->has_learned)
		flow = find_again(self, place).flow;
	return check_timeouts(self, place, flow);
}

/* Returns whether the packet is still the flow's. */
static bool judge_syn(struct offline_batch *self, unsigned place, struct flow *flow,
                      uint32_t decision)
{
	enum syn_outcome outcome = match_syn(&self->work, place, flow, decision);

	if (outcome != SYN_BEGINS_ANEW)
		return outcome == SYN_BELONGS;
	if (!learn_may_end_connection(flow))
		return true;
	self->work.superseding |= (uint64_t)1 << place;
	return false;
}

/* `decision` is DECISION_ABSENT for the packet that the flow has just been learned from. */
static void count(struct offline_batch *self, unsigned place, struct flow *flow, uint32_t decision)
{
	struct cuckooflow *engine = self->engine;
	const struct flow_counter *counter = &self->work.worker->counter;
	uint64_t time = self->times[place];
	bool opens_record = relaxed_load(&flow->first) == FLOW_NEVER;
	uint8_t state = relaxed_load(&flow->connection);

	/* Without the memory for these, the flow goes by its packets' own times. */
	if (time != self->clock || flow->extended) {
		if (decision == DECISION_ABSENT)
			relaxed_store(&flow->first, FLOW_NEVER);
		ageing_note_clock(&engine->ageing, flow, time, self->clock);
	}
	if (opens_record && time < relaxed_load(&flow->last))
		counters_rewind(&engine->table.counters, flow);
	if (decision == DECISION_ABSENT)
		decide_count(&self->work, place, flow, counter, time);
	else
		decide_hit(&self->work, place, flow, decision, counter, time);
	if ((opens_record && engine->ageing.active_timeout) || time > self->clock ||
	    (relaxed_load(&flow->connection) != state &&
	     (engine->ageing.close_timeout | engine->ageing.established_timeout)))
		ageing_watch(&engine->ageing, find_again(self, place));
}

static void learn(struct offline_batch *self, unsigned place)
{
	struct classification *work = &self->work;
	struct flow_table *table = &self->engine->table;
	const uint64_t evicted = table->evicted;
	struct flow_ref ref = {0};
	struct miss miss;

	if (work->superseding >> place & 1) {
		learn_end_connection(self->engine, find_again(self, place));
		flow_table_synchronize(table);
		self->outdated = true;
	}
	classify_write_miss(work, place, self->times[place], &miss);
	if (flow_table_is_full(table))
		apply_timeouts(self);
	if (learn_flow(self->engine, &miss, &ref) == 0) {
		self->has_learned = true;
		count(self, place, ref.flow, DECISION_ABSENT);
	} else if (table->config.stateful) {
		work->without_entry |= (uint64_t)1 << place;
		classify_drop(work, (uint64_t)1 << place);
	}
	self->outdated |= table->evicted != evicted;
}

static void classify_miss(struct offline_batch *self, unsigned place)
{
	const struct cuckooflow_config *config = &self->engine->config.given;
	struct classification *work = &self->work;
	const uint64_t bit = (uint64_t)1 << place;

	if (!(self->answered & bit))
		match_policy(work, bit);
	decide_misses(work, bit);
	decide_limits(work, self->clock);
	if (config->learn && !(config->stateful && work->dropped & bit))
		learn(self, place);
}

static void classify_packet(struct offline_batch *self, unsigned place)
{
	struct classification *work = &self->work;
	const uint64_t bit = (uint64_t)1 << place;
	const bool may_be_error = self->engine->config.given.stateful && work->parsed.icmp & bit;
	struct flow *flow;
	uint32_t decision;

	if (may_be_error)
		apply_timeouts(self); /* for the flow that it may quote */
	flow = flow_of(self, place);
	decision = flow ? flow_table_decision(&self->engine->table, flow, 0) : DECISION_ABSENT;
	if (may_be_error && (!flow || decision & DECISION_LEARNED))
		stateful_relate_errors(work, bit);

	if (work->related & bit) {
		decide_limits(work, self->clock);
	} else if (!flow ||
	           (decision & DECISION_LEARNED && !judge_syn(self, place, flow, decision))) {
		classify_miss(self, place);
	} else {
		count(self, place, flow, decision);
		decide_limits(work, self->clock);
		work->hits |= bit;
	}
}

static bool has_tunnel(const struct decap *decap, struct tunnel tunnel)
{
	return tunnel.port ? decap_by_port(decap, tunnel.port) != NULL
	                   : decap->kinds >> tunnel.kind & 1;
}

/* Those that the engine was not asked to open. */
static void note_unasked_tunnels(const struct classification *work)
{
	struct cuckooflow *engine = work->worker->engine;
	const struct packet_parser parser = {.decap = engine->usual_tunnels};
	const struct parsed_batch *parsed = &work->parsed;

	CUCKOO_FOR_EACH_BIT(i, classify_ip_packets(work)) {
		const struct flow_key *key = burst_stored_key(parsed, i);
		bool is_unasked = false;
		struct packet packet;

		if (!decap_covers(&parser.decap, key->proto,
		                  parsed->reversed >> i & 1 ? key->sport : key->dport))
			continue;
		burst_parse_frame(&packet, &parser, work->burst, work->first + i, TUNNEL_DEPTH_ANY);
		for (unsigned depth = 0; packet.kind == PACKET_IP && depth < packet.depth;
		     depth++) {
			is_unasked |= !has_tunnel(&engine->config.decap, packet.tunnels[depth]);
			decap_add(&engine->fuller_decap, packet.tunnels[depth]);
		}
		engine->tunnels_unasked += is_unasked;
	}
}

static unsigned classify_batch(struct cuckooflow_worker *worker,
                               const struct cuckooflow_burst *burst, unsigned first,
                               uint8_t verdicts[])
{
	struct cuckooflow *engine = worker->engine;
	struct offline_batch self;
	struct classification *work = &self.work;
	uint8_t own_verdicts[BATCH_MAX];
	unsigned diverted;

	self.engine = engine;
	self.times = burst->times + first;
	self.clock_times = burst_clock_times(burst) + first;
	self.clock = RTE_MAX(engine->ageing.now, self.clock_times[0]);
	apply_timeouts(&self);
	while (bans_expire(engine))
		;

	classify_init(work, worker, engine_generation(engine, 0), burst, first, own_verdicts);
	tunnels_parse(work);
	note_unasked_tunnels(work);
	classify_begin(work);
	classify_look_up(work);
	self.found = work->hits;
	self.outdated = self.has_learned = false;
	work->banned = match_bans(work, classify_ip_packets(work));
	work->hits = 0;
	CUCKOO_FOR_EACH_BIT(i, engine->changeover.change ? self.found : 0) {
		if (flow_table_decision(&engine->table, work->flows[i], 0) == DECISION_ABSENT)
			self.found &= ~((uint64_t)1 << i);
	}
	self.answered = classify_ip_packets(work) & ~self.found;
	match_policy(work, self.answered);

	for (unsigned i = 0; i < work->parsed.count; i++) {
		self.clock = RTE_MAX(self.clock, self.clock_times[i]);
		if (classify_ip_packets(work) >> i & 1)
			classify_packet(&self, i);
	}
	apply_timeouts(&self);
	flow_table_maintain(&engine->table);
	diverted = account_batch(work);
	memcpy(verdicts, own_verdicts, work->parsed.count);
	return diverted;
}

/* Whether one packet can change if the next one's tunnel is opened, which parsing decides. */
static bool tunnels_depend_on_packets(struct cuckooflow *engine)
{
	return engine->config.decap.count > 0 &&
	       tunnels_have_flows(engine, engine_generation(engine, 0)) &&
	       (engine->config.given.bidirectional ||
	        relaxed_load(&engine->table.configured_tunnels) > 0);
}

unsigned classify_offline(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                          uint8_t verdicts[])
{
	/* A ban may end between any two packets. */
	const unsigned size = tunnels_depend_on_packets(worker->engine) ||
	                                      !ban_set_is_empty(&worker->engine->bans)
	                              ? 1
	                              : BATCH_MAX;
	struct cuckooflow_burst so_far = *burst;
	unsigned diverted = 0;

	for (unsigned first = 0; first < burst->count; first += size) {
		so_far.count = RTE_MIN(first + size, burst->count);
		diverted += classify_batch(worker, &so_far, first, verdicts + first);
	}
	return diverted;
}
