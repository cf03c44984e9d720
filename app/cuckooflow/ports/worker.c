/* SPDX-License-Identifier: BSD-3-Clause */
/* A worker's rounds: taking packets from its receive queues, and from the other workers. */
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "workers.h"

/* Longer than the gaps between a busy link's packets, and than waking takes. */
#define SLEEP_AFTER_MICROS 200U
/* A sleeper still makes a round this often, for the engine's timers and to see a stop. */
#define SLEEP_MILLISECONDS 10

static void poll_live(struct worker *worker, const struct stream *stream)
{
	const struct port *port = stream->port;
	const uint16_t wanted = (uint16_t)worker->all->ports->live_burst;
	struct rte_mbuf *mbufs[CUCKOOFLOW_BURST_MAX];
	unsigned count = 0;
	uint16_t last;

	/* A full burst means that more is waiting, and a larger one hides more cache misses. */
	do {
		last = port->kernel_queues
		               ? kernel_receive(&port->kernel_queues[stream->queue], mbufs + count,
		                                wanted)
		               : rte_eth_rx_burst(port->id, stream->queue, mbufs + count, wanted);
		count += last;
	} while (last == wanted && count + wanted <= worker->all->ports->burst_max);
	if (count > 0)
		process(worker, stream, mbufs, count, false);
}

/*
 * net_pcap reads a packet before it looks for an mbuf, and loses it if there is none. So ask only
 * for as many as the pool is sure to hold, even if all workers ask at once and all frames are huge.
 */
static uint16_t affordable_burst(const struct workers *all, struct rte_mempool *pool)
{
	const uint64_t in_other_caches = (all->count - 1) * mbufs_a_cache(all->options);
	const uint64_t usable =
		RTE_MAX(rte_mempool_avail_count(pool), in_other_caches) - in_other_caches;
	const uint64_t most =
		RTE_MIN(all->options->burst, all->ports->burst_max - CLOCK_LOOKAHEAD_MAX);

	return (uint16_t)RTE_MIN(usable / (all->count * pcap_mbufs_a_frame(all->options)), most);
}

/* Returns false once the file has ended. A `wanted` of 0 only lets go of the held packets. */
static bool read_file(struct worker *worker, struct stream *stream, uint16_t wanted)
{
	struct rte_mbuf *mbufs[CUCKOOFLOW_BURST_MAX + CLOCK_LOOKAHEAD_MAX];
	unsigned count = stream->held_count;
	uint16_t received;

	memcpy(mbufs, stream->held, sizeof(stream->held));
	received = rte_eth_rx_burst(stream->port->id, stream->queue, mbufs + count, wanted);
	count += received;
	if (worker->all->ports->all_files) {
		unsigned taken;

		memset(mbufs + count, 0, sizeof(stream->held));
		taken = process_offline(worker, stream, mbufs, count, wanted && received == wanted);
		memcpy(stream->held, mbufs + taken, sizeof(stream->held));
		stream->held_count = count - taken;
	} else if (count > 0) {
		process(worker, stream, mbufs, count, false);
	}
	/* With mbufs assured, a short burst is the end, or damage past which all is guesswork. */
	return received == wanted;
}

/* Returns false once the stream has ended. */
static bool poll_stream(struct worker *worker, struct stream *stream)
{
	uint16_t wanted;

	if (unlikely(worker->closed_ports >> stream->port->id & 1))
		return true;
	if (!stream->port->reads_files) {
		poll_live(worker, stream);
		return true;
	}
	if (worker->all->file_packets >= FILE_PACKETS_FEW)
		return true;
	wanted = affordable_burst(worker->all, stream->port->pool);
	/* The clock stands still until mbufs return. */
	if (wanted == 0 && worker->all->ports->all_files)
		process_overdue(worker, WAITING_FOR_NOBODY);
	return read_file(worker, stream, wanted);
}

static void run_errands(struct worker *worker, struct rte_mbuf *mbufs[], unsigned total)
{
	for (unsigned i = 0; i < total; i++)
		rte_mbuf_prefetch_part1(mbufs[i]);
	for (unsigned count; total > 0; mbufs += count, total -= count) {
		const union errand errand = {.word = mbufs[0]->hash.usr};
		const struct stream *stream = &worker->all->ports->streams[errand.stream];

		for (count = 1; count < total && mbufs[count]->hash.usr == errand.word;)
			count++;
		if (errand.verdict == CUCKOOFLOW_HAND_OVER)
			process(worker, stream, mbufs, count, errand.is_settled);
		else
			transmit(worker, stream, errand.verdict, mbufs, count);
		if (stream->port->reads_files)
			worker->all->file_packets -= count;
	}
}

