/* SPDX-License-Identifier: BSD-3-Clause */
/* A port that takes part, and the set of them. The control thread writes, unless noted. */
#ifndef APP_PORT_H
#define APP_PORT_H

#include <pthread.h>

#include "kernel_queue.h"
#include "pcap_files.h"
#include "port_gate.h"
#include "stats/stats.h"

#define RSS_TABLE_MAX RTE_ETH_RSS_RETA_SIZE_512

enum port_state {
	PORT_IN_USE,
	PORT_TO_RESET,
	PORT_IN_RESET, /* only its `resetter` may touch the device */
	PORT_TO_REMOVE,
	PORT_REMOVED,
};

/* Unlike a driver's own counters, these never go back. */
struct port_counters {
	uint64_t totals[PORT_STAT_COUNT];
	uint64_t latest[PORT_STAT_COUNT]; /* as the driver last gave them */
};

struct kernel_port {
	int interface;
	int control; /* a socket, to ask about the interface */
	bool uses_qdisc;
	bool has_warned;
	uint32_t slots; /* of each ring */
	uint32_t slot_size;
	uint64_t overflowed;
	unsigned opened; /* queues with a socket of their own */
	struct kernel_queue *queues;
};

struct port {
	uint16_t id;
	char name[RTE_ETH_NAME_MAX_LEN];
	uint8_t wire; /* the same for the ports between which packets pass */
	uint16_t paired; /* where pass sends this port's packets */
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint16_t rx_descriptors;
	uint16_t tx_descriptors;
	uint16_t segments_max; /* of a frame that it sends */
	uint16_t members; /* of a bond */
	uint16_t a_member;
	struct rte_eth_conf conf;
	uint16_t rss_queues[RSS_TABLE_MAX]; /* of a card, by the low bits of a packet's hash */
	uint16_t rss_table_size; /* before it starts */
	bool receives_chains;
	bool is_virtual; /* a --vdev */
	enum port_state state;
	pthread_t resetter;
	int reset_error; /* written by the `resetter`, and read once that is joined */
	bool reset_failed; /* and that has been reported */
	bool is_configured; /* by the plan, for the first start */
	bool started;
	bool link_is_down;
	int socket;
	struct rte_mempool *pool;
	const struct pcap_vdev *pcap; /* NULL unless it has files */
	struct kernel_port *kernel; /* NULL unless it is a kernel interface, and so no ethdev */
	uint64_t read_errors; /* as of ports_check_inputs() */
	bool input_failed; /* and that has been reported */
	struct port_counters counters;
};

struct ports {
	struct port_gate gate;
	struct port list[CUCKOOFLOW_PORTS_MAX]; /* in the order of pairing */
	unsigned count;
	uint32_t mask;
	uint8_t rss_workers[RSS_TABLE_MAX]; /* those that poll the cards' `rss_queues` */
	struct rte_mempool *pools[RTE_MAX_NUMA_NODES];
	uint64_t checked_at;
	bool has_run; /* and was stopped in good order */
};

/* Whether hardware, or a hypervisor's model of it, may be behind the port. */
static inline bool port_is_card(const struct port *port)
{
	return !port->is_virtual || port->members > 0;
}

/* Virtual ports may accept a hash, but their queues are filled without it. */
static inline bool port_spreads(const struct port *port)
{
	return port_is_card(port) && port->conf.rxmode.mq_mode == RTE_ETH_MQ_RX_RSS;
}

/* Whether the port reads files that come to an end. */
static inline bool port_reads_files(const struct port *port)
{
	return port->pcap && port->pcap->input_count > 0 && !port->pcap->loops;
}

#endif
