/* SPDX-License-Identifier: BSD-3-Clause */
#include "transmit.h"

#include "base/clock.h"

/* How long packets from a file wait for a port that takes nothing. */
#define PATIENCE (2 * MICROS_PER_SECOND)

static unsigned offer_to_owner(const struct route *route, struct rte_mbuf *mbufs[], unsigned count)
{
	return rte_ring_sp_enqueue_burst(route->handoff, (void **)mbufs, count, NULL);
}

static unsigned offer_to_port(const struct route *route, struct rte_mbuf *mbufs[], unsigned count)
{
	return rte_eth_tx_burst(route->port, route->queue, mbufs, (uint16_t)count);
}

static void give_up(struct worker *worker, struct rte_mbuf *mbufs[], unsigned count)
{
	counter_add(&worker->classifier->tx_failed, count, false);
	rte_pktmbuf_free_bulk(mbufs, count);
}

static void send_on_own_queue(struct worker *worker, const struct route *route,
                              struct rte_mbuf *mbufs[], unsigned count)
{
	uint32_t port = 1U << route->port;
	unsigned sent = offer_to_port(route, mbufs, count);

	if (unlikely(sent < count) && route->patient && !(worker->stalled_ports & port)) {
		uint64_t deadline = live_clock() + PATIENCE;

		while (sent < count && live_clock() < deadline)
			sent += offer_to_port(route, mbufs + sent, count - sent);
	}
	if (likely(sent == count)) {
		worker->stalled_ports &= ~port;
		return;
	}
	worker->stalled_ports |= port;
	give_up(worker, mbufs + sent, count - sent);
}

static void hand_over(struct worker *worker, const struct route *route, struct rte_mbuf *mbufs[],
                      unsigned count)
{
	unsigned taken = offer_to_owner(route, mbufs, count);

	/* The other worker may be waiting for this one in just the same way. */
	while (taken < count && route->patient) {
		transmit_handoffs(worker);
		taken += offer_to_owner(route, mbufs + taken, count - taken);
	}
	if (taken < count)
		give_up(worker, mbufs + taken, count - taken);
}

void transmit_handoffs(struct worker *worker)
{
	struct rte_mbuf *mbufs[HANDOFF_RING_SIZE];

	for (unsigned i = 0; i < worker->handoff_count; i++) {
		const struct route *route = worker->handoffs[i];
		unsigned count = rte_ring_sc_dequeue_burst(route->handoff, (void **)mbufs,
		                                           HANDOFF_RING_SIZE, NULL);

		if (count > 0)
			send_on_own_queue(worker, route, mbufs, count);
	}
}

static void deliver(struct worker *worker, const struct stream *stream, uint8_t fate,
                    struct rte_mbuf *mbufs[], unsigned count)
{
	const struct route *route;

	if (fate == FATE_DROP) {
		rte_pktmbuf_free_bulk(mbufs, count);
		return;
	}
	route = &stream->routes[fate];
	if (route->handoff)
		hand_over(worker, route, mbufs, count);
	else
		send_on_own_queue(worker, route, mbufs, count);
}

void transmit_batch(struct worker *worker, const struct stream *stream, struct rte_mbuf *mbufs[],
                    uint64_t incomplete)
{
	uint8_t *fates = worker->batch.fates;
	unsigned count = worker->batch.count;

	if (worker->options->forward_mode == FORWARD_RXONLY) {
		rte_pktmbuf_free_bulk(mbufs, count);
		return;
	}
	CUCKOO_FOR_EACH_BIT(i, incomplete) {
		counter_add(&worker->classifier->tx_failed, fates[i] != FATE_DROP, false);
		counter_add(&worker->classifier->tx_oversize, fates[i] != FATE_DROP, false);
		fates[i] = FATE_DROP;
	}
	/* A port gets its packets in the order of arrival, whether passed or forwarded to it. */
	for (unsigned i = 0; i < count; i++)
		fates[i] = fates[i] == FATE_PASS ? (uint8_t)stream->port->paired : fates[i];
	while (count > 0) {
		struct rte_mbuf *chosen[BATCH_MAX];
		uint8_t fate = fates[0];
		unsigned taken = 0;
		unsigned left = 0;

		for (unsigned i = 0; i < count; i++) {
			bool take = fates[i] == fate;

			chosen[taken] = mbufs[left] = mbufs[i];
			fates[left] = fates[i];
			taken += take;
			left += !take;
		}
		deliver(worker, stream, fate, chosen, taken);
		count = left;
	}
}
