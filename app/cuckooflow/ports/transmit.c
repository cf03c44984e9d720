/* SPDX-License-Identifier: BSD-3-Clause */
#include "transmit.h"

#include "base/clock.h"
#include "mbuf_frames.h"

/* How long packets from a file wait for a port that takes nothing. */
#define STALL_LIMIT (2 * MICROS_PER_SECOND)

static unsigned offer_to_owner(const struct route *route, struct rte_mbuf *mbufs[], unsigned count)
{
	return rte_ring_sp_enqueue_burst(route->relay, (void **)mbufs, count, NULL);
}

static unsigned offer_to_port(const struct route *route, struct rte_mbuf *mbufs[], unsigned count)
{
	if (route->kernel)
		return kernel_send(route->kernel, mbufs, count);
	return rte_eth_tx_burst(route->port, route->queue, mbufs, (uint16_t)count);
}

static void give_up(struct transmitter *self, struct rte_mbuf *mbufs[], unsigned count)
{
	counter_add(&self->failed, count);
	rte_pktmbuf_free_bulk(mbufs, count);
}

/*
 * A port stops at the first frame that it does not take, and does not say whether the queue is full
 * or the frame is at fault. So each of the others still gets its chance.
 */
static __rte_noinline void send_rest(struct transmitter *self, const struct route *route,
                                     struct rte_mbuf *mbufs[], unsigned count)
{
	uint32_t port = 1U << route->port;
	bool waits = route->lossless && !(self->stalled_ports & port);
	uint64_t deadline = waits ? live_clock() + STALL_LIMIT : 0;
	unsigned refused = 0;

	for (unsigned done = 0; done < count;) {
		unsigned sent = offer_to_port(route, mbufs + done, count - done);

		done += sent;
		if (sent == 0 && route->kernel && errno == EMSGSIZE) {
			counter_add(&self->oversize, 1);
			give_up(self, mbufs + done++, 1);
		} else if (sent == 0 && (!waits || live_clock() >= deadline)) {
			mbufs[refused++] = mbufs[done++];
		}
	}
	self->stalled_ports = refused ? self->stalled_ports | port : self->stalled_ports & ~port;
	give_up(self, mbufs, refused);
}

static void send_on_own_queue(struct transmitter *self, const struct route *route,
                              struct rte_mbuf *mbufs[], unsigned count)
{
	uint32_t port = 1U << route->port;
	unsigned sent;

	if (unlikely(self->closed_ports & port)) {
		give_up(self, mbufs, count);
		return;
	}
	sent = offer_to_port(route, mbufs, count);
	if (likely(sent == count))
		self->stalled_ports &= ~port;
	else
		send_rest(self, route, mbufs + sent, count - sent);
}

static void relay(struct transmitter *self, const struct route *route, struct rte_mbuf *mbufs[],
                  unsigned count)
{
	unsigned taken = offer_to_owner(route, mbufs, count);

	/* The other worker may be waiting for this one in just the same way. */
	while (taken < count && route->lossless) {
		transmit_relays(self);
		taken += offer_to_owner(route, mbufs + taken, count - taken);
	}
	if (taken < count)
		give_up(self, mbufs + taken, count - taken);
}

bool transmit_relays(struct transmitter *self)
{
	struct rte_mbuf *mbufs[RELAY_RING_SIZE];
	bool any = false;

	for (unsigned i = 0; i < self->relay_count; i++) {
		const struct route *route = self->relays[i];
		unsigned count = rte_ring_sc_dequeue_burst(route->relay, (void **)mbufs,
		                                           RELAY_RING_SIZE, NULL);

		if (count > 0)
			send_on_own_queue(self, route, mbufs, count);
		any |= count > 0;
	}
	return any;
}

void transmit(struct transmitter *self, const struct route *route, struct rte_mbuf *mbufs[],
              unsigned count)
{
	if (route->relay)
		relay(self, route, mbufs, count);
	else
		send_on_own_queue(self, route, mbufs, count);
}

/* Joins a chain that is too long for the port. False if the frame cannot be sent. */
static bool fit_chain(const struct route *route, struct rte_mbuf *mbuf)
{
	return mbuf_is_whole(mbuf) &&
	       (mbuf->nb_segs <= route->segments_max || rte_pktmbuf_linearize(mbuf) == 0);
}

static void dispose(struct transmitter *self, const struct outlet *outlet, uint8_t verdict,
                    struct rte_mbuf *mbufs[], unsigned count)
{
	if (verdict == CUCKOOFLOW_DROP)
		rte_pktmbuf_free_bulk(mbufs, count);
	else
		transmit(self, &outlet->routes[verdict], mbufs, count);
}

void transmit_by_verdict(struct transmitter *self, const struct outlet *outlet, uint16_t paired,
                         struct rte_mbuf *mbufs[], uint8_t verdicts[], unsigned count)
{
	/* As in a flood. */
	const bool all_drop =
		verdicts[0] == CUCKOOFLOW_DROP && memcmp(verdicts, verdicts + 1, count - 1) == 0;

	for (unsigned i = 0; !all_drop && i < count; i++) {
		/* A port gets its packets in the order of arrival, whether passed or forwarded. */
		verdicts[i] = verdicts[i] == CUCKOOFLOW_PASS ? (uint8_t)paired : verdicts[i];
		if (unlikely(mbufs[i]->data_len != mbufs[i]->pkt_len) &&
		    verdicts[i] != CUCKOOFLOW_DROP &&
		    !fit_chain(&outlet->routes[verdicts[i]], mbufs[i])) {
			counter_add(&self->failed, 1);
			counter_add(&self->oversize, 1);
			verdicts[i] = CUCKOOFLOW_DROP;
		}
	}
	while (count > 0) {
		struct rte_mbuf *chosen[CUCKOOFLOW_BURST_MAX];
		uint8_t verdict = verdicts[0];
		unsigned taken = 0;
		unsigned left = 0;

		if (memcmp(verdicts, verdicts + 1, count - 1) == 0) {
			dispose(self, outlet, verdict, mbufs, count);
			return;
		}
		for (unsigned i = 0; i < count; i++) {
			bool take = verdicts[i] == verdict;

			chosen[taken] = mbufs[left] = mbufs[i];
			verdicts[left] = verdicts[i];
			taken += take;
			left += !take;
		}
		dispose(self, outlet, verdict, chosen, taken);
		count = left;
	}
}
