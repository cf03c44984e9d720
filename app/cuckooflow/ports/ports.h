/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The ports that take part, and which worker uses which of their queues.
 *
 * Contract: every call is the control thread's, and so is every field that names no other writer.
 * What workers read of it is constant while they run. A queue, receive or transmit, is used by one
 * worker only, so none needs a lock.
 */
#ifndef APP_PORTS_H
#define APP_PORTS_H

#include <pthread.h>

#include "capture/clock_steps.h"
#include "kernel_queue.h"
#include "pcap_files.h"
#include "stats/stats.h"

#define RSS_TABLE_MAX RTE_ETH_RSS_RETA_SIZE_512
#define RING_LIVE_MAX 511U /* packets of live ports, on their way from one worker to another */

/* A receive queue. */
struct stream {
	const struct port *port;
	uint16_t queue;
	uint8_t worker;
	enum cuckooflow_link link;

	/* That worker's own. */
	struct stream *next; /* of those that have not ended */
	/* When all input is files: how far it has come, and the packets that may yet be strays. */
	struct capture_clock clock;
	uint64_t packets;
	struct rte_mbuf *held[CLOCK_LOOKAHEAD_MAX];
	unsigned held_count;
};

enum port_state {
	PORT_IN_USE,
	PORT_TO_RESET,
	PORT_IN_RESET, /* only its `resetter` may touch the device */
	PORT_TO_REMOVE,
	PORT_REMOVED,
};

struct port {
	uint16_t id;
	uint16_t paired; /* where pass sends this port's packets */
	uint8_t wire; /* the same for the ports between which packets pass */
	bool reads_files; /* that come to an end */
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint16_t segments_max; /* of a frame that it sends */
	struct rte_mempool *pool;
	const struct pcap_vdev *pcap; /* NULL unless it has files */
	struct kernel_queue *kernel_queues; /* NULL unless it is a kernel port, and so no ethdev */
	uint8_t senders[RTE_MAX_QUEUES_PER_PORT]; /* the worker of each transmit queue */

	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_eth_dev_info info; /* as of the plan */
	int socket;
	bool is_card; /* hardware, or a hypervisor's model of it, may be behind it */
	uint16_t members; /* of a bond */
	uint16_t a_member;
	struct rte_eth_conf conf;
	uint16_t rx_descriptors;
	uint16_t tx_descriptors;
	bool receives_chains;
	bool is_configured; /* by the plan, for the first start */
	uint16_t rss_queues[RSS_TABLE_MAX]; /* of a card, by the low bits of a packet's hash */

	bool started;
	bool link_is_down;
	enum port_state state;
	pthread_t resetter;
	int reset_error; /* written by the `resetter`, and read once that is joined */
	bool has_failed; /* to reset, to read a file or to cut up a frame, and that was reported */
	uint64_t read_errors; /* as of ports_check_inputs() */
	uint64_t totals[PORT_STAT_COUNT]; /* unlike a driver's own counters, these never go back */
	uint64_t latest[PORT_STAT_COUNT]; /* as the driver last gave them */
};

struct ports {
	/*
	 * The ports that workers must leave alone, below a count of changes, so that an old answer
	 * never passes for a new one. Before each round a worker reads it, and copies it to its
	 * place in `heeded`. Both are sequentially consistent, and neither side ever waits.
	 */
	_Atomic uint64_t gate;
	_Atomic uint64_t heeded[CUCKOOFLOW_WORKERS_MAX];

	struct port list[CUCKOOFLOW_PORTS_MAX]; /* in the order of pairing */
	const struct port *by_id[CUCKOOFLOW_PORTS_MAX];
	unsigned count;
	uint32_t mask;

	struct stream *streams; /* port by port */
	unsigned stream_count;
	unsigned workers;
	unsigned files;
	unsigned burst_max; /* the most packets to classify and send together */
	unsigned live_burst; /* how many to ask of a port that reads no file */
	bool all_files; /* no stream brings packets of the present */
	bool may_sleep; /* only kernel ports bring packets, and they can wake a worker */
	bool uses_rings; /* workers are likely to get packets from each other */

	uint8_t rss_workers[RSS_TABLE_MAX]; /* those that poll the cards' `rss_queues` */
	struct rte_mempool *pools[RTE_MAX_NUMA_NODES];
	uint64_t checked_at;
	bool expects_all_mbufs; /* back in their pools, once the ports are closed */
};

static inline bool has_driver(const struct rte_eth_dev_info *info, const char *name)
{
	return info->driver_name && strcmp(info->driver_name, name) == 0;
}

/* Virtual ports may accept a hash, but their queues are filled without it. */
static inline bool port_spreads(const struct port *port)
{
	return port->is_card && port->conf.rxmode.mq_mode == RTE_ETH_MQ_RX_RSS;
}

/* The most mbufs that one lcore's cache may hold. */
static inline uint64_t mbufs_a_cache(const struct options *options)
{
	return 2 * options->mbcache;
}

/* The steps of a run, in order. Each reports why, if it fails. `ports` begins as all zero. */
bool ports_choose(struct ports *ports, const struct options *options,
                  const struct pcap_files *files);
/* Fills in the queues, rings and `conf` of every port. */
bool ports_plan(struct ports *ports, const struct options *options);
/* Gives every queue its worker. */
bool streams_plan(struct ports *ports, const struct options *options);
/*
 * Deals the hash's values out to the workers, and plans for each card to put a packet on a queue of
 * that worker, if it polls one. Returns the same for the engine, which points into `ports`.
 */
struct cuckooflow_rss rss_deal(struct ports *ports);
bool ports_start(struct ports *ports, const struct options *options);
/* For every turn of the control thread. Now and then, it checks inputs, links and events. */
void ports_poll(struct ports *ports);
/* Call it last before stopping the workers: to net_pcap, an interrupted read is an error. */
void ports_check_inputs(struct ports *ports);
/* False if a net_pcap file was not read, or not written, in full. */
bool ports_stop(struct ports *ports);
/* Whatever went before. */
void ports_close(struct ports *ports);

/* Brings each port's `totals` up to date, and adds them. */
void ports_add_stats(struct ports *ports, struct stats *stats);

/* The rest is for the files of this directory. */

/* What the driver says just now. All zero if there is no such port, or it does not answer. */
struct rte_eth_dev_info device_info(uint16_t id);
/* Adds what the driver has counted since the last call. If it does not answer, nothing changes. */
void port_count(struct port *port);
/* Configures and starts an ethdev that has its pool. Returns 0 or a negative errno. */
int port_set_up(struct port *port);

/* For the ports on `socket`. Reports why, if it returns NULL. */
struct rte_mempool *mbuf_pool_create(struct ports *ports, const struct options *options,
                                     int socket);

void port_events_watch(const struct port *port);
/* Takes a port that has had an event one step further. */
void port_events_handle(struct ports *ports, struct port *port);

/* Adds to the port's `conf` a symmetric hash of as much as it offers. Warns if that is nothing. */
void rss_plan(struct port *port, const struct options *options);
/* Gives a card that has just started its `rss_queues`. Warns if it refuses. */
void rss_redirect(struct port *port);
/* One line on what a started port hashes. */
void rss_describe(FILE *out, const struct port *port);

/* These two report why, if they fail. The first takes over a net_af_packet port. */
bool kernel_port_plan(struct port *port, const struct options *options);
bool kernel_port_start(struct port *port);
void kernel_port_close(const struct port *port);
struct rte_eth_stats kernel_port_stats(const struct port *port);
/* Returns whether the link is up. Call it now and then. */
bool kernel_port_check(struct port *port);

#endif
