/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * When a configured flow's count word is high, the
 * thread that added to it takes a fixed amount out and queues that for the control thread, which
 * keeps wide counts for the few flows that need them.
 *
 * Contract: any thread may call spill() and spill_all(), which never wait. The rest is the control
 * thread's. What it has read from count words is whole if spill_queue_is_empty() is true
 * afterwards.
 */
#ifndef FLOW_SPILL_H
#define FLOW_SPILL_H

#include <stdatomic.h>

#include "flow/count_word.h"

/* What a spill leaves in a word, at least. Each is more than any cutoff. */
#define COUNT_KEPT_PACKETS ((uint64_t)7 << 24)
#define COUNT_KEPT_BYTES (COUNT_HIGH_BYTES / 2)

/* It lasts for 68 billion packets or 70 TB of a stalled control thread. */
#define SPILL_QUEUE_SIZE 4096U

struct spill {
	void *flow;
	uint64_t amount; /* a count word */
	bool reverse;
};

/* All zero is an empty queue. */
struct spill_queue {
	_Atomic uint64_t posted; /* by any thread, before it takes the amount out */
	_Atomic uint64_t taken; /* by the control thread, once it has cleared the slot */
	struct {
		struct spill spill;
		atomic_bool ready; /* set by the poster, after `spill` */
	} slots[SPILL_QUEUE_SIZE];
};

/* If the queue is full, it does nothing, and the flow's next packet tries again. */
void spill(struct spill_queue *queue, _Atomic uint64_t *word, void *flow, bool reverse);

/* The same for all that a word holds, which must be one that no thread owns. */
void spill_all(struct spill_queue *queue, _Atomic uint64_t *word, void *flow, bool reverse);

static inline bool spill_queue_is_empty(const struct spill_queue *queue)
{
	return queue->posted == queue->taken;
}

/* From a queue that is not empty. It waits for a poster that is halfway. */
struct spill spill_queue_take(struct spill_queue *queue);

#endif
