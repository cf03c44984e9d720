/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Timeouts must apply before each packet. But only a packet of a flow that is due, or one that
 * finds the table full, could tell whether they have. So they are applied for those, and otherwise
 * once for the whole batch, whose lookups then need not be cut apart.
 */
#include "engine/offline.h"

#include <errno.h>

#include "engine/classify.h"
#include "engine/learn.h"
#include "engine/tunnels.h"

struct offline_batch {
	struct classification work;
	struct cuckooflow *engine;
	const uint64_t *times;
	const uint64_t *clock_times;
	uint64_t clock; /* the greatest time so far */
	uint64_t found; /* the packets whose lookup hit */
	bool outdated; /* flows have ended since the lookup */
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

/* Returns the flow, or NULL if it has ended by now or this packet ends it. */
static struct flow *check_end(struct offline_batch *self, unsigned place, struct flow *flow)
{
	uint8_t tcp_flags = self->work.parsed.tcp_flags[place];

	flow = check_timeouts(self, place, flow);
	if (!flow || !connection_is_reused(relaxed_load(&flow->connection), tcp_flags) ||
	    !self->engine->config.given.learn ||
	    !learn_end_connection(self->engine, find_again(self, place), tcp_flags, false))
		return flow;
	flow_table_synchronize(&self->engine->table);
	self->outdated = true;
	return NULL;
}

static void count(struct offline_batch *self, unsigned place, struct flow *flow, bool is_new)
{
	struct cuckooflow *engine = self->engine;
	uint64_t time = self->times[place];
	bool opens_record = relaxed_load(&flow->first) == FLOW_NEVER;
	uint8_t state = relaxed_load(&flow->connection);

	/* Without the memory for these, the flow goes by its packets' own times. */
	if (time != self->clock || flow->extended) {
		if (is_new)
			relaxed_store(&flow->first, FLOW_NEVER);
		ageing_note_clock(&engine->ageing, flow, time, self->clock);
	}
	if (opens_record && time < relaxed_load(&flow->last))
		counters_rewind(&engine->table.counters, flow);
	classify_hit(&self->work, place, flow, flow_table_decision(&engine->table, flow, 0), time);
	if ((opens_record && engine->ageing.active_timeout) || time > self->clock ||
	    (relaxed_load(&flow->connection) != state &&
	     (engine->ageing.close_timeout | engine->ageing.established_timeout)))
		ageing_watch(&engine->ageing, find_again(self, place));
}

/* Returns the flow, and sets `is_new` unless an earlier packet of the batch has brought it. */
static struct flow *learn(struct offline_batch *self, unsigned place, bool *is_new)
{
	struct flow_ref ref = {0};
	struct miss miss;
	int result;

	classify_write_miss(&self->work, place, self->times[place], &miss);
	if (flow_table_is_full(&self->engine->table))
		apply_timeouts(self);
	result = learn_flow(self->engine, &miss, &ref);
	if (result == -EEXIST && !check_end(self, place, ref.flow))
		result = learn_flow(self->engine, &miss, &ref);
	*is_new = result == 0;
	return result == 0 || result == -EEXIST ? ref.flow : NULL;
}

static void classify_packet(struct offline_batch *self, unsigned place)
{
	struct classification *work = &self->work;
	uint64_t bit = (uint64_t)1 << place;
	struct flow *flow = NULL;
	bool is_new = false;

	if (self->found & bit) {
		flow = check_end(self, place,
		                 self->outdated ? find_again(self, place).flow
		                                : work->flows[place]);
		if (!flow)
			work->answers[place] = policy_match_key(
				&work->generation->policy,
				(struct flow_key[]){burst_packet_key(&work->parsed, place)},
				work->parsed.unmatched_fragments & bit);
	}
	if (!flow && self->engine->config.given.learn)
		flow = learn(self, place, &is_new);
	if (flow)
		count(self, place, flow, is_new);
	else
		classify_misses(work, bit);
	work->hits |= flow && !is_new ? bit : 0;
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

	classify_init(work, worker, engine_generation(engine, 0), burst, own_verdicts);
	tunnels_parse(work, first);
	tunnels_note_unasked(work, first);
	classify_begin(work);
	classify_look_up(work);
	self.found = work->hits;
	self.outdated = false;
	work->hits = 0;
	CUCKOO_FOR_EACH_BIT(i, engine->changeover.change ? self.found : 0) {
		if (flow_table_decision(&engine->table, work->flows[i], 0) == DECISION_ABSENT)
			self.found &= ~((uint64_t)1 << i);
	}
	classify_match(work, classify_ip_packets(work) & ~self.found);

	for (unsigned i = 0; i < work->parsed.count; i++) {
		self.clock = RTE_MAX(self.clock, self.clock_times[i]);
		if (classify_ip_packets(work) >> i & 1)
			classify_packet(&self, i);
	}
	apply_timeouts(&self);
	flow_table_maintain(&engine->table);
	diverted = classify_end(work);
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
	const unsigned size = tunnels_depend_on_packets(worker->engine) ? 1 : BATCH_MAX;
	struct cuckooflow_burst so_far = *burst;
	unsigned diverted = 0;

	for (unsigned first = 0; first < burst->count; first += size) {
		so_far.count = RTE_MIN(first + size, burst->count);
		diverted += classify_batch(worker, &so_far, first, verdicts + first);
	}
	return diverted;
}
