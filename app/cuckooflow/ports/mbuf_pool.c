/* SPDX-License-Identifier: BSD-3-Clause */
#include "mbuf_pool.h"

#include <inttypes.h>

#include <rte_bitops.h>
#include <rte_errno.h>

#include "text/text.h"

#define MBUFS_MIN 4095U

/* No port reports that it fills a second ring beside each receive ring, so this goes by name. */
static unsigned mbufs_a_receive_queue(const struct port *port)
{
	bool scatters = port->conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER;
	struct rte_eth_dev_info info;

	if (port->kernel ||
	    rte_eth_dev_info_get(port->members ? port->a_member : port->id, &info) != 0)
		return port->rx_descriptors;
	if (strcmp(info.driver_name, "net_bnxt") == 0)
		return rte_align32pow2(port->rx_descriptors) * (scatters ? 5 : 1);
	return port->rx_descriptors * (strcmp(info.driver_name, "net_vmxnet3") == 0 ? 2 : 1);
}

/* Each member of a bond has all the bond's queues. */
static uint64_t devices(const struct port *port)
{
	return port->members ? port->members : 1;
}

static uint64_t mbufs_to_receive(const struct port *port, const struct options *options)
{
	if (port->pcap && port->pcap->input_count > 0)
		return port->pcap->looped_packets + options->nb_cores * pcap_mbufs_a_frame(options);
	return devices(port) * port->rx_queues * mbufs_a_receive_queue(port);
}

struct rte_mempool *mbuf_pool_create(const struct ports *ports, const struct options *options,
                                     int socket, unsigned parked)
{
	uint64_t needed = options->nb_cores * (mbufs_a_cache(options) + live_burst(options));
	uint64_t spare = parked + options->nb_cores * CUCKOOFLOW_BURST_MAX;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;
	uint64_t count;

	for (const struct port *port = ports->list; port < ports->list + ports->count; port++) {
		uint64_t to_send = devices(port) * port->tx_queues * port->tx_descriptors;

		if (port->socket == socket)
			needed += mbufs_to_receive(port, options);
		/*
		 * A NIC of any node may keep a sent mbuf until it is given more to send. With the
		 * whole pool kept so, nothing would ever be received again.
		 */
		if (!port_is_card(port) || options->forward_mode == FORWARD_RXONLY)
			spare += to_send;
		else
			needed += to_send;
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

void mbuf_pool_report_leak(const struct rte_mempool *pool)
{
	unsigned missing = rte_mempool_in_use_count(pool);

	if (missing > 0)
		report("warning: %u of %u mbufs did not return to their pool; unless a virtual "
		       "port such as net_ring still held them, report this as a leak",
		       missing, pool->size);
}
