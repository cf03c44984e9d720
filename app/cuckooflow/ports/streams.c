/* SPDX-License-Identifier: BSD-3-Clause */
/* streams_plan(): which worker polls each receive queue, and which sends on each transmit queue. */
#include "base/eal.h"
#include "ports.h"

#define BURST_MAX_LEAST 64U
/* Vector drivers round a burst down to a multiple of up to this, and so a smaller one to none. */
#define VECTOR_BURST 8U

static void add_streams(struct ports *ports, const struct port *port)
{
	/* Queue N of every card meets on one worker, unless that would leave some idle. */
	const unsigned first =
		port_spreads(port) && port->rx_queues >= ports->workers ? 0 : ports->stream_count;

	for (uint16_t queue = 0; queue < port->rx_queues; queue++) {
		const bool has_file = port->pcap && queue < port->pcap->input_count;

		ports->streams[ports->stream_count++] = (struct stream){
			port, queue, (uint8_t)((first + queue) % ports->workers),
			has_file ? port->pcap->inputs[queue].link : CUCKOOFLOW_LINK_ETHERNET};
		ports->files += port->reads_files;
	}
}

/* The first worker that has none of the port's first `count` transmit queues, or `workers`. */
static unsigned worker_with_no_queue(const struct port *port, unsigned count, unsigned workers)
{
	unsigned worker = 0;

	while (worker < workers && memchr(port->senders, (int)worker, count))
		worker++;
	return worker;
}

/* Queue N goes to the worker that passes packets from a queue N, so that `pass` needs no ring. */
static void choose_senders(struct ports *ports, struct port *port)
{
	unsigned queue = 0;

	for (unsigned i = 0; i < ports->stream_count && queue < port->tx_queues; i++) {
		if (ports->streams[i].port->paired == port->id)
			port->senders[queue++] = ports->streams[i].worker;
	}
	for (; queue < port->tx_queues; queue++)
		port->senders[queue] =
			worker_with_no_queue(port, queue, ports->workers) % ports->workers;
	ports->uses_rings |= worker_with_no_queue(port, queue, ports->workers) < ports->workers;
}

bool streams_plan(struct ports *ports, const struct options *options)
{
	unsigned total = 0;
	bool any_live = false;

	for (struct port *port = ports->list; port < ports->list + ports->count; port++)
		total += port->rx_queues;
	ports->streams = eal_allocate(total * sizeof(*ports->streams));
	if (!ports->streams)
		return false;
	ports->workers = (unsigned)options->nb_cores;
	ports->burst_max = CUCKOOFLOW_BURST_MAX;
	ports->may_sleep = true;
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		const bool is_silent = port->pcap && port->pcap->only_writes;

		add_streams(ports, port);
		any_live |= !port->reads_files && !is_silent;
		ports->may_sleep &= port->kernel_queues || is_silent;
		/* A burst must leave room in the ring for those that are still being sent. */
		ports->burst_max = RTE_MIN(ports->burst_max,
		                           RTE_MAX(port->tx_descriptors / 2U, BURST_MAX_LEAST));
	}
	ports->live_burst = RTE_MIN(RTE_MAX(options->burst, VECTOR_BURST), ports->burst_max);
	ports->all_files = ports->files > 0 && !any_live;
	/* A state file may bring learned flows to an engine that learns none. */
	ports->uses_rings =
		ports->workers > 1 && !ports->all_files && (options->learn || options->state);
	for (struct port *port = ports->list; port < ports->list + ports->count; port++)
		choose_senders(ports, port);
	return true;
}
