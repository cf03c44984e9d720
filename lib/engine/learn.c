/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/learn.h"

#include <errno.h>

#include "engine/changeover.h"
#include "engine/match.h"

static struct flow_packet packet_of(const struct miss *miss)
{
	return (struct flow_packet){miss->time, miss->bytes, miss->tcp_flags, miss->reversed,
	                            miss->key.proto == IPPROTO_TCP};
}

/* Its answer may be that of a policy which has been replaced since. */
static uint32_t decision_of(struct cuckooflow *engine, const struct miss *miss)
{
	const struct generation *generation = engine_generation(engine, 0);
	struct packet packet;

	if (miss->generation == generation->number)
		return generation_decision(generation, miss->answer);
	packet = (struct packet){miss->reversed ? flow_key_reversed(&miss->key) : miss->key,
	                         miss->bytes,
	                         .is_fragment = miss->portless,
	                         .tcp_flags = miss->tcp_flags,
	                         .unmatched_fragment = miss->portless,
	                         .lacks_tcp_flags = miss->flagless,
	                         .port = miss->port};
	return generation_decision(generation, policy_match_packet(&generation->policy, &packet));
}

static void prepare(struct cuckooflow *engine, const struct miss *miss, struct new_flow *fresh)
{
	struct flow *flow = &fresh->entry.flow;

	new_flow_init(fresh, &miss->key, miss->reversed, CUCKOOFLOW_LEARNED,
	              decision_of(engine, miss));
	flow->portless = miss->portless;
	flow->first_tcp_flags = miss->tcp_flags;
	flow->first_port = miss->port;
	atomic_init(&flow->first, miss->time);
	atomic_init(&flow->last, miss->time);
	atomic_init(&flow->tcp_flags, miss->tcp_flags);
	atomic_init(&flow->connection, connection_opened_by(packet_of(miss)));
	atomic_init(flow_ingress_of(flow, miss->reversed), miss->ingress);
}

static void follow_up(struct cuckooflow *engine, struct flow_ref ref, int result)
{
	if (result == 0) {
		engine->learned++;
		if (engine->changeover.change)
			changeover_adopt(engine, ref.flow);
		ageing_watch(&engine->ageing, ref);
	} else if (result != -EEXIST) {
		engine->refused++;
		engine->refused_full += result == -ENOSPC;
	}
}

/* Only a stateful table has flows that give way. Returns whether one did. */
static bool give_way(struct cuckooflow *engine)
{
	return flow_table_give_way(&engine->table,
	                           engine->ageing.is_offline ? SIZE_MAX : GIVE_WAY_STEPS);
}

static int insert(struct cuckooflow *engine, const struct miss *miss, struct flow_ref *ref)
{
	struct new_flow fresh;
	int result = -ENOMEM;

	prepare(engine, miss, &fresh);
	if (ageing_reserve(&engine->ageing, miss->key.family, 1))
		flow_table_insert(&engine->table, &(struct new_flow *){&fresh}, 1, ref, &result);
	return result;
}

/* For a miss whose insert had that result. Short of memory, entries are of use only once free. */
static int insert_again(struct cuckooflow *engine, const struct miss *miss, struct flow_ref *ref,
                        int result)
{
	if ((result != -ENOSPC && result != -ENOMEM) || !give_way(engine))
		return result;
	if (result == -ENOMEM) {
		for (unsigned i = 1; i < CUCKOO_BURST_MAX; i++)
			give_way(engine);
		flow_table_synchronize(&engine->table);
	}
	return insert(engine, miss, ref);
}

int learn_flow(struct cuckooflow *engine, const struct miss *miss, struct flow_ref *ref)
{
	int result = insert_again(engine, miss, ref, insert(engine, miss, ref));

	follow_up(engine, *ref, result);
	return result;
}

void learn_end_connection(struct cuckooflow *engine, struct flow_ref ref)
{
	flow_table_remove(&engine->table, &ref, 1, ageing_closed_reason(&engine->ageing));
	engine->ageing.expired++;
}

/* As a worker would have found, had the entry been there for it. */
static bool begins_anew(struct cuckooflow *engine, const struct flow *flow, const struct miss *miss)
{
	uint8_t state = relaxed_load(&flow->connection);

	return (miss->supersedes && state & CONNECTION_SUPERSEDED) ||
	       (connection_needs_judging(state, miss->tcp_flags, miss->reversed) &&
	        match_syn_ends_flow(engine, engine_generation(engine, 0), state, miss->reversed,
	                            flow_table_decision(&engine->table, flow, 0),
	                            decision_of(engine, miss)));
}

