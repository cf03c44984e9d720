/* SPDX-License-Identifier: BSD-3-Clause */
/* Choosing, configuring, starting and stopping the ethdev ports. Control thread only. */
#ifndef APP_PORTS_H
#define APP_PORTS_H

#include "pcap_files.h"
#include "stats/stats.h"

struct port {
	uint16_t id;
	uint16_t paired; /* where pass sends this port's packets */
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint16_t rx_descriptors;
	uint16_t tx_descriptors;
	bool is_virtual; /* a --vdev */
	bool started;
	bool link_is_down;
	int socket;
	struct rte_mempool *pool;
	const struct pcap_vdev *pcap; /* NULL unless it has files */
	uint64_t read_errors; /* as of ports_check_inputs() */
	bool input_failed; /* and that has been reported */
	struct rte_eth_stats final_stats;
};

struct ports {
	struct port list[ACTION_PORTS_MAX]; /* in the order of pairing */
	unsigned count;
	uint32_t mask;
	struct rte_mempool *pools[RTE_MAX_NUMA_NODES];
	uint64_t checked_at;
	bool has_run; /* and was stopped in good order */
};

/* Whether the port reads files that come to an end. */
static inline bool port_reads_files(const struct port *port)
{
	return port->pcap && port->pcap->input_count > 0 && !port->pcap->loops;
}

/* These three report why, if they fail. */
bool ports_choose(struct ports *ports, const struct options *options,
                  const struct pcap_files *files);
/* `parked` is how many mbufs may wait on their way from one worker to another. */
bool ports_start(struct ports *ports, const struct options *options, unsigned parked);
/* False if a net_pcap file was not read, or not written, in full. */
bool ports_stop(struct ports *ports);
/* After a run, warns of mbufs that have not come back. */
void ports_close(struct ports *ports);

/*
 * Reports a file that could not be read to its end. Call it last before stopping the workers:
 * net_pcap counts an interrupted read of a pipe as an error.
 */
void ports_check_inputs(struct ports *ports);
/* For every turn of the control thread. Now and then, it checks the inputs and the links. */
void ports_tend(struct ports *ports);

/* For struct engine_input. */
void ports_add_stats(const void *context, struct stats *stats);

#endif
