/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The last step of the packet path. Every mbuf given here is sent or freed, and a loss counted.
 *
 * Contract: a transmitter belongs to one worker. Any thread may read its counters.
 */
#ifndef APP_TRANSMIT_H
#define APP_TRANSMIT_H

#include <stdatomic.h>

#include "streams.h"

struct transmitter {
	const struct route **relays; /* other workers' routes to this one's queues */
	unsigned relay_count;
	uint32_t bonds; /* ports whose first queue is this worker's, and that have members */
	uint32_t closed_ports; /* as the gate said at the start of this round */
	uint32_t stalled_ports; /* not worth waiting for, until they take a packet again */

	/* Written by the worker, relaxed. */
	_Atomic uint64_t failed;
	_Atomic uint64_t oversize;
};

/* Sends all the mbufs by one route. */
void transmit(struct transmitter *self, const struct route *route, struct rte_mbuf *mbufs[],
              unsigned count);
/* Sends each mbuf as its verdict says. `paired` is the port for those that pass. */
void transmit_by_verdict(struct transmitter *self, const struct outlet *outlet, uint16_t paired,
                         struct rte_mbuf *mbufs[], uint8_t verdicts[], unsigned count);
/* Sends all that other workers have left for this one to relay, and says if there was any. */
bool transmit_relays(struct transmitter *self);

/* A bond sends its LACP frames only within a send call, which it needs every 100 ms. */
static inline void transmit_for_bonds(const struct transmitter *self)
{
	struct rte_mbuf *none[1];

	for (uint32_t left = self->bonds & ~self->closed_ports; unlikely(left); left &= left - 1)
		rte_eth_tx_burst((uint16_t)rte_bsf32(left), 0, none, 0);
}

#endif
