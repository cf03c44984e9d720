/* SPDX-License-Identifier: BSD-3-Clause */
/* The packet buffers of one NUMA node, and how many it takes. */
#include <inttypes.h>

#include <rte_bitops.h>
#include <rte_errno.h>

#include "instance/waiting_room.h"
#include "ports.h"

#define MBUFS_MIN 4095U
/*
 * A worker empties its rings in every round, so of very many only some are full at once. Were more,
 * the ports would find no mbufs until the next round.
 */
#define FULL_RINGS_A_WORKER 8U

/* No port reports that it fills a second ring beside each receive ring, so this goes by name. */
static unsigned mbufs_a_receive_queue(const struct port *port)
{
	const struct rte_eth_dev_info info =
		port->members ? device_info(port->a_member) : port->info;
	const bool scatters = port->conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER;

	if (has_driver(&info, "net_bnxt"))
		return rte_align32pow2(port->rx_descriptors) * (scatters ? 5 : 1);
	return port->rx_descriptors * (has_driver(&info, "net_vmxnet3") ? 2 : 1);
}

struct rte_mempool *mbuf_pool_create(struct ports *ports, const struct options *options, int socket)
{
	const uint64_t workers = ports->workers;
	const uint64_t rings = ports->uses_rings ? RTE_MIN(workers - 1, FULL_RINGS_A_WORKER) : 0;
	uint64_t needed = workers * (mbufs_a_cache(options) + ports->live_burst);
	uint64_t spare = workers * (CUCKOOFLOW_BURST_MAX + rings * RING_LIVE_MAX +
	                            (options->stateful ? WAITING_MAX : 0));
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;
	uint64_t count;

	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		/* Each member of a bond has all the bond's queues. */
		const uint64_t devices = RTE_MAX(port->members, 1U);
		const uint64_t to_send = devices * port->tx_queues * port->tx_descriptors;

		if (port->socket == socket && port->pcap && port->pcap->input_count > 0)
			needed +=
				port->pcap->looped_packets + workers * pcap_mbufs_a_frame(options);
		else if (port->socket == socket)
			needed += devices * port->rx_queues * mbufs_a_receive_queue(port);
		/*
		 * A NIC of any node may keep a sent mbuf until it is given more to send. With the
		 * whole pool kept so, nothing would ever be received again.
		 */
		if (port->is_card && options->forward_mode != FORWARD_RXONLY)
			needed += to_send;
		else
			spare += to_send;
	}
	count = options->total_num_mbufs != OPTION_UNSET ? options->total_num_mbufs
	                                                 : RTE_MAX(needed + spare, MBUFS_MIN);
	if (count < needed || count > INT32_MAX) {
		report("the queues and workers need at least %" PRIu64 " mbufs; raise "
		       "--total-num-mbufs, or lower --rxd, --txd or --mbcache",
		       needed);
		return NULL;
	}
	snprintf(name, sizeof(name), "mbufs%d", socket);
	pool = rte_pktmbuf_pool_create(name, (unsigned)count, (unsigned)options->mbcache, 0,
	                               (uint16_t)options->mbuf_size, socket);
	if (!pool)
		report("cannot allocate %" PRIu64 " mbufs on NUMA node %d: %s; provide more memory "
		       "(hugepages, or a larger -m under --no-huge), or lower --total-num-mbufs",
		       count, socket, rte_strerror(rte_errno));
	return pool;
}
