/* SPDX-License-Identifier: BSD-3-Clause */
/* Spills are rare, so every access is sequentially consistent. */
#include "flow/spill.h"

#include <sched.h>

static uint64_t excess_of(uint64_t counts)
{
	return (counts & COUNT_HIGH_BYTES ? COUNT_HIGH_BYTES - COUNT_KEPT_BYTES : 0) +
	       (counts & COUNT_HIGH_PACKETS ? COUNT_HIGH_PACKETS - COUNT_KEPT_PACKETS * COUNT_PACKET
	                                    : 0);
}

static void post(struct spill_queue *queue, _Atomic uint64_t *word, struct spill spilled,
                 bool takes_all)
{
	uint64_t place = queue->posted;
	uint64_t counts = *word;

	do {
		if (counts == 0 || place == queue->taken + SPILL_QUEUE_SIZE)
			return;
	} while (!atomic_compare_exchange_weak(&queue->posted, &place, place + 1));
	do
		spilled.amount = takes_all ? counts : excess_of(counts);
	while (!atomic_compare_exchange_weak(word, &counts, counts - spilled.amount));
	queue->slots[place % SPILL_QUEUE_SIZE].spill = spilled;
	queue->slots[place % SPILL_QUEUE_SIZE].ready = true;
}

void spill(struct spill_queue *queue, _Atomic uint64_t *word, void *flow, bool reverse)
{
	post(queue, word, (struct spill){flow, .reverse = reverse}, false);
}

void spill_all(struct spill_queue *queue, _Atomic uint64_t *word, void *flow, bool reverse)
{
	post(queue, word, (struct spill){flow, .reverse = reverse}, true);
}

struct spill spill_queue_take(struct spill_queue *queue)
{
	uint64_t place = queue->taken % SPILL_QUEUE_SIZE;
	struct spill taken;

	while (!queue->slots[place].ready)
		sched_yield();
	taken = queue->slots[place].spill;
	queue->slots[place].ready = false;
	queue->taken++;
	return taken;
}
