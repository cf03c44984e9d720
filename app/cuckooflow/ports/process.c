/* SPDX-License-Identifier: BSD-3-Clause */
/* What a worker does with the packets that it has: classifying them, and acting on the verdicts. */
#include "base/clock.h"
#include "instance/control_lock.h"
#include "workers.h"

static uint64_t time_of(const struct worker *worker, const struct rte_mbuf *mbuf)
{
	return mbuf ? pcap_mbuf_time(mbuf, worker->all->timestamp_offset) : CLOCK_NO_NEXT;
}

static struct cuckooflow_burst burst_of(struct worker *worker, const struct stream *stream,
                                        unsigned count, const uint64_t clock_times[])
{
	const struct options *options = worker->all->options;
	const struct port *port = stream->port;
	const bool sends = options->forward_mode != FORWARD_RXONLY;

	return (struct cuckooflow_burst){.size = sizeof(struct cuckooflow_burst),
	                                 .frames = worker->frames.frames,
	                                 .count = count,
	                                 .link = stream->link,
	                                 .has_port = true,
	                                 .port = (uint8_t)port->id,
	                                 .wire = port->wire,
	                                 .has_sides =
	                                         sends && !port->pcap && port->paired != port->id,
	                                 .may_be_sliced = !sends || port->reads_files,
	                                 .clock_times = clock_times,
	                                 .can_answer = sends && !clock_times && !options->dry_run,
	                                 .join = mbuf_frames_join,
	                                 .context = &worker->frames};
}

static unsigned classify_offline(struct worker *worker, struct cuckooflow_burst burst,
                                 uint8_t verdicts[])
{
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	unsigned diverted;

	for (unsigned i = 0; i < burst.count; i++)
		times[i] = time_of(worker, worker->frames.mbufs[i]);
	burst.times = times;
	control_lock();
	diverted = cuckooflow_classify(worker->classifier, &burst, verdicts);
	if (worker->all->timeline)
		timeline_add_burst(worker->all->timeline, &burst);
	control_unlock();
	return diverted;
}

/* A packet that is handed over, or waits, is traced when it gets its verdict. */
static void trace(struct worker *worker, const struct cuckooflow_burst *burst,
                  const uint8_t verdicts[])
{
	struct packet_origin origin = {live_clock(), burst->port, burst->link};
	const bool is_on = tap_enter(worker->tap);

	for (unsigned i = 0; is_on && i < burst->count; i++) {
		if (burst->clock_times)
			origin.time = time_of(worker, worker->frames.mbufs[i]);
		if (verdicts[i] != CUCKOOFLOW_HAND_OVER && verdicts[i] != CUCKOOFLOW_WAIT)
			tap_copy(worker->tap, worker->frames.mbufs[i], &burst->details[i], origin);
	}
	tap_leave(worker->tap);
}

/* The SYN's own buffer carries its challenge back. */
static bool make_challenge(struct worker *worker, struct rte_mbuf *mbuf)
{
	const uint32_t size = cuckooflow_challenge(
		worker->classifier, rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len);

	if (size)
		mbuf->pkt_len = mbuf->data_len = (uint16_t)size;
	return size;
}

/* Joins a chain that is too long for the port. False if the frame cannot be sent. */
static bool fit_chain(const struct port *port, struct rte_mbuf *mbuf)
{
	return mbuf_is_whole(mbuf) &&
	       (mbuf->nb_segs <= port->segments_max || rte_pktmbuf_linearize(mbuf) == 0);
}

/* Makes packet `i` ready for transmit(), and returns where it goes. */
static uint8_t prepare(struct worker *worker, const struct stream *stream,
                       const struct cuckooflow_burst *burst, unsigned i, uint8_t verdict)
{
	struct rte_mbuf *mbuf = worker->frames.mbufs[i];

	if (verdict == CUCKOOFLOW_HAND_OVER) {
		set_errand(worker, stream, mbuf, verdict, burst->handovers[i].is_settled);
		return TO_WORKER + burst->handovers[i].worker;
	}
	if (verdict == CUCKOOFLOW_CHALLENGE) {
		const bool can = mbuf->nb_segs == 1 && stream->link == CUCKOOFLOW_LINK_ETHERNET;

		return can && make_challenge(worker, mbuf) ? burst->port : CUCKOOFLOW_DROP;
	}
	if (verdict == CUCKOOFLOW_WAIT && burst->datagrams) {
		waiting_room_add(
			&worker->room,
			(struct waiting_packet){mbuf, stream, mbuf->nb_segs, burst->datagrams[i]},
			burst->clock_times ? worker->room.now : live_clock());
		burst->datagrams[i] = 0; /* which leaves those of first fragments */
	} else if (mbuf->data_len != mbuf->pkt_len && verdict != CUCKOOFLOW_DROP &&
	           !fit_chain(worker->all->ports->by_id[verdict], mbuf)) {
		relaxed_add(&worker->tx_failed, 1);
		relaxed_add(&worker->tx_oversize, 1);
		return CUCKOOFLOW_DROP;
	}
	return verdict;
}

/* Fragments may wait only if the burst has `datagrams`. */
static void judge(struct worker *worker, const struct stream *stream, struct cuckooflow_burst burst,
                  struct rte_mbuf *mbufs[])
{
	const struct options *options = worker->all->options;
	const bool sends = options->forward_mode != FORWARD_RXONLY;
	const bool all_pass = options->dry_run || !sends;
	const uint8_t pass = sends ? (uint8_t)stream->port->paired : CUCKOOFLOW_DROP;
	const bool is_traced = tap_is_on(worker->tap);
	const bool has_chains = mbuf_frames_set(&worker->frames, mbufs, burst.count);
	struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_handover handovers[CUCKOOFLOW_BURST_MAX];
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	uint8_t highest = 0;
	unsigned diverted;

