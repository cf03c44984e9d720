/* SPDX-License-Identifier: BSD-3-Clause */
#include "worker.h"

#include "base/clock.h"
#include "instance/control_lock.h"
#include "mbuf_pool.h"

/* What the packets of one burst have in common. */
struct arrival {
	const struct stream *stream;
	const struct outlet *outlet;
	const uint64_t *clock_times; /* one for each packet; NULL unless all input is files */
	bool is_settled;
};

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

static unsigned classify_from_files(struct worker *worker, struct cuckooflow_burst burst,
                                    uint8_t verdicts[])
{
	struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	unsigned diverted;

	for (unsigned i = 0; i < burst.count; i++)
		times[i] = time_of(worker, worker->frames.mbufs[i]);
	burst.times = times;
	burst.details = worker->timeline ? details : burst.details;
	control_lock();
	diverted = cuckooflow_classify(worker->classifier, &burst, verdicts);
	if (worker->timeline)
		timeline_add_burst(worker->timeline, &burst);
	control_unlock();
	return diverted;
}

/* `may_differ` is false only if every packet is whole and passes. */
static inline void dispose(struct worker *worker, const struct arrival *arrival,
                           struct rte_mbuf *mbufs[], uint8_t verdicts[], unsigned count,
                           bool may_differ)
{
	const uint16_t paired = arrival->stream->port->paired;

	if (worker->options->dry_run)
		memset(verdicts, CUCKOOFLOW_PASS, count);
	if (worker->options->forward_mode == FORWARD_RXONLY)
		rte_pktmbuf_free_bulk(mbufs, count);
	else if (may_differ)
		transmit_by_verdict(&worker->transmitter, arrival->outlet, paired, mbufs, verdicts,
		                    count);
	else
		transmit(&worker->transmitter, &arrival->outlet->routes[paired], mbufs, count);
}

/* A packet that is handed over is traced by the worker that gives it its verdict. */
static void trace_burst(struct worker *worker, const struct stream *stream,
                        struct rte_mbuf *const mbufs[], const uint8_t verdicts[],
                        const struct cuckooflow_detail details[], unsigned count)
{
	struct packet_origin origin = {live_clock(), stream->port->id, stream->link};
	const bool is_on = tap_enter(worker->tap);

	for (unsigned i = 0; is_on && i < count; i++) {
		if (worker->is_offline)
			origin.time = time_of(worker, mbufs[i]);
		if (verdicts[i] != CUCKOOFLOW_HAND_OVER && verdicts[i] != CUCKOOFLOW_WAIT)
			tap_copy(worker->tap, mbufs[i], &details[i], origin);
	}
	tap_leave(worker->tap);
}

/* Moves the fragments that wait out of the burst, and into the room. */
static void keep_waiting(struct worker *worker, const struct stream *stream,
                         struct cuckooflow_burst *burst, struct rte_mbuf *mbufs[],
                         uint8_t verdicts[])
{
	const uint64_t now = worker->is_offline ? worker->room.now : live_clock();
	unsigned stay = 0;

	for (unsigned i = 0; i < burst->count; i++) {
		if (verdicts[i] == CUCKOOFLOW_WAIT) {
			waiting_room_add(&worker->room,
			                 (struct waiting_packet){mbufs[i], stream,
			                                         mbufs[i]->nb_segs,
			                                         burst->datagrams[i]},
			                 now);
			continue;
		}
		if (verdicts[i] == CUCKOOFLOW_HAND_OVER)
			burst->handovers[stay] = burst->handovers[i];
		burst->datagrams[stay] = burst->datagrams[i];
		mbufs[stay] = mbufs[i];
		verdicts[stay++] = verdicts[i];
	}
	if (stream->is_file)
		handover_release(worker->handover, burst->count - stay);
	burst->count = stay;
}

/* Each SYN's own buffer carries its challenge back. */
static void make_challenges(struct worker *worker, const struct stream *stream,
                            struct rte_mbuf *mbufs[], uint8_t verdicts[], unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		uint32_t size;

		if (verdicts[i] != CUCKOOFLOW_CHALLENGE)
			continue;
		size = mbuf->nb_segs == 1 && stream->link == CUCKOOFLOW_LINK_ETHERNET
		               ? cuckooflow_challenge(worker->classifier,
		                                      rte_pktmbuf_mtod(mbuf, uint8_t *),
		                                      mbuf->data_len)
		               : 0;
		verdicts[i] = size ? (uint8_t)stream->port->id : CUCKOOFLOW_DROP;
		if (size)
			mbuf->pkt_len = mbuf->data_len = (uint16_t)size;
	}
}