/* For a miss that did not simply get a new entry along with the others. Says if it has one now. */
static bool learn_alone(struct cuckooflow *engine, const struct cuckooflow_worker *worker,
                        const struct miss *miss)
{
	struct flow_ref ref = flow_table_find(&engine->table, &miss->key);
	struct flow_counter counter = worker->counter;

	if (ref.flow && learn_may_end_connection(ref.flow) && begins_anew(engine, ref.flow, miss)) {
		learn_end_connection(engine, ref);
		ref.flow = NULL;
	}
	if (!ref.flow && learn_flow(engine, miss, &ref) != 0)
		return false;
	counter.id = OWNER_NEVER;
	relaxed_store(flow_ingress_of(ref.flow, miss->reversed), miss->ingress);
	flow_count_any(ref.flow, &counter, packet_of(miss));
	return true;
}

static void settle(const struct cuckooflow_worker *worker, const struct miss *miss, bool has_entry)
{
	if (worker->hold.packets)
		hold_queue_settle(&worker->hold, miss->ticket, has_entry);
}

/* A new flow starts with its first packet counted, and belongs to the worker that saw that. */
static void prepare_counted(struct cuckooflow *engine, const struct flow_counter *counter,
                            const struct miss *miss, struct new_flow *fresh)
{
	struct flow *flow = &fresh->entry.flow;

	prepare(engine, miss, fresh);
	atomic_init(&flow->connection,
	            connection_after(relaxed_load(&flow->connection), packet_of(miss),
	                             counter->bidirectional, false));
	atomic_init(&flow->owner, counter->follows_handshakes ? OWNER_NONE : counter->id);
	atomic_init(&flow_counts_of(flow, flow->reversed)->own, COUNT_PACKET + miss->bytes);
}

static void learn_family(struct cuckooflow *engine, const struct cuckooflow_worker *worker,
                         const struct miss misses[], unsigned count, enum ip_family family)
{
	struct flow_table *table = &engine->table;
	struct new_flow flows[CUCKOO_BURST_MAX];
	struct new_flow *fresh[CUCKOO_BURST_MAX];
	struct flow_ref refs[CUCKOO_BURST_MAX];
	int results[CUCKOO_BURST_MAX];
	unsigned taken = 0;

	for (unsigned i = 0; i < count; i++) {
		if (misses[i].key.family != family)
			continue;
		prepare_counted(engine, &worker->counter, &misses[i], &flows[i]);
		results[taken] = -ENOMEM;
		if (table->config.stateful &&
		    relaxed_load(&flows[i].entry.flow.decision) % DECISION_KINDS == DECISION_DROP)
			settle(worker, &misses[i], false);
		else
			fresh[taken++] = &flows[i];
	}
	if (ageing_reserve(&engine->ageing, family, taken))
		flow_table_insert(table, fresh, taken, refs, results);

	/* The new flows come first, while no other step can have removed one. */
	for (unsigned i = 0; i < taken; i++) {
		if (results[i] == 0 || (results[i] != -EEXIST && !table->config.stateful))
			follow_up(engine, refs[i], results[i]);
	}
	for (unsigned i = 0; i < taken; i++) {
		const struct miss *miss = &misses[fresh[i] - flows];

		if (results[i] == -EEXIST || table->config.stateful)
			settle(worker, miss, results[i] == 0 || learn_alone(engine, worker, miss));
	}
}

bool learn_from_ring(struct cuckooflow *engine, const struct cuckooflow_worker *worker,
                     size_t bursts)
{
	struct miss misses[CUCKOO_BURST_MAX];
	unsigned left = worker->misses != NULL;

	for (; left > 0 && bursts > 0; bursts--) {
		unsigned count = rte_ring_sc_dequeue_burst_elem(
			worker->misses, misses, sizeof(*misses), CUCKOO_BURST_MAX, &left);
		unsigned families = 0;

		for (unsigned i = 0; i < count; i++)
			families |= 1U << misses[i].key.family;
		CUCKOO_FOR_EACH_BIT(family, families)
			learn_family(engine, worker, misses, count, family);
	}
	return left > 0;
}
