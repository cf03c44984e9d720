/* SPDX-License-Identifier: BSD-3-Clause */
#include "streams.h"

#include <stdlib.h>

#define BURST_MAX_LEAST (HANDOFF_RING_SIZE / 4)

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

static struct rte_ring *create_handoff(void)
{
	struct rte_ring *ring =
		aligned_alloc(RTE_CACHE_LINE_SIZE, (size_t)rte_ring_get_memsize(HANDOFF_RING_SIZE));

	if (ring)
		rte_ring_init(ring, "handoff", HANDOFF_RING_SIZE, RING_F_SP_ENQ | RING_F_SC_DEQ);
	return ring;
}

/* A burst must leave room, in each ring that it may go to, for those that are still being sent. */
static unsigned burst_for_ring(unsigned ring_size)
{
	return RTE_MAX(ring_size / 2, BURST_MAX_LEAST);
}

static bool plan_routes(struct streams *streams, struct stream *stream, const struct ports *ports)
{
	for (const struct port *port = ports->list; port < ports->list + ports->count; port++) {
		struct route *route = &stream->routes[port->id];

		route->port = port->id;
		route->segments_max = port->segments_max;
		route->lossless = stream->is_file;
		route->queue = stream->queue % port->tx_queues;
		route->owner = owner_of(streams, port, route->queue);
		stream->burst_max =
			RTE_MIN(stream->burst_max, burst_for_ring(port->tx_descriptors));
		if (route->owner == stream->worker)
			continue;
		stream->burst_max = BURST_MAX_LEAST;
		route->handoff = create_handoff();
		if (!route->handoff)
			return false;
		streams->handoffs++;
	}
	return true;
}

bool streams_plan(struct streams *streams, struct ports *ports, unsigned workers)
{
	const struct port *end = ports->list + ports->count;
	unsigned total = 0;
	bool any_live = false;

	for (const struct port *port = ports->list; port < end; port++)
		total += port->rx_queues;
	*streams = (struct streams){.list = calloc(RTE_MAX(total, 1U), sizeof(*streams->list)),
	                            .gate = &ports->gate};
	ports->gate.workers = workers;
	if (!streams->list)
		return false;

	/* Where the workers divide the queues evenly, queue N of every port meets on one worker. */
	for (const struct port *port = ports->list; port < end; port++) {
		bool has_files = port->pcap && port->pcap->input_count > 0;

		for (uint16_t queue = 0; queue < port->rx_queues; queue++, streams->count++) {
			streams->list[streams->count] =
				(struct stream){.port = port,
			                        .queue = queue,
			                        .worker = streams->count % workers,
			                        .link = has_files ? port->pcap->inputs[queue].link
			                                          : CUCKOOFLOW_LINK_ETHERNET,
			                        .is_file = port_reads_files(port),
			                        .burst_max = CUCKOOFLOW_BURST_MAX};
			streams->files += port_reads_files(port);
		}
		any_live |= !port_reads_files(port) && !(port->pcap && port->pcap->only_writes);
	}
	streams->all_files = streams->files > 0 && !any_live;
	for (unsigned i = 0; i < streams->count; i++) {
		if (!plan_routes(streams, &streams->list[i], ports))
			return false;
	}
	return true;
}

void streams_free(struct streams *streams)
{
	for (unsigned i = 0; i < streams->count; i++) {
		for (unsigned port = 0; port < CUCKOOFLOW_PORTS_MAX; port++)
			free(streams->list[i].routes[port].handoff);
	}
	free(streams->list);
}