static struct cuckooflow_burst burst_of(struct worker *worker, const struct arrival *arrival,
                                        unsigned count)
{
	const struct stream *stream = arrival->stream;
	const bool only_receives = worker->options->forward_mode == FORWARD_RXONLY;

	return (struct cuckooflow_burst){.size = sizeof(struct cuckooflow_burst),
	                                 .frames = worker->frames.frames,
	                                 .count = count,
	                                 .link = stream->link,
	                                 .has_port = true,
	                                 .port = (uint8_t)stream->port->id,
	                                 .wire = stream->port->wire,
	                                 .has_sides = !only_receives && !stream->port->pcap &&
	                                              stream->port->paired != stream->port->id,
	                                 .may_be_sliced = only_receives || stream->is_file,
	                                 .clock_times = arrival->clock_times,
	                                 .can_answer = !only_receives && !worker->is_offline &&
	                                               !worker->options->dry_run,
	                                 .is_settled = arrival->is_settled,
	                                 .join = mbuf_frames_join,
	                                 .context = &worker->frames};
}

/*
 * For up to CUCKOOFLOW_BURST_MAX packets, which may wait only if there are `datagrams`. Returns how
 * many did not, and leaves theirs at the front.
 */
static unsigned process(struct worker *worker, const struct arrival *arrival,
                        struct rte_mbuf *mbufs[], unsigned count, uint32_t datagrams[])
{
	const struct stream *stream = arrival->stream;
	const bool is_traced = tap_is_on(worker->tap);
	struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_handover handovers[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_burst burst = burst_of(worker, arrival, count);
	bool chained = mbuf_frames_set(&worker->frames, mbufs, count);
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	unsigned diverted;

	burst.details = is_traced ? details : NULL;
	burst.handovers = handovers;
	burst.datagrams = datagrams;
	diverted = arrival->clock_times ? classify_from_files(worker, burst, verdicts)
	                                : cuckooflow_classify(worker->classifier, &burst, verdicts);
	if (unlikely(is_traced))
		trace_burst(worker, stream, mbufs, verdicts, details, count);
	if (diverted && datagrams && memchr(verdicts, CUCKOOFLOW_WAIT, count))
		keep_waiting(worker, stream, &burst, mbufs, verdicts);
	count = burst.count;
	if (diverted && memchr(verdicts, CUCKOOFLOW_HAND_OVER, count))
		count = handover_send(worker->handover, worker->number, stream, &burst, mbufs,
		                      verdicts, &worker->handover_lost);
	if (stream->is_file)
		handover_release(worker->handover, count);
	if (diverted && memchr(verdicts, CUCKOOFLOW_CHALLENGE, count))
		make_challenges(worker, stream, mbufs, verdicts, count);
	if (count > 0)
		dispose(worker, arrival, mbufs, verdicts, count, diverted || chained);
	return burst.count;
}

static void process_waited(struct worker *worker, const struct waiting_packet taken[],
                           unsigned total)
{
	struct rte_mbuf *mbufs[CUCKOOFLOW_BURST_MAX];
	uint64_t clock_times[CUCKOOFLOW_BURST_MAX];

	for (unsigned first = 0, count; first < total; first += count) {
		const struct stream *stream = taken[first].origin;
		const struct arrival arrival = {
			stream,
			stream->worker == worker->number
				? stream->outlet
				: streams_handover_outlet(worker->handover->streams, stream,
		                                          worker->number),
			worker->is_offline ? clock_times : NULL};

		for (count = 0; first + count < total && count < arrival.outlet->burst_max &&
		                taken[first + count].origin == stream;
		     count++) {
			mbufs[count] = taken[first + count].packet;
			clock_times[count] = taken[first + count].since;
		}
		if (stream->is_file)
			handover_reserve_again(worker->handover, count);
		process(worker, &arrival, mbufs, count, NULL);
	}
}

static void process_overdue(struct worker *worker, uint64_t now)
{
	struct waiting_packet taken[WAITING_PLACES];

	process_waited(worker, taken, waiting_room_take_overdue(&worker->room, now, taken));
}

/* The fragments that waited follow their first, also to another worker. */
static void process_stateful(struct worker *worker, const struct arrival *arrival,
                             struct rte_mbuf *mbufs[], unsigned count)
{
	uint32_t datagrams[CUCKOOFLOW_BURST_MAX];
	struct waiting_packet taken[WAITING_PLACES];
	unsigned total = 0;

