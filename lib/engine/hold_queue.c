/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/hold_queue.h"

#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "sketch/scramble.h"

#define CHAIN_LENGTH_MAX 16U

bool hold_queue_init(struct hold_queue *queue, uint32_t ports, uint64_t seed)
{
	uint32_t size = rte_align32pow2((uint32_t)__builtin_popcount(ports)) * CUCKOOFLOW_HOLD_MAX;

	*queue = (struct hold_queue){calloc(size, sizeof(*queue->packets)),
	                             calloc(size, sizeof(*queue->chains)), size - 1, seed};
	return queue->packets && queue->chains;
}

void hold_queue_free(struct hold_queue *queue)
{
	free(queue->packets);
	free(queue->chains);
}

static bool is_held(const struct hold_queue *queue, uint32_t ticket)
{
	return ticket - queue->oldest < queue->count;
}

bool hold_queue_has_flow(const struct hold_queue *queue, const void *key, enum ip_family family)
{
	uint64_t hash = scramble_bytes(queue->seed, key, flow_key_size(family));
	uint32_t ticket = queue->chains[hash & queue->mask];

	for (unsigned i = 0; i < CHAIN_LENGTH_MAX && is_held(queue, ticket); i++) {
		const struct held_packet *packet = &queue->packets[ticket & queue->mask];

		if (packet->flow == hash >> 32)
			return true;
		ticket = packet->older;
	}
	return false;
}

uint32_t hold_queue_add(struct hold_queue *queue, const void *key, enum ip_family family,
                        const struct held_packet *given)
{
	uint64_t hash = scramble_bytes(queue->seed, key, flow_key_size(family));
	uint32_t *chain = &queue->chains[hash & queue->mask];
	const struct held_packet *newest = &queue->packets[*chain & queue->mask];
	/* A busy flow takes one link, and so cannot push the others off the end of the chain. */
	uint32_t older =
		is_held(queue, *chain) && newest->flow == hash >> 32 ? newest->older : *chain;
	uint32_t ticket = queue->oldest + queue->count++;
	struct held_packet *packet = &queue->packets[ticket & queue->mask];

	memcpy(packet, given, sizeof(*packet));
	packet->flow = (uint32_t)(hash >> 32);
	packet->older = older;
	*chain = ticket;
	queue->counts_by_port[packet->port]++;
	return ticket;
}

const struct held_packet *hold_queue_take(struct hold_queue *queue)
{
	const struct held_packet *packet = &queue->packets[queue->oldest & queue->mask];

	if (queue->count == 0 ||
	    atomic_load_explicit(&packet->state, memory_order_acquire) == HOLD_PENDING)
		return NULL;
	queue->oldest++;
	queue->count--;
	queue->counts_by_port[packet->port]--;
	return packet;
}
