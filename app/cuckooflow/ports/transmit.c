/* SPDX-License-Identifier: BSD-3-Clause */
/* The last step of the packet path: out of a port, or on to another worker. */
#include <sys/eventfd.h>

#include "base/clock.h"
#include "workers.h"

/* How long packets from a file wait for a port that takes nothing. */
#define STALL_LIMIT (2 * MICROS_PER_SECOND)

static void lose(_Atomic uint64_t *counter, struct rte_mbuf *mbufs[], unsigned count)
{
	relaxed_add(counter, count);
	rte_pktmbuf_free_bulk(mbufs, count);
}

/* For packets that have their errands. Those that find no room count in `*lost`. */
static void post(struct worker *worker, const struct stream *stream, unsigned to,
                 struct rte_mbuf *mbufs[], unsigned count, _Atomic uint64_t *lost)
{
	struct worker *other = &worker->all->list[to];
	struct rte_ring *ring = other->rings[worker->number];
	const unsigned room =
		stream->port->reads_files
			? rte_ring_free_count(ring)
			: RING_LIVE_MAX - RTE_MIN(rte_ring_count(ring), RING_LIVE_MAX);
	const unsigned taken = RTE_MIN(count, room);

	if (stream->port->reads_files)
		worker->all->file_packets += taken;
	rte_ring_sp_enqueue_burst(ring, (void **)mbufs, taken, NULL);
	if (atomic_exchange(&other->inbox, INBOX_FILLED) == INBOX_ASLEEP)
		eventfd_write(other->waker, 1);
	lose(lost, mbufs + taken, count - taken);
}

static unsigned offer(const struct port *port, uint16_t queue, struct rte_mbuf *mbufs[],
                      unsigned count)
{
	if (port->kernel_queues)
		return kernel_send(&port->kernel_queues[queue], mbufs, count);
	return rte_eth_tx_burst(port->id, queue, mbufs, (uint16_t)count);
}

/*
 * A port stops at the first frame that it does not take, and does not say whether the queue is full
 * or the frame is at fault. So each of the others still gets its chance. Packets from a file would
 * rather wait than be lost.
 */
static void send_on(struct worker *worker, const struct port *port, uint16_t queue,
                    struct rte_mbuf *mbufs[], unsigned count, bool are_from_file)
{
	const uint32_t bit = 1U << port->id;
	unsigned done = offer(port, queue, mbufs, count);
	const bool waits = done < count && are_from_file && !(worker->stalled_ports & bit);
	const uint64_t deadline = waits ? live_clock() + STALL_LIMIT : 0;
	unsigned refused = 0;

	while (unlikely(done < count)) {
		const unsigned sent = offer(port, queue, mbufs + done, count - done);

		done += sent;
		if (sent == 0 && port->kernel_queues && errno == EMSGSIZE) {
			relaxed_add(&worker->tx_oversize, 1);
			lose(&worker->tx_failed, mbufs + done++, 1);
		} else if (sent == 0 && (!waits || live_clock() >= deadline)) {
			mbufs[refused++] = mbufs[done++];
		}
	}
	worker->stalled_ports &= ~bit;
	if (unlikely(refused)) {
		worker->stalled_ports |= bit;
		lose(&worker->tx_failed, mbufs, refused);
	}
}

/* On the queue of the stream's number, or else on another of the worker's own, or by a relay. */
static void send_to(struct worker *worker, const struct stream *stream, const struct port *port,
                    struct rte_mbuf *mbufs[], unsigned count)
{
	const uint8_t *usual = &port->senders[stream->queue % port->tx_queues];
	const uint8_t *own = *usual == worker->number
	                             ? usual
	                             : memchr(port->senders, worker->number, port->tx_queues);

	if (unlikely(worker->closed_ports >> port->id & 1)) {
		lose(&worker->tx_failed, mbufs, count);
	} else if (own) {
		send_on(worker, port, (uint16_t)(own - port->senders), mbufs, count,
		        stream->port->reads_files);
	} else {
		for (unsigned i = 0; i < count; i++)
			set_errand(worker, stream, mbufs[i], (uint8_t)port->id, false);
		post(worker, stream, *usual, mbufs, count, &worker->tx_failed);
	}
}

void transmit(struct worker *worker, const struct stream *stream, uint8_t where,
              struct rte_mbuf *mbufs[], unsigned count)
{
	if (where < CUCKOOFLOW_PORTS_MAX)
		send_to(worker, stream, worker->all->ports->by_id[where], mbufs, count);
	else if (where >= TO_WORKER)
		post(worker, stream, where - TO_WORKER, mbufs, count, &worker->handover_lost);
	else if (where == CUCKOOFLOW_DROP)
		rte_pktmbuf_free_bulk(mbufs, count);
}

void transmit_each(struct worker *worker, const struct stream *stream, uint8_t where[],
                   struct rte_mbuf *mbufs[], unsigned count)
{
	while (memcmp(where, where + 1, count - 1) != 0) {
		struct rte_mbuf *chosen[CUCKOOFLOW_BURST_MAX];
		const uint8_t first = where[0];
		unsigned taken = 0;
		unsigned left = 0;

		for (unsigned i = 0; i < count; i++) {
			const bool take = where[i] == first;

			chosen[taken] = mbufs[left] = mbufs[i];
			where[left] = where[i];
			taken += take;
			left += !take;
		}
		transmit(worker, stream, first, chosen, taken);
		count = left;
	}
	transmit(worker, stream, where[0], mbufs, count);
}
