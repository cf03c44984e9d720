/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The rings on which packets go, unjudged, to the worker that owns their flow.
 *
 * Contract: there is a ring from each worker to each other, and nobody ever waits for one, so no
 * two workers can wait for each other. A live packet that finds no room is lost. A packet from a
 * file always finds room: it is read only if handover_reserve() allows, and live packets leave as
 * many places free in every ring as can be reserved in all.
 */
#ifndef APP_HANDOVER_H
#define APP_HANDOVER_H

#include <stdatomic.h>

#include "streams.h"

#define HANDOVER_RING_SIZE 512U

struct handed_packet {
	struct rte_mbuf *mbuf;
	uint32_t stream; /* that it came in on, by its place in the plan */
	bool is_settled;
};

struct inbox {
	/* Senders set it and its worker clears it, by exchanges, which order it with the rings. */
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_bool has_packets;
	struct rte_ring *rings[CUCKOOFLOW_WORKERS_MAX]; /* constant; from each other worker */
};

struct handover {
	/* Constant. */
	const struct streams *streams;
	struct inbox *inboxes; /* by worker; NULL if nothing is ever handed over */

	/* Written by all workers: packets from files that are being read, or await a verdict. */
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_uint reserved;
};

/* How many mbufs to allow for those that wait in the rings. */
unsigned handover_mbufs(const struct streams *streams);

/* Returns false when out of memory. Free it either way. */
bool handover_init(struct handover *handover, const struct streams *streams);
void handover_free(struct handover *handover);

/* How many of the packets that it wants a worker may read from a file just now. */
uint16_t handover_reserve(struct handover *handover, uint16_t wanted);

/* For fragments from a file that have waited unreserved. Very many at once may find no room. */
static inline void handover_reserve_again(struct handover *handover, unsigned count)
{
	if (handover->inboxes)
		handover->reserved += count;
}

/* For reserved packets that have their verdicts, or that the file did not have. */
static inline void handover_release(struct handover *handover, unsigned count)
{
	if (handover->inboxes)
		handover->reserved -= count;
}

/*
 * Hands over the packets of a burst that have that verdict, and takes them out of `mbufs` and
 * `verdicts`. Returns how many are left. Those that find no room are freed, and added to `*lost`.
 */
unsigned handover_send(struct handover *handover, unsigned from, const struct stream *stream,
                       const struct cuckooflow_burst *burst, struct rte_mbuf *mbufs[],
                       uint8_t verdicts[], _Atomic uint64_t *lost);

/* After it says yes, the worker must call handover_take() for every sender. */
static inline bool handover_has_packets(struct handover *handover, unsigned worker)
{
	return handover->inboxes && handover->inboxes[worker].has_packets &&
	       atomic_exchange(&handover->inboxes[worker].has_packets, false);
}

/* Empties one ring, and returns how many packets it had. */
unsigned handover_take(struct handover *handover, unsigned from, unsigned to,
                       struct handed_packet packets[HANDOVER_RING_SIZE]);

#endif