	count = process(worker, arrival, mbufs, count, datagrams);
	if (likely(waiting_room_is_empty(&worker->room)))
		return;
	for (unsigned i = 0; i < count; i++)
		total += datagrams[i]
		                 ? waiting_room_take(&worker->room, datagrams[i], taken + total)
		                 : 0;
	total += waiting_room_take_overdue(&worker->room, worker->room.now, taken + total);
	process_waited(worker, taken, total);
}

/* For up to CUCKOOFLOW_BURST_MAX packets. Two more of the file, or NULLs, follow them. */
static void process_offline(struct worker *worker, unsigned place, struct rte_mbuf *mbufs[],
                            unsigned count)
{
	const struct stream *stream = worker->streams[place];
	struct file_progress *progress = &worker->progress[place];
	uint64_t clock_times[CUCKOOFLOW_BURST_MAX];
	struct arrival arrival = {stream, stream->outlet, clock_times};
	const struct cuckooflow_burst whole = burst_of(worker, &arrival, count);

	for (unsigned i = 0; i < count; i++) {
		struct clock_step step = take_time(worker, &progress->clock, mbufs + i);

		clock_times[i] = step.clock_time;
		progress->packets++;
		if (step.kind == STEP_NONE)
			continue;
		control_lock();
		clock_warnings_add(
			worker->clock_warnings,
			(struct clock_warning){stream->port->pcap->inputs[stream->queue].path,
		                               progress->packets, step});
		control_unlock();
	}
	if (!worker->options->stateful) {
		process(worker, &arrival, mbufs, count, NULL);
		return;
	}
	for (unsigned first = 0, part; first < count; first += part) {
		process_overdue(worker, clock_times[first]);
		if (first == 0)
			mbuf_frames_set(&worker->frames, mbufs, count);
		part = waiting_room_part(&worker->room, worker->options, &whole, first);
		arrival.clock_times = clock_times + first;
		process_stateful(worker, &arrival, mbufs + first, part);
	}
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

static inline void process_all(struct worker *worker, struct arrival arrival,
                               struct rte_mbuf *mbufs[], unsigned count)
{
	unsigned most = arrival.outlet->burst_max;

	for (unsigned done = 0; done < count; done += most) {
		if (worker->options->stateful && !arrival.is_settled)
			process_stateful(worker, &arrival, mbufs + done,
			                 RTE_MIN(count - done, most));
		else
			process(worker, &arrival, mbufs + done, RTE_MIN(count - done, most), NULL);
	}
}

static void process_handed_over(struct worker *worker, unsigned sender)
{
	const struct streams *streams = worker->handover->streams;
	struct handed_packet packets[HANDOVER_RING_SIZE];
	struct rte_mbuf *mbufs[HANDOVER_RING_SIZE];
	unsigned count = handover_take(worker->handover, sender, worker->number, packets);

	for (unsigned first = 0, end = 0; first < count; first = end) {
		const struct stream *stream = &streams->list[packets[first].stream];
		const struct arrival arrival = {
			stream, streams_handover_outlet(streams, stream, worker->number),
			.is_settled = packets[first].is_settled};

		for (; end < count && packets[end].stream == packets[first].stream &&
		       packets[end].is_settled == arrival.is_settled;
		     end++) {
			mbufs[end] = packets[end].mbuf;
			rte_mbuf_prefetch_part1(mbufs[end]);
		}
		process_all(worker, arrival, mbufs + first, end - first);
	}
	worker->found_packets |= count > 0;
}

/* Classifies all that was handed over to this worker, and sends all that it has to relay. */
static void serve_other_workers(struct worker *worker)
{
	if (handover_has_packets(worker->handover, worker->number)) {
		for (unsigned i = 0; i < worker->handover->streams->workers; i++)
			process_handed_over(worker, i);
	}
	transmit_relays(&worker->transmitter);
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
	count = rte_eth_rx_burst(stream->port->id, stream->queue, mbufs, wanted);
	if (stream->is_file)
		handover_release(worker->handover, wanted - count);
	/* A full burst means that more is waiting, and a larger one hides more cache misses. */
	for (uint16_t last = count;
	     !stream->is_file && last == wanted && count + wanted <= stream->outlet->burst_max;
	     count += last)
		last = rte_eth_rx_burst(stream->port->id, stream->queue, mbufs + count, wanted);
	process_all(worker, (struct arrival){stream, stream->outlet}, mbufs, count);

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
