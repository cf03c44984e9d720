/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/drops.h"

#define SAMPLE_GAP 100000U /* microseconds */

/* While the ring is full no sample is taken, so the drops count in a later one's `skipped`. */
struct cuckooflow_drop *drops_claim(const struct classification *work, unsigned place,
                                    unsigned count)
{
	const struct cuckooflow_burst *burst = work->burst;
	const uint32_t decider = decision_decider(work->decisions[place]);
	const struct deciders *deciders = &work->generation->deciders;
	struct drop_mark *mark = &deciders->drop_marks[decider];
	struct drop_ring *ring = &work->worker->drops;
	const uint64_t head = relaxed_load(&ring->head);
	struct cuckooflow_drop *drop = &ring->slots[head % DROP_RING_SIZE];
	uint64_t due = relaxed_load(&mark->due);
	uint64_t total = 0;
	uint64_t before;

	if (head - atomic_load_explicit(&ring->tail, memory_order_acquire) == DROP_RING_SIZE ||
	    work->now < due ||
	    !atomic_compare_exchange_strong(&mark->due, &due, work->now + SAMPLE_GAP))
		return NULL;
	for (unsigned i = 0; i < deciders->workers; i++)
		total += relaxed_load(&deciders_row(deciders, i)[decider].dropped);
	total -= count - 1;
	/* A worker that was descheduled here may find that a later sample has overtaken it. */
	before = atomic_exchange(&mark->reported, total);
	*drop = (struct cuckooflow_drop){
		.time = work->worker->is_offline ? burst->times[work->first + place] : work->now,
		.skipped = total > before ? total - before - 1 : 0,
		.in_port = burst->has_port ? burst->port : burst->interface};
	return drop;
}

void drops_publish(struct cuckooflow_worker *worker)
{
	atomic_fetch_add_explicit(&worker->drops.head, 1, memory_order_release);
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
