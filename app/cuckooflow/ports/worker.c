/* SPDX-License-Identifier: BSD-3-Clause */
#include "worker.h"

#include "base/clock.h"
#include "instance/control_lock.h"
#include "mbuf_pool.h"

static uint64_t time_of(const struct worker *worker, const struct rte_mbuf *mbuf)
{
	return mbuf ? pcap_mbuf_time(mbuf, worker->timestamp_offset) : CLOCK_NO_NEXT;
}

/* For the first of `mbufs`. */
static struct clock_step take_time(const struct worker *worker, struct capture_clock *clock,
                                   struct rte_mbuf *const mbufs[])
{
	return capture_clock_take(clock, time_of(worker, mbufs[0]), time_of(worker, mbufs[1]),
	                          time_of(worker, mbufs[2]));
}

static unsigned classify_from_files(struct worker *worker, unsigned place,
                                    struct cuckooflow_burst burst, uint8_t verdicts[])
{
	const struct stream *stream = worker->streams[place];
	struct file_progress *progress = &worker->progress[place];
	struct rte_mbuf *const *mbufs = worker->frames.mbufs;
	uint64_t clock_times[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	unsigned diverted;

	control_lock();
	for (unsigned i = 0; i < burst.count; i++) {
		struct clock_step step = take_time(worker, &progress->clock, mbufs + i);

		times[i] = time_of(worker, mbufs[i]);
		clock_times[i] = step.clock_time;
		progress->packets++;
		if (step.kind != STEP_NONE)
			clock_warnings_add(worker->clock_warnings,
			                   (struct clock_warning){
						   stream->port->pcap->inputs[stream->queue].path,
						   progress->packets, step});
	}
	burst.times = times;
	burst.clock_times = clock_times;
	diverted = cuckooflow_classify(worker->classifier, &burst, verdicts);
	control_unlock();
	return diverted;
}

/* `may_differ` is false only if every packet is whole and passes. */
static inline void dispose(struct worker *worker, const struct stream *stream,
                           struct rte_mbuf *mbufs[], uint8_t verdicts[], unsigned count,
                           bool may_differ)
{
	if (worker->options->dry_run)
		memset(verdicts, CUCKOOFLOW_PASS, count);
	if (worker->options->forward_mode == FORWARD_RXONLY)
		rte_pktmbuf_free_bulk(mbufs, count);
	else if (may_differ)
		transmit_by_verdict(&worker->transmitter, stream, mbufs, verdicts, count);
	else
		transmit(&worker->transmitter, &stream->routes[stream->port->paired], mbufs, count);
}

/* A held packet is traced only when it is released, since it may yet be dropped. */
static void trace_burst(struct worker *worker, const struct stream *stream,
                        struct rte_mbuf *const mbufs[], const uint8_t verdicts[],
                        const struct cuckooflow_detail details[], unsigned count)
{
	struct packet_origin origin = {live_clock(), stream->port->id, stream->link};
	const bool is_on = tap_enter(worker->tap);

	for (unsigned i = 0; is_on && i < count; i++) {
		if (worker->is_offline)
			origin.time = time_of(worker, mbufs[i]);
		if (verdicts[i] != CUCKOOFLOW_HOLD)
			tap_copy(worker->tap, mbufs[i], &details[i], origin);
	}
	tap_leave(worker->tap);
}

static void trace_released(struct worker *worker, const uint8_t verdicts[], unsigned count)
{
	const uint64_t now = live_clock();
	const bool is_on = tap_enter(worker->tap);

	for (unsigned i = 0; is_on && i < count; i++) {
		const struct held_mbuf *packet = held_mbufs_at(&worker->held, i);
		struct cuckooflow_detail *detail = held_mbufs_detail(&worker->held, i);

		if (!detail)
			continue;
		if (verdicts[i] != detail->verdict)
			detail->cause = CUCKOOFLOW_CAUSE_NO_ENTRY;
		detail->verdict = verdicts[i];
		tap_copy(worker->tap, packet->mbuf, detail,
		         (struct packet_origin){now, packet->stream->port->id,
		                                packet->stream->link});
	}
	tap_leave(worker->tap);
}

/* Sends on a burst of the held packets whose flows have their entries by now. */
static void release_held(struct worker *worker)
{
	struct held_mbufs *held = &worker->held;
	const struct stream *stream = held_mbufs_at(held, 0)->stream;
	struct rte_mbuf *mbufs[CUCKOOFLOW_BURST_MAX];
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	unsigned count = cuckooflow_release(worker->classifier, verdicts, stream->burst_max);

	if (count > 0 && unlikely(tap_is_on(worker->tap)))
		trace_released(worker, verdicts, count);
	for (unsigned first = 0, end = 0; first < count; first = end) {
		stream = held_mbufs_at(held, first)->stream;
		for (; end < count && held_mbufs_at(held, end)->stream == stream; end++)
			mbufs[end] = held_mbufs_at(held, end)->mbuf;
		dispose(worker, stream, mbufs + first, verdicts + first, end - first, true);
	}
	held->oldest += count;
	held->count -= count;
	worker->found_packets |= count > 0;
}

/* For up to CUCKOOFLOW_BURST_MAX packets. Offline, two more of the file, or NULLs, follow them. */
static void process(struct worker *worker, unsigned place, struct rte_mbuf *mbufs[], unsigned count)
{
	const struct stream *stream = worker->streams[place];
	bool only_receives = worker->options->forward_mode == FORWARD_RXONLY;
	const bool is_traced = tap_is_on(worker->tap);
	struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	const struct cuckooflow_burst burst = {.size = sizeof(burst),
	                                       .frames = worker->frames.frames,
	                                       .count = count,
	                                       .link = stream->link,
	                                       .has_port = true,
	                                       .port = (uint8_t)stream->port->id,
	                                       .may_be_sliced = only_receives || stream->is_file,
	                                       .details = is_traced ? details : NULL,
	                                       .join = mbuf_frames_join,
	                                       .context = &worker->frames};
	bool chained = mbuf_frames_set(&worker->frames, mbufs, count);
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	unsigned diverted = worker->is_offline
	                            ? classify_from_files(worker, place, burst, verdicts)
	                            : cuckooflow_classify(worker->classifier, &burst, verdicts);

	if (unlikely(is_traced))
		trace_burst(worker, stream, mbufs, verdicts, details, count);
	if (diverted && worker->held.ring)
		count = held_mbufs_take(&worker->held, stream, mbufs, verdicts, burst.details,
		                        count);
	dispose(worker, stream, mbufs, verdicts, count, diverted || chained);
	if (unlikely(worker->held.count > 0))
		release_held(worker);
}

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

static inline void process_all(struct worker *worker, unsigned place, struct rte_mbuf *mbufs[],
                               unsigned count)
{
	unsigned most = worker->streams[place]->burst_max;

	for (unsigned done = 0; done < count; done += most)
		process(worker, place, mbufs + done, RTE_MIN(count - done, most));
}

/* How many of the packets can be told from strays with no more than these. */
static unsigned count_settled(const struct worker *worker, struct capture_clock clock,
                              struct rte_mbuf *const mbufs[], unsigned count)
{
	unsigned i = 0;

