/* SPDX-License-Identifier: BSD-3-Clause */
/* Spills are rare, so every access is sequentially consistent. */
#include "flow/spill.h"

#include <sched.h>

void spill(struct spill_queue *queue, _Atomic uint64_t *word, void *flow, bool reverse)
{
	uint64_t place = queue->posted;
	uint64_t counts = *word;
	uint64_t amount;

	do {
		if (place == queue->taken + SPILL_QUEUE_SIZE)
			return;
	} while (!atomic_compare_exchange_weak(&queue->posted, &place, place + 1));
	do {
		amount = counts & COUNT_HIGH_BYTES ? COUNT_HIGH_BYTES - COUNT_KEPT_BYTES : 0;
		if (counts & COUNT_HIGH_PACKETS)
			amount += COUNT_HIGH_PACKETS - COUNT_KEPT_PACKETS * COUNT_PACKET;
	} while (!atomic_compare_exchange_weak(word, &counts, counts - amount));
	queue->slots[place % SPILL_QUEUE_SIZE].spill = (struct spill){flow, amount, reverse};
	queue->slots[place % SPILL_QUEUE_SIZE].ready = true;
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
