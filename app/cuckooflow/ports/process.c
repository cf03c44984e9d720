/* SPDX-License-Identifier: BSD-3-Clause */
/* What a worker does with the packets that it has: classifying them, and acting on the verdicts. */
#include "base/clock.h"
#include "instance/control_lock.h"
#include "worker.h"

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

unsigned count_settled(const struct worker *worker, struct capture_clock clock,
                       struct rte_mbuf *const mbufs[], unsigned count)
{
	unsigned i = 0;

	while (i < count && i + capture_clock_lookahead(&clock, time_of(worker, mbufs[i])) < count)
		take_time(worker, &clock, mbufs + i++);
	return i;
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
	worker->found_packets |= total > 0;
}

void process_overdue(struct worker *worker, uint64_t now)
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

void process_offline(struct worker *worker, unsigned place, struct rte_mbuf *mbufs[],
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

void process_received(struct worker *worker, const struct stream *stream, struct rte_mbuf *mbufs[],
                      unsigned count)
{
	process_all(worker, (struct arrival){stream, stream->outlet}, mbufs, count);
}

void process_handed_over(struct worker *worker, unsigned sender)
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
