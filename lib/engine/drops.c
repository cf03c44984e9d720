/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The sample of dropped packets.
 *
 * Contract: each worker fills a ring of its own, which the control thread empties. Workers compete
 * for a decider's next sample with one compare-and-swap, and in between only read its time.
 */
#include "engine/stages.h"

#define SAMPLE_GAP 100000U /* microseconds */

/* While the ring is full no sample is taken, so the drops count in a later one's `skipped`. */
static __rte_noinline void take_sample(const struct classification *work, unsigned place,
                                       unsigned count)
{
	const struct cuckooflow_burst *burst = work->burst;
	const uint32_t decider = decision_decider(work->decisions[place]);
	const struct generation *generation = work->generation;
	struct decider_state *state = &generation->states[decider];
	struct drop_ring *ring = &work->worker->drops;
	const uint64_t head = relaxed_load(&ring->head);
	struct cuckooflow_detail details[BATCH_MAX];
	uint64_t due = relaxed_load(&state->sample_due);
	uint64_t total = 0;
	uint64_t before;

	if (head - atomic_load_explicit(&ring->tail, memory_order_acquire) == DROP_RING_SIZE ||
	    work->now < due ||
	    !atomic_compare_exchange_strong(&state->sample_due, &due, work->now + SAMPLE_GAP))
		return;
	for (unsigned i = 0; i < generation->workers; i++)
		total += relaxed_load(&generation_counts(generation, i)[decider].dropped);
	total -= count - 1;
	/* A worker that was descheduled here may find that a later sample has overtaken it. */
	before = atomic_exchange(&state->drops_sampled, total);
	account_describe(work, details);
	ring->slots[head % DROP_RING_SIZE] = (struct cuckooflow_drop){
		details[place],
		.time = work->worker->is_offline ? burst->times[work->first + place] : work->now,
		.skipped = total > before ? total - before - 1 : 0,
		.in_port = burst->has_port ? burst->port : burst->interface};
	atomic_store_explicit(&ring->head, head + 1, memory_order_release);
}

/* If they are alike, as in a flood, the first stands for the rest. */
void drops_sample(const struct classification *work, uint64_t dropped, bool are_alike)
{
	struct decider_count *counts = generation_counts(work->generation, work->worker->number);
	const unsigned count = are_alike ? bit_count(dropped) : 1;

	CUCKOO_FOR_EACH_BIT(i, are_alike ? dropped & -dropped : dropped) {
		const uint32_t decider = decision_decider(work->decisions[i]);

		relaxed_add(&counts[decider].dropped, count);
		if (unlikely(work->now >=
		             relaxed_load(&work->generation->states[decider].sample_due)))
			take_sample(work, i, count);
	}
}

/* The workers take turns, so that a busy one cannot crowd out the others. */
const struct cuckooflow_drop *cuckooflow_next_drop(struct cuckooflow *engine)
{
	const unsigned workers = engine->config.given.workers;

	for (unsigned i = 0; i < workers; i++) {
		struct drop_ring *ring = &engine->workers[engine->drop_turn++ % workers].drops;
		const uint64_t tail = relaxed_load(&ring->tail);

		if (tail == atomic_load_explicit(&ring->head, memory_order_acquire))
			continue;
		engine->drop = ring->slots[tail % DROP_RING_SIZE];
		atomic_store_explicit(&ring->tail, tail + 1, memory_order_release);
		return &engine->drop;
	}
	return NULL;
}
