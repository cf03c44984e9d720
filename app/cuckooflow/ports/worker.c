/* SPDX-License-Identifier: BSD-3-Clause */
#include "worker.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "mbuf_pool.h"

/* Longer than the gaps between a busy link's packets, and than waking takes. */
#define SLEEP_AFTER_MICROS 200U
/* A sleeper still makes a round this often, for the engine's timers and to see a stop. */
#define SLEEP_MILLISECONDS 10

/*
 * net_pcap reads a packet before it looks for an mbuf, and loses it if there is none. So ask only
 * for as many as the pool is sure to hold, even if all workers ask at once and all frames are huge.
 */
static uint16_t affordable_burst(const struct worker *worker, struct rte_mempool *pool)
{
	const struct options *options = worker->options;
	uint64_t in_other_caches = (options->nb_cores - 1) * mbufs_a_cache(options);
	uint64_t usable = RTE_MAX(rte_mempool_avail_count(pool), in_other_caches) - in_other_caches;

	return (uint16_t)RTE_MIN(usable / (options->nb_cores * pcap_mbufs_a_frame(options)),
	                         options->burst);
}

/* Classifies all that was handed over to this worker, and sends all that it has to relay. */
static void serve_other_workers(struct worker *worker)
{
	if (handover_has_packets(worker->handover, worker->number)) {
		for (unsigned i = 0; i < worker->handover->streams->workers; i++)
			process_handed_over(worker, i);
	}
	worker->found_packets |= transmit_relays(&worker->transmitter);
}

static inline uint16_t receive(const struct stream *stream, struct rte_mbuf *mbufs[],
                               uint16_t wanted)
{
	if (stream->kernel)
		return kernel_receive(stream->kernel, mbufs, wanted);
	return rte_eth_rx_burst(stream->port->id, stream->queue, mbufs, wanted);
}

/* As poll_stream(), when all input is files. A `wanted` of 0 only lets go of the held packets. */
static bool poll_offline(struct worker *worker, unsigned place, uint16_t wanted)
{
	const struct stream *stream = worker->streams[place];
	struct file_progress *progress = &worker->progress[place];
	struct rte_mbuf *mbufs[POLL_BURST_MAX + 2 * CLOCK_LOOKAHEAD_MAX];
	unsigned count = progress->held_count;
	unsigned settled;
	uint16_t received;

	memcpy(mbufs, progress->held, count * sizeof(void *));
	received = receive(stream, mbufs + count, wanted);
	count += received;
	memset(mbufs + count, 0, sizeof(progress->held));
	settled = received > 0 && received == wanted
	                  ? count_settled(worker, progress->clock, mbufs, count)
	                  : count;
	progress->held_count = count - settled;
	memcpy(progress->held, mbufs + settled, sizeof(progress->held));
	for (unsigned done = 0, most = stream->outlet->burst_max; done < settled; done += most)
		process_offline(worker, place, mbufs + done, RTE_MIN(settled - done, most));
	worker->found_packets |= received > 0;
	return received == wanted;
}

/* Returns false once the stream has ended. */
static bool poll_stream(struct worker *worker, unsigned place)
{
	const struct stream *stream = worker->streams[place];
	struct rte_mbuf *mbufs[POLL_BURST_MAX];
	uint16_t wanted =
		stream->is_file ? affordable_burst(worker, stream->port->pool) : worker->burst;
	uint16_t count;

	if (unlikely(wanted == 0) &&
	    worker->is_offline) /* the clock stands still until mbufs return */
		process_overdue(worker, WAITING_FOR_NOBODY);
	if (worker->is_offline && stream->is_file)
		return poll_offline(worker, place, wanted);
	if (stream->is_file)
		wanted = handover_reserve(worker->handover, wanted);
	count = receive(stream, mbufs, wanted);
	if (stream->is_file)
		handover_release(worker->handover, wanted - count);
	/* A full burst means that more is waiting, and a larger one hides more cache misses. */
	for (uint16_t last = count;
	     !stream->is_file && last == wanted && count + wanted <= stream->outlet->burst_max;
	     count += last)
		last = receive(stream, mbufs + count, wanted);
	process_received(worker, stream, mbufs, count);
	worker->found_packets |= count > 0;

	/* With mbufs assured, a short burst is the end, or damage past which all is guesswork. */
	return !stream->is_file || count == wanted;
}

/* Whether other workers have left packets for it. Any worker may ask. */
static bool is_wanted(const struct worker *worker)
{
	const struct inbox *inboxes = worker->handover->inboxes;
	bool has_packets = inboxes && inboxes[worker->number].has_packets;

	for (unsigned i = 0; i < worker->transmitter.relay_count; i++)
		has_packets |= !rte_ring_empty(worker->transmitter.relays[i]->relay);
	return has_packets;
}

