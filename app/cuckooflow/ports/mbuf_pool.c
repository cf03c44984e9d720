/* SPDX-License-Identifier: BSD-3-Clause */
#include "mbuf_pool.h"

#include <inttypes.h>

#include <rte_errno.h>

#include "text/text.h"

#define MBUFS_MIN 4095U

static uint64_t mbufs_to_receive(const struct port *port, const struct options *options)
{
	if (port->pcap && port->pcap->input_count > 0)
		return port->pcap->looped_packets + options->nb_cores * pcap_mbufs_a_frame(options);
	return (uint64_t)port->rx_queues * port->rx_descriptors;
}

struct rte_mempool *mbuf_pool_create(const struct ports *ports, const struct options *options,
                                     int socket, unsigned parked)
{
	uint64_t needed = options->nb_cores * (mbufs_a_cache(options) + options->burst);
	uint64_t spare = parked + options->nb_cores * CUCKOOFLOW_BURST_MAX;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;
	uint64_t count;

	for (const struct port *port = ports->list; port < ports->list + ports->count; port++) {
		uint64_t to_send = (uint64_t)port->tx_queues * port->tx_descriptors;

		if (port->socket == socket)
			needed += mbufs_to_receive(port, options);
		/*
		 * A NIC of any node may keep a sent mbuf until it is given more to send. With the
		 * whole pool kept so, nothing would ever be received again.
		 */
		if (port->is_virtual || options->forward_mode == FORWARD_RXONLY)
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
