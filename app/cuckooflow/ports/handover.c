/* SPDX-License-Identifier: BSD-3-Clause */
#include "handover.h"

#include <stdlib.h>

#define RESERVED_MAX (HANDOVER_RING_SIZE / 2)
#define FULL_RINGS_A_WORKER 8U

/*
 * A worker empties its rings in every round, so of very many only some are full at once. Were more,
 * the ports would find no mbufs until the next round.
 */
unsigned handover_mbufs(const struct streams *streams)
{
	unsigned rings = streams->workers * RTE_MIN(streams->workers - 1, FULL_RINGS_A_WORKER);

	return streams->hands_over ? rings * HANDOVER_RING_SIZE : 0;
}

bool handover_init(struct handover *handover, const struct streams *streams)
{
	size_t size = streams->workers * sizeof(struct inbox);

	*handover = (struct handover){.streams = streams};
	if (!streams->hands_over)
		return true;
	handover->inboxes = aligned_alloc(RTE_CACHE_LINE_SIZE, size);
	if (!handover->inboxes)
		return false;
	memset(handover->inboxes, 0, size);
	for (unsigned to = 0; to < streams->workers; to++) {
		for (unsigned from = 0; from < streams->workers; from++) {
			if (from == to)
				continue;
			handover->inboxes[to].rings[from] = ring_between_workers(
				HANDOVER_RING_SIZE, sizeof(struct handed_packet));
			if (!handover->inboxes[to].rings[from])
				return false;
		}
	}
	return true;
}

void handover_free(struct handover *handover)
{
	for (unsigned to = 0; handover->inboxes && to < handover->streams->workers; to++) {
		for (unsigned from = 0; from < handover->streams->workers; from++)
			free(handover->inboxes[to].rings[from]);
	}
	free(handover->inboxes);
}

uint16_t handover_reserve(struct handover *handover, uint16_t wanted)
{
	unsigned reserved = handover->reserved;
	unsigned granted;

	if (!handover->inboxes)
		return wanted;
	do
		granted = RTE_MIN((unsigned)wanted, RESERVED_MAX - RTE_MIN(reserved, RESERVED_MAX));
	while (!atomic_compare_exchange_weak(&handover->reserved, &reserved, reserved + granted));
	return (uint16_t)granted;
}

/* Returns how many were lost. */
static unsigned enqueue(struct inbox *inbox, unsigned from, const struct handed_packet packets[],
                        unsigned count, unsigned kept_free)
{
	struct rte_ring *ring = inbox->rings[from];
	unsigned room = RTE_MAX(rte_ring_free_count(ring), kept_free) - kept_free;
	unsigned taken = rte_ring_sp_enqueue_burst_elem(ring, packets, sizeof(*packets),
	                                                RTE_MIN(count, room), NULL);

	atomic_exchange(&inbox->has_packets, true);
	for (unsigned i = taken; i < count; i++)
		rte_pktmbuf_free(packets[i].mbuf);
	return count - taken;
}

unsigned handover_send(struct handover *handover, unsigned from, const struct stream *stream,
                       const struct cuckooflow_burst *burst, struct rte_mbuf *mbufs[],
                       uint8_t verdicts[], _Atomic uint64_t *lost)
{
	const uint32_t place = (uint32_t)(stream - handover->streams->list);
	const unsigned kept_free = handover->streams->files && !stream->is_file ? RESERVED_MAX : 0;
	struct handed_packet packets[CUCKOOFLOW_BURST_MAX];
	uint8_t owners[CUCKOOFLOW_BURST_MAX];
	unsigned count = 0;
	unsigned stay = 0;

	for (unsigned i = 0; i < burst->count; i++) {
		if (verdicts[i] == CUCKOOFLOW_HAND_OVER) {
			owners[count] = burst->handovers[i].worker;
			packets[count++] = (struct handed_packet){mbufs[i], place,
			                                          burst->handovers[i].is_settled};
		} else {
			mbufs[stay] = mbufs[i];
			verdicts[stay++] = verdicts[i];
		}
	}
	while (count > 0) {
		struct handed_packet chosen[CUCKOOFLOW_BURST_MAX];
		const uint8_t owner = owners[0];
		unsigned taken = 0;
		unsigned left = 0;

		for (unsigned i = 0; i < count; i++) {
			bool take = owners[i] == owner;

			chosen[taken] = packets[left] = packets[i];
			owners[left] = owners[i];
			taken += take;
			left += !take;
		}
		counter_add(lost,
		            enqueue(&handover->inboxes[owner], from, chosen, taken, kept_free));
		count = left;
	}
	return stay;
}

unsigned handover_take(struct handover *handover, unsigned from, unsigned to,
                       struct handed_packet packets[HANDOVER_RING_SIZE])
{
	struct rte_ring *ring = handover->inboxes[to].rings[from];

	return ring ? rte_ring_sc_dequeue_burst_elem(ring, packets, sizeof(*packets),
	                                             HANDOVER_RING_SIZE, NULL)
	            : 0;
}