	while (i < count && i + capture_clock_lookahead(&clock, time_of(worker, mbufs[i])) < count)
		take_time(worker, &clock, mbufs + i++);
	return i;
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
	received = rte_eth_rx_burst(stream->port->id, stream->queue, mbufs + count, wanted);
	count += received;
	memset(mbufs + count, 0, sizeof(progress->held));
	settled = received > 0 && received == wanted
	                  ? count_settled(worker, progress->clock, mbufs, count)
	                  : count;
	progress->held_count = count - settled;
	memcpy(progress->held, mbufs + settled, sizeof(progress->held));
	process_all(worker, place, mbufs, settled);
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

	if (worker->is_offline && stream->is_file)
		return poll_offline(worker, place, wanted);
	count = rte_eth_rx_burst(stream->port->id, stream->queue, mbufs, wanted);
	/* A full burst means that more is waiting, and a larger one hides more cache misses. */
	for (uint16_t last = count;
	     !stream->is_file && last == wanted && count + wanted <= stream->burst_max;
	     count += last)
		last = rte_eth_rx_burst(stream->port->id, stream->queue, mbufs + count, wanted);
	process_all(worker, place, mbufs, count);

	worker->found_packets |= count > 0;

	/* With mbufs assured, a short burst is the end, or damage past which all is guesswork. */
	return !stream->is_file || count == wanted;
}

/* `*since` is the end of the round before. */
static void end_round(struct worker *worker, uint64_t *since)
{
	_Atomic uint64_t *cycles =
		worker->found_packets ? &worker->busy_cycles : &worker->idle_cycles;
	uint64_t now = rte_get_tsc_cycles();

	atomic_store_explicit(cycles,
	                      atomic_load_explicit(cycles, memory_order_relaxed) + now - *since,
	                      memory_order_relaxed);
	worker->found_packets = false;
	*since = now;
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
		if (unlikely(worker->held.count > 0))
			release_held(worker);
		transmit_handoffs(&worker->transmitter);
		transmit_for_bonds(&worker->transmitter);
		end_round(worker, &since);
	}

	for (unsigned i = 0; i < worker->stream_count; i++) {
		if (worker->progress[i].held_count > 0)
			poll_offline(worker, i, 0);
	}

	while (worker->held.count > 0) {
		release_held(worker);
		transmit_handoffs(&worker->transmitter);
	}
	/* Stay until nobody can hand over any more, and then send the rest. */
	signals->receiving--;
	while (worker->transmitter.handoff_count > 0 && signals->receiving > 0)
		transmit_handoffs(&worker->transmitter);
	transmit_handoffs(&worker->transmitter);
	signals->running--;
	return 0;
}

void worker_add_stats(const struct worker *worker, struct stats *stats)
{
	stats->values[STAT_TX_FAILED] += worker->transmitter.failed;
	stats->values[STAT_TX_OVERSIZE] += worker->transmitter.oversize;
}
