/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The packets that a worker holds, oldest first, until the control thread has given their flows
 * entries. The caller keeps the frames; this keeps their verdicts, and knows which flows wait.
 *
 * Contract: the control thread calls hold_queue_settle(), once for each packet that was added as
 * pending. All else is the worker's.
 */
#ifndef ENGINE_HOLD_QUEUE_H
#define ENGINE_HOLD_QUEUE_H

#include <stdatomic.h>

#include "packet/key.h"

enum hold_state {
	HOLD_PENDING,
	HOLD_CLEARED,
	HOLD_REFUSED,
};

struct held_packet {
	/* Released by hold_queue_settle(), after the flow's insert; pairs with hold_queue_take().
	 */
	_Atomic uint8_t state;
	uint8_t verdict;
	uint8_t port;
	bool is_hit;
	uint32_t bytes;
	uint32_t flow; /* part of its hash */
	uint32_t older; /* the ticket before it in its hash chain */
};

/* Packets get rising tickets, which wrap round. */
struct hold_queue {
	/* Constant. */
	struct held_packet *packets;
	uint32_t *chains; /* the newest ticket of each. A chain ends where its tickets have left */
	uint32_t mask;
	uint64_t seed;

	_Alignas(64) uint32_t oldest;
	uint32_t count;
	uint32_t counts_by_port[32];
};

/* For the ports in the mask. Returns false when out of memory. Free it either way. */
bool hold_queue_init(struct hold_queue *queue, uint32_t ports, uint64_t seed);
void hold_queue_free(struct hold_queue *queue);

/* Each port has a share of its own, so that a flood on one leaves room for the others. */
static inline bool hold_queue_has_room(const struct hold_queue *queue, uint8_t port)
{
	return queue->counts_by_port[port] < CUCKOOFLOW_HOLD_MAX && queue->count <= queue->mask;
}

/* These two take a key as a flow table has it. The second returns the packet's ticket. */
bool hold_queue_has_flow(const struct hold_queue *queue, const void *key, enum ip_family family);
uint32_t hold_queue_add(struct hold_queue *queue, const void *key, enum ip_family family,
                        const struct held_packet *packet);

/* The oldest packet, unless that is pending. It is valid until the next add. */
const struct held_packet *hold_queue_take(struct hold_queue *queue);

static inline void hold_queue_settle(const struct hold_queue *queue, uint32_t ticket,
                                     bool has_entry)
{
	atomic_store_explicit(&queue->packets[ticket & queue->mask].state,
	                      has_entry ? HOLD_CLEARED : HOLD_REFUSED, memory_order_release);
}

#endif
