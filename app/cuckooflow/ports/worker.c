/* SPDX-License-Identifier: BSD-3-Clause */
#include "worker.h"

#include "base/clock.h"
#include "mbuf_parse.h"
#include "mbuf_pool.h"
#include "transmit.h"

#define PREFETCH_AHEAD 4U

/* Fills the batch, and returns the mask of the frames that arrived incomplete. */
static uint64_t parse_batch(struct worker *worker, const struct stream *stream,
                            struct rte_mbuf *mbufs[], unsigned count)
{
	uint64_t incomplete = 0;

	worker->batch.count = count;
	worker->batch.came_from = 1U << stream->port->id;
	for (unsigned i = 0; i < count; i++) {
		const struct rte_mbuf *mbuf = mbufs[i];
		struct packet *packet = &worker->batch.packets[i];

		if (i + PREFETCH_AHEAD < count)
			rte_prefetch0(rte_pktmbuf_mtod(mbufs[i + PREFETCH_AHEAD], void *));
		packet->time = worker->clock;
		if (worker->timestamp_offset >= 0) {
			packet->time = pcap_mbuf_time(mbuf, worker->timestamp_offset);
			worker->clock = RTE_MAX(worker->clock, packet->time);
		}
		if (!mbuf_parse(packet, mbuf, stream->link, worker->classifier->fragments,
		                worker->clock, worker->joined_headers))
			incomplete |= (uint64_t)1 << i;
	}
	return incomplete;
}

static void process(struct worker *worker, const struct stream *stream, struct rte_mbuf *mbufs[],
                    unsigned count)
{
	if (count > 0 && worker->timestamp_offset < 0)
		worker->clock = live_clock();
	for (unsigned done = 0; done < count; done += BATCH_MAX) {
		uint64_t incomplete =
			parse_batch(worker, stream, mbufs + done, RTE_MIN(count - done, BATCH_MAX));

		classifier_judge(worker->classifier, &worker->batch);
		transmit_batch(worker, stream, mbufs + done, incomplete);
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

/* Returns false once the stream has ended. */
static bool poll_stream(struct worker *worker, const struct stream *stream)
{
	struct rte_mbuf *mbufs[POLL_BURST_MAX];
	uint16_t wanted = (uint16_t)worker->options->burst;
	uint16_t count;

	if (stream->is_file) {
		wanted = affordable_burst(worker, stream->port->pool);
		/* The read may block, and the control thread must not wait for that. */
		rte_rcu_qsbr_thread_offline(worker->grace, worker->number);
	}
	count = rte_eth_rx_burst(stream->port->id, stream->queue, mbufs, wanted);
	if (stream->is_file)
		rte_rcu_qsbr_thread_online(worker->grace, worker->number);
	/* A full burst means that more is waiting, and a larger batch hides more cache misses. */
	else if (count == wanted && 2 * wanted <= BATCH_MAX)
		count += rte_eth_rx_burst(stream->port->id, stream->queue, mbufs + count, wanted);
	process(worker, stream, mbufs, count);

	/* With mbufs assured, a short burst is the end, or damage past which all is guesswork. */
	return !stream->is_file || count == wanted;
}

int worker_run(void *argument)
{
	struct worker *worker = argument;
	struct crew_signals *signals = worker->signals;

	worker->thread = pthread_self();
	worker->started = true;
	rte_rcu_qsbr_thread_online(worker->grace, worker->number);
	while (!signals->stop) {
		for (unsigned i = 0; i < worker->stream_count; i++) {
			if (!poll_stream(worker, worker->streams[i])) {
				worker->streams[i] = worker->streams[--worker->stream_count];
				signals->files_left--;
			}
		}
		transmit_handoffs(worker);
		rte_rcu_qsbr_quiescent(worker->grace, worker->number);
	}
	rte_rcu_qsbr_thread_offline(worker->grace, worker->number);

	/* Stay until nobody can hand over any more, and then send the rest. */
	signals->receiving--;
	while (worker->handoff_count > 0 && signals->receiving > 0)
		transmit_handoffs(worker);
	transmit_handoffs(worker);
	signals->running--;
	return 0;
}