	worker->found_packets = true;
	burst.handovers = handovers;
	burst.details = is_traced || (burst.clock_times && worker->all->timeline) ? details : NULL;
	diverted = burst.clock_times ? classify_offline(worker, burst, verdicts)
	                             : cuckooflow_classify(worker->classifier, &burst, verdicts);
	if (unlikely(is_traced))
		trace(worker, &burst, verdicts);
	if (!diverted && !has_chains) {
		transmit(worker, stream, pass, mbufs, burst.count);
		return;
	}
	/* A port gets its packets in the order of arrival, whether passed or forwarded. */
	for (unsigned i = 0; i < burst.count; i++) {
		const uint8_t verdict = verdicts[i];
		const bool passes =
			(verdict == CUCKOOFLOW_PASS) | (all_pass & (verdict <= CUCKOOFLOW_DROP));

		verdicts[i] = passes ? pass : verdict;
		highest = RTE_MAX(highest, verdict);
	}
	for (unsigned i = 0; (has_chains || highest > CUCKOOFLOW_DROP) && i < burst.count; i++)
		verdicts[i] = prepare(worker, stream, &burst, i, verdicts[i]);
	transmit_each(worker, stream, verdicts, mbufs, burst.count);
}

static void judge_again(struct worker *worker, const struct waiting_packet taken[], unsigned total)
{
	const struct ports *ports = worker->all->ports;
	struct rte_mbuf *mbufs[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];

	for (unsigned count; total > 0; taken += count, total -= count) {
		const struct stream *stream = taken->origin;
		const unsigned most = RTE_MIN(total, ports->burst_max);

		for (count = 0; count < most && taken[count].origin == stream; count++) {
			mbufs[count] = taken[count].packet;
			times[count] = taken[count].since;
		}
		judge(worker, stream,
		      burst_of(worker, stream, count, ports->all_files ? times : NULL), mbufs);
	}
}

void process_overdue(struct worker *worker, uint64_t now)
{
	struct waiting_packet taken[WAITING_PLACES];

	judge_again(worker, taken, waiting_room_take_overdue(&worker->room, now, taken));
}

/* The fragments that waited follow their first, also to another worker. */
static void judge_with_waiting(struct worker *worker, const struct stream *stream,
                               struct cuckooflow_burst burst, struct rte_mbuf *mbufs[])
{
	uint32_t datagrams[CUCKOOFLOW_BURST_MAX];
	struct waiting_packet taken[WAITING_PLACES];
	unsigned total = 0;

	burst.datagrams = worker->all->options->stateful && !burst.is_settled ? datagrams : NULL;
	judge(worker, stream, burst, mbufs);
	if (likely(waiting_room_is_empty(&worker->room)) || !burst.datagrams)
		return;
	for (unsigned i = 0; i < burst.count; i++) {
		if (datagrams[i])
			total += waiting_room_take(&worker->room, datagrams[i], taken + total);
	}
	total += waiting_room_take_overdue(&worker->room, worker->room.now, taken + total);
	judge_again(worker, taken, total);
}

void process(struct worker *worker, const struct stream *stream, struct rte_mbuf *mbufs[],
             unsigned count, bool is_settled)
{
	struct cuckooflow_burst burst = burst_of(worker, stream, count, NULL);

	burst.is_settled = is_settled;
	judge_with_waiting(worker, stream, burst, mbufs);
}

/* Moves the file's clock by the first of `mbufs`, and returns where that moves the engine's. */
static uint64_t take_time(struct worker *worker, struct stream *stream,
                          struct rte_mbuf *const mbufs[])
{
	const struct clock_step step =
		capture_clock_take(&stream->clock, time_of(worker, mbufs[0]),
	                           time_of(worker, mbufs[1]), time_of(worker, mbufs[2]));

	stream->packets++;
	if (step.kind != STEP_NONE) {
		const char *path = stream->port->pcap->inputs[stream->queue].path;

		control_lock();
		clock_step_warn(&worker->all->clock_steps, path, stream->packets, step);
		control_unlock();
	}
	return step.clock_time;
}

unsigned process_offline(struct worker *worker, struct stream *stream, struct rte_mbuf *mbufs[],
                         unsigned count, bool may_hold)
{
	const struct options *options = worker->all->options;
	uint64_t times[CUCKOOFLOW_BURST_MAX] = {0};
	struct cuckooflow_burst whole = burst_of(worker, stream, 0, times);

	for (unsigned i = 0; i < count; whole.count = ++i) {
		if (may_hold &&
		    i + capture_clock_lookahead(&stream->clock, time_of(worker, mbufs[i])) >= count)
			break;
		times[i] = take_time(worker, stream, mbufs + i);
	}
	for (unsigned first = 0, part = whole.count; first < whole.count; first += part) {
		if (options->stateful) {
			process_overdue(worker, times[first]);
			if (first == 0)
				mbuf_frames_set(&worker->frames, mbufs, whole.count);
			part = waiting_room_part(&worker->room, options, &whole, first);
		}
		judge_with_waiting(worker, stream, burst_of(worker, stream, part, times + first),
		                   mbufs + first);
	}
	return whole.count;
}