/* Takes what the rings hold now, and no more, so that no sender can keep it from its own queues. */
static void serve_other_workers(struct worker *worker)
{
	struct rte_mbuf *mbufs[CUCKOOFLOW_BURST_MAX];

	if (worker->inbox != INBOX_FILLED)
		return;
	atomic_exchange(&worker->inbox, INBOX_EMPTY);
	for (struct rte_ring **ring = worker->rings; *ring; ring++) {
		for (unsigned left = rte_ring_count(*ring), count; left > 0; left -= count) {
			count = rte_ring_sc_dequeue_burst(
				*ring, (void **)mbufs, RTE_MIN(left, worker->all->ports->burst_max),
				NULL);
			run_errands(worker, mbufs, count);
		}
	}
	worker->found_packets = true;
}

/* A sender that fills the inbox after the first exchange finds it asleep, and wakes the worker. */
static void sleep_until_wanted(struct worker *worker)
{
	struct pollfd wakers[1 + CUCKOOFLOW_PORTS_MAX * KERNEL_QUEUES_MAX];
	nfds_t count = 0;

	wakers[count++] = (struct pollfd){worker->waker, POLLIN};
	for (const struct stream *stream = worker->streams; stream; stream = stream->next) {
		if (stream->port->kernel_queues)
			wakers[count++] = (struct pollfd){
				stream->port->kernel_queues[stream->queue].socket, POLLIN};
	}
	if (!atomic_compare_exchange_strong(&worker->inbox, &(enum inbox){INBOX_EMPTY},
	                                    INBOX_ASLEEP))
		return;
	if (poll(wakers, count, SLEEP_MILLISECONDS) > 0 && wakers[0].revents)
		eventfd_read(worker->waker, &(eventfd_t){0});
	atomic_compare_exchange_strong(&worker->inbox, &(enum inbox){INBOX_ASLEEP}, INBOX_EMPTY);
}

static void make_round(struct worker *worker)
{
	static const struct cuckooflow_burst empty = {.size = sizeof(empty)};
	struct ports *ports = worker->all->ports;
	const uint64_t gate = ports->gate;

	if (unlikely(ports->heeded[worker->number] != gate))
		ports->heeded[worker->number] = gate;
	worker->closed_ports = (uint32_t)gate;
	worker->found_packets = false;
	for (struct stream **link = &worker->streams; *link;) {
		if (poll_stream(worker, *link)) {
			link = &(*link)->next;
		} else {
			*link = (*link)->next;
			worker->all->files_left--;
		}
	}
	serve_other_workers(worker);
	if (unlikely(!waiting_room_is_empty(&worker->room)) &&
	    (!ports->all_files || !worker->streams))
		process_overdue(worker, ports->all_files ? WAITING_FOR_NOBODY : live_clock());
	/* The engine ages a worker's flows, and answers questions about them, only in a burst. */
	if (!worker->found_packets && !ports->all_files) {
		uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

		cuckooflow_classify(worker->classifier, &empty, verdicts);
	}
	/* A bond sends its LACP frames only within a send call, which it needs every 100 ms. */
	for (uint32_t left = worker->bonds & ~worker->closed_ports; left; left &= left - 1)
		rte_eth_tx_burst((uint16_t)rte_bsf32(left), 0, (struct rte_mbuf *[1]){0}, 0);
}

/*
 * A packet may be handed over twice, and then relayed. So the workers take three steps together,
 * and each step leaves every packet that is still under way at least one ring further on. After
 * the first, no fragment can come that another is waiting for.
 */
static void finish(struct worker *worker)
{
	for (struct stream *stream = worker->streams; stream; stream = stream->next) {
		if (stream->held_count > 0)
			read_file(worker, stream, 0);
	}
	for (unsigned step = 1; step <= 3; step++) {
		worker->all->stop_steps++;
		while (worker->all->stop_steps < step * worker->all->count)
			serve_other_workers(worker);
		serve_other_workers(worker);
		process_overdue(worker, WAITING_FOR_NOBODY);
	}
	worker->all->running--;
}

int worker_run(void *argument)
{
	const uint64_t patience = rte_get_tsc_hz() * SLEEP_AFTER_MICROS / MICROS_PER_SECOND;
	struct worker *worker = argument;
	uint64_t began = rte_get_tsc_cycles();
	uint64_t busy_at = 0;

	worker->thread = pthread_self();
	for (uint64_t now; !worker->all->stop; began = now) {
		make_round(worker);
		if (!worker->found_packets && worker->waker >= 0 && began - busy_at >= patience)
			sleep_until_wanted(worker);
		now = rte_get_tsc_cycles();
		busy_at = worker->found_packets ? now : busy_at;
		relaxed_add(worker->found_packets ? &worker->busy_cycles : &worker->idle_cycles,
		            now - began);
	}
	finish(worker);
	return 0;
}
