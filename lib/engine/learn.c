/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/learn.h"

#include <errno.h>

#include "engine/changeover.h"

static struct flow_packet packet_of(const struct miss *miss)
{
	return (struct flow_packet){miss->time, miss->bytes, miss->tcp_flags, miss->reversed,
	                            miss->key.proto == IPPROTO_TCP};
}

static void prepare(struct cuckooflow *engine, const struct miss *miss, struct new_flow *fresh)
{
	const struct generation *generation = engine_generation(engine, 0);
	struct flow *flow = &fresh->entry.flow;
	uint32_t answer = miss->answer;

	if (miss->generation != generation->number) {
		struct flow_key key = miss->reversed ? flow_key_reversed(&miss->key) : miss->key;

		answer = policy_match_key(&generation->policy, &key, miss->portless);
	}
	new_flow_init(fresh, &miss->key, miss->reversed, CUCKOOFLOW_LEARNED,
	              generation_decision(generation, answer));
	flow->portless = miss->portless;
	flow->first_tcp_flags = miss->tcp_flags;
	flow->first_ingress = miss->ingress;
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

int learn_flow(struct cuckooflow *engine, const struct miss *miss, struct flow_ref *ref)
{
	struct new_flow fresh;
	int result = -ENOMEM;

	prepare(engine, miss, &fresh);
	if (ageing_reserve(&engine->ageing, miss->key.family, 1))
		flow_table_insert(&engine->table, &(struct new_flow *){&fresh}, 1, ref, &result);
	follow_up(engine, *ref, result);
	return result;
}

bool learn_end_connection(struct cuckooflow *engine, struct flow_ref ref, uint8_t tcp_flags,
                          bool supersedes)
{
	uint8_t state = relaxed_load(&ref.flow->connection);

	if (ref.flow->origin != CUCKOOFLOW_LEARNED || ref.flow->listed ||
	    !(connection_is_reused(state, tcp_flags) ||
	      (supersedes && state & CONNECTION_SUPERSEDED)))
		return false;
	flow_table_remove(&engine->table, &ref, 1, ageing_closed_reason(&engine->ageing));
	engine->ageing.expired++;
	return true;
}

/* For a packet that missed although its flow has an entry by now. Returns whether that is new. */
static bool take_late_miss(struct cuckooflow *engine, const struct cuckooflow_worker *worker,
                           struct flow_ref ref, const struct miss *miss)
{
	struct flow_counter counter = worker->counter;
	bool is_new =
		!ref.flow || learn_end_connection(engine, ref, miss->tcp_flags, miss->supersedes);

	if (is_new && learn_flow(engine, miss, &ref) != 0)
		return true;
	counter.id = OWNER_NEVER;
	relaxed_store(flow_ingress_of(ref.flow, miss->reversed), miss->ingress);
	flow_count_any(ref.flow, &counter, packet_of(miss));
	return is_new;
}

/* A new flow starts with its first packet counted, and belongs to the worker that saw that. */
static void learn_family(struct cuckooflow *engine, const struct cuckooflow_worker *worker,
                         const struct miss misses[], unsigned count, enum ip_family family)
{
	struct new_flow flows[CUCKOO_BURST_MAX];
	struct new_flow *fresh[CUCKOO_BURST_MAX];
	struct flow_ref refs[CUCKOO_BURST_MAX];
	int results[CUCKOO_BURST_MAX];
	bool has_room = ageing_reserve(&engine->ageing, family, count);
	bool refs_are_stale = false;
	unsigned taken = 0;

	for (unsigned i = 0; i < count; i++) {
		struct flow *flow = &flows[i].entry.flow;

		if (misses[i].key.family != family)
			continue;
		if (!has_room) {
			engine->refused++;
			continue;
		}
		prepare(engine, &misses[i], &flows[i]);
		atomic_init(&flow->connection,
		            connection_after(relaxed_load(&flow->connection), packet_of(&misses[i]),
		                             worker->counter.bidirectional, false));
		atomic_init(&flow->owner,
		            worker->counter.follows_handshakes ? OWNER_NONE : worker->counter.id);
		atomic_init(&flow_counts_of(flow, flow->reversed)->own,
		            COUNT_PACKET + misses[i].bytes);
		fresh[taken++] = &flows[i];
	}
	flow_table_insert(&engine->table, fresh, taken, refs, results);
	for (unsigned i = 0; i < taken; i++) {
		const struct miss *miss = &misses[fresh[i] - flows];

		follow_up(engine, refs[i], results[i]);
		if (results[i] == -EEXIST)
			refs_are_stale |= take_late_miss(
				engine, worker,
				refs_are_stale ? flow_table_find(&engine->table, &miss->key)
					       : refs[i],
				miss);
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