/*
 * A sleeper sets its flag and then looks at its rings. A sender fills a ring and then clears the
 * flag. Whichever exchange is second acquires what the other side did, so no wake is missed.
 */
static void wake_wanted_workers(const struct worker *worker)
{
	for (unsigned i = 0; i < worker->handover->streams->workers; i++) {
		struct worker *other = &worker->all[i];

		if (is_wanted(other) && atomic_exchange(&other->is_asleep, false))
			eventfd_write(other->wakers[0].fd, 1);
	}
}

static void sleep_until_wanted(struct worker *worker)
{
	atomic_exchange(&worker->is_asleep, true);
	if (!is_wanted(worker) &&
	    poll(worker->wakers, worker->stream_count + 1, SLEEP_MILLISECONDS) > 0 &&
	    worker->wakers[0].revents)
		eventfd_read(worker->wakers[0].fd, &(eventfd_t){0});
	worker->is_asleep = false;
}

static void wake_or_sleep(struct worker *worker, uint64_t now)
{
	if (worker->found_packets) {
		worker->sleep_at = now + rte_get_tsc_hz() * SLEEP_AFTER_MICROS / MICROS_PER_SECOND;
		wake_wanted_workers(worker);
	} else if (now >= worker->sleep_at) {
		sleep_until_wanted(worker);
	}
}

/* `*since` is the end of the round before. */
static void end_round(struct worker *worker, uint64_t *since)
{
	_Atomic uint64_t *cycles =
		worker->found_packets ? &worker->busy_cycles : &worker->idle_cycles;
	uint64_t now = rte_get_tsc_cycles();

	counter_add(cycles, now - *since);
	worker->found_packets = false;
	*since = now;
}

/* The engine ages a worker's flows, and answers questions about them, only within a burst. */
static void classify_nothing(struct worker *worker)
{
	static const struct cuckooflow_burst empty = {.size = sizeof(empty)};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	cuckooflow_classify(worker->classifier, &empty, verdicts);
}

/*
 * A packet may be handed over twice, and then relayed. So the workers take three steps together,
 * and each step leaves every packet that is still under way at least one ring further on. After
 * the first, no fragment can come that another is waiting for.
 */
static void finish_with_other_workers(struct worker *worker)
{
	for (unsigned step = 1; step <= 3; step++) {
		worker->signals->stop_steps++;
		while (worker->signals->stop_steps < step * worker->handover->streams->workers)
			serve_other_workers(worker);
		serve_other_workers(worker);
		process_overdue(worker, WAITING_FOR_NOBODY);
	}
}

int worker_run(void *argument)
{
	struct worker *worker = argument;
	struct worker_signals *signals = worker->signals;
	uint64_t since = rte_get_tsc_cycles();

	worker->thread = pthread_self();
	worker->started = true;
	while (!signals->stop) {
		uint32_t closed = port_gate_read(worker->gate, worker->number);

		worker->transmitter.closed_ports = closed;
		for (unsigned i = 0; i < worker->stream_count; i++) {
			if (unlikely(closed) && closed >> worker->streams[i]->port->id & 1)
				continue;
			if (!poll_stream(worker, i)) {
				worker->streams[i] = worker->streams[--worker->stream_count];
				worker->progress[i] = worker->progress[worker->stream_count];
				signals->files_left--;
			}
		}
		serve_other_workers(worker);
		if (unlikely(!waiting_room_is_empty(&worker->room))) {
			if (!worker->is_offline)
				process_overdue(worker, live_clock());
			else if (worker->stream_count == 0)
				process_overdue(worker, WAITING_FOR_NOBODY);
		}
		if (!worker->found_packets && !worker->is_offline)
			classify_nothing(worker);
		transmit_for_bonds(&worker->transmitter);
		if (worker->wakers)
			wake_or_sleep(worker, since);
		end_round(worker, &since);
	}

	for (unsigned i = 0; i < worker->stream_count; i++) {
		if (worker->progress[i].held_count > 0)
			poll_offline(worker, i, 0);
	}
	finish_with_other_workers(worker);
	signals->running--;
	return 0;
}

void worker_add_stats(const struct worker *worker, struct stats *stats)
{
	stats->values[STAT_TX_FAILED] += worker->transmitter.failed;
	stats->values[STAT_TX_OVERSIZE] += worker->transmitter.oversize;
	stats->values[STAT_HANDOVER_LOST] += worker->handover_lost;
}
