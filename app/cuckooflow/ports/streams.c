/* SPDX-License-Identifier: BSD-3-Clause */
#include "streams.h"

#include <stdlib.h>

#define BURST_MAX_LEAST (RELAY_RING_SIZE / 4)

/* The worker that passes the most on this queue should own it, so that `pass` needs no ring. */
static unsigned owner_of(const struct streams *streams, const struct port *port, uint16_t queue)
{
	const struct stream *chosen = NULL;

	for (unsigned i = 0; i < streams->count; i++) {
		const struct stream *stream = &streams->list[i];

		if (stream->queue % port->tx_queues != queue)
			continue;
		if (stream->port->paired == port->id)
			return stream->worker;
		if (!chosen)
			chosen = stream;
	}
	return chosen ? chosen->worker : 0;
}

/* One that the worker owns, if there is any. */
static uint16_t queue_for_worker(const struct streams *streams, const struct port *port,
                                 unsigned worker)
{
	uint16_t chosen = (uint16_t)(worker % port->tx_queues);

	for (uint16_t queue = 0; queue < port->tx_queues; queue++) {
		if (owner_of(streams, port, queue) == worker)
			chosen = queue;
	}
	return chosen;
}

struct rte_ring *ring_between_workers(unsigned size, unsigned element_size)
{
	struct rte_ring *ring = aligned_alloc(
		RTE_CACHE_LINE_SIZE, (size_t)rte_ring_get_memsize_elem(element_size, size));

	if (ring)
		rte_ring_init(ring, "workers", size, RING_F_SP_ENQ | RING_F_SC_DEQ);
	return ring;
}

/* A burst must leave room, in each ring that it may go to, for those that are still being sent. */
static unsigned burst_for_ring(unsigned ring_size)
{
	return RTE_MAX(ring_size / 2, BURST_MAX_LEAST);
}

/* `stream` is NULL for packets that are handed over. */
static bool add_outlet(struct streams *streams, const struct ports *ports, struct stream *stream,
                       unsigned worker, bool lossless)
{
	struct outlet *outlet = &streams->outlets[streams->outlet_count++];

	*outlet = (struct outlet){.burst_max = CUCKOOFLOW_BURST_MAX};
	if (stream)
		stream->outlet = outlet;
	for (const struct port *port = ports->list; port < ports->list + ports->count; port++) {
		struct route *route = &outlet->routes[port->id];

		route->port = port->id;
		route->segments_max = port->segments_max;
		route->lossless = lossless;
		route->queue = stream ? stream->queue % port->tx_queues
		                      : queue_for_worker(streams, port, worker);
		route->kernel = port->kernel ? &port->kernel->queues[route->queue] : NULL;
		route->owner = owner_of(streams, port, route->queue);
		outlet->burst_max =
			RTE_MIN(outlet->burst_max, burst_for_ring(port->tx_descriptors));
		if (route->owner == worker)
			continue;
		outlet->burst_max = BURST_MAX_LEAST;
		route->relay = ring_between_workers(RELAY_RING_SIZE, sizeof(void *));
		if (!route->relay)
			return false;
		streams->relays++;
	}
	return true;
}

static bool plan_outlets(struct streams *streams, const struct ports *ports)
{
	const unsigned workers = streams->workers;
	const unsigned more = streams->hands_over ? workers * (streams->files ? 2 : 1) : 0;
	bool good;

	streams->outlets = calloc(RTE_MAX(streams->count + more, 1U), sizeof(*streams->outlets));
	good = streams->outlets;
	for (unsigned i = 0; good && i < streams->count; i++) {
		struct stream *stream = &streams->list[i];

		good = add_outlet(streams, ports, stream, stream->worker, stream->is_file);
	}
	for (unsigned i = 0; good && i < more; i++)
		good = add_outlet(streams, ports, NULL, i % workers, i >= workers);
	return good;
}

bool streams_plan(struct streams *streams, struct ports *ports, const struct options *options)
{
	const struct port *end = ports->list + ports->count;
	const unsigned workers = (unsigned)options->nb_cores;
	unsigned total = 0;
	bool any_live = false;

	for (const struct port *port = ports->list; port < end; port++)
		total += port->rx_queues;
	*streams = (struct streams){.list = calloc(RTE_MAX(total, 1U), sizeof(*streams->list)),
	                            .gate = &ports->gate,
	                            .workers = workers,
	                            .may_sleep = true};
	ports->gate.workers = workers;
	if (!streams->list)
		return false;

	for (const struct port *port = ports->list; port < end; port++) {
		bool has_files = port->pcap && port->pcap->input_count > 0;
		bool is_silent = port->pcap && port->pcap->only_writes;
		/* Queue N of every card meets on one worker, unless that would leave some idle. */
		unsigned first =
			port_spreads(port) && port->rx_queues >= workers ? 0 : streams->count;

		for (uint16_t queue = 0; queue < port->rx_queues; queue++, streams->count++) {
			streams->list[streams->count] = (struct stream){
				.port = port,
				.queue = queue,
				.worker = (first + queue) % workers,
				.link = has_files ? port->pcap->inputs[queue].link
			                          : CUCKOOFLOW_LINK_ETHERNET,
				.is_file = port_reads_files(port),
				.kernel = port->kernel ? &port->kernel->queues[queue] : NULL};
			streams->files += port_reads_files(port);
		}
		any_live |= !port_reads_files(port) && !is_silent;
		streams->may_sleep &= port->kernel || is_silent;
	}
	streams->all_files = streams->files > 0 && !any_live;
	/* A state file may bring learned flows to an engine that learns none. */
	streams->hands_over = workers > 1 && !streams->all_files &&
	                      (options->learn || options->stateful || options->state);
	return plan_outlets(streams, ports);
}

void streams_free(struct streams *streams)
{
	for (unsigned i = 0; i < streams->outlet_count; i++) {
		for (unsigned port = 0; port < CUCKOOFLOW_PORTS_MAX; port++)
			free(streams->outlets[i].routes[port].relay);
	}
	free(streams->outlets);
	free(streams->list);
}
