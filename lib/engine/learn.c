/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/learn.h"

#include <errno.h>

#include "engine/changeover.h"

/* Returns false when out of memory. */
static bool prepare(struct cuckooflow *engine, const struct miss *miss, struct new_flow *fresh)
{
	struct generation *generation = engine_generation(engine, 0);
	uint32_t answer = miss->answer;
	uint32_t decision;

	if (miss->generation != generation->number) {
		struct flow_key key = miss->reversed ? flow_key_reversed(&miss->key) : miss->key;

		answer = policy_match_key(&generation->policy, &key, miss->portless);
	}
	decision = generation_decision(generation, &engine->table.decisions, answer);
	new_flow_init(fresh, &miss->key, miss->reversed, CUCKOOFLOW_LEARNED, decision);
	fresh->entry.flow.portless = miss->portless;
	atomic_init(&fresh->entry.flow.first, miss->time);
	atomic_init(&fresh->entry.flow.last, miss->time);
	atomic_init(&fresh->entry.flow.tcp_flags, miss->tcp_flags);
	atomic_init(flow_ingress_of(&fresh->entry.flow, miss->reversed), miss->ingress);
	return decision != DECISION_ABSENT;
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

	if (prepare(engine, miss, &fresh) && ageing_reserve(&engine->ageing, miss->key.family, 1))
		flow_table_insert(&engine->table, &(struct new_flow *){&fresh}, 1, ref, &result);
	follow_up(engine, *ref, result);
	return result;
}

/* For a packet that missed while its flow was on the way here. */
static void count_late_miss(struct cuckooflow *engine, struct flow *flow, const struct miss *miss)
{
	const struct flow_counter counter = {&engine->table.counters.spills, OWNER_NEVER};

	relaxed_store(flow_ingress_of(flow, miss->reversed), miss->ingress);
	flow_count_any(
		flow, &counter,
		(struct flow_packet){miss->time, miss->bytes, miss->tcp_flags, miss->reversed});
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
	unsigned taken = 0;

	for (unsigned i = 0; i < count; i++) {
		struct flow *flow = &flows[i].entry.flow;

		if (misses[i].key.family != family)
			continue;
		if (!has_room || !prepare(engine, &misses[i], &flows[i])) {
			engine->refused++;
			continue;
		}
		atomic_init(&flow->owner, worker->counter.id);
		atomic_init(&flow_counts_of(flow, flow->reversed)->own,
		            COUNT_PACKET + misses[i].bytes);
		fresh[taken++] = &flows[i];
	}
	flow_table_insert(&engine->table, fresh, taken, refs, results);
	for (unsigned i = 0; i < taken; i++) {
		const struct miss *miss = &misses[fresh[i] - flows];

		follow_up(engine, refs[i], results[i]);
		if (results[i] == -EEXIST)
			count_late_miss(engine, refs[i].flow, miss);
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
