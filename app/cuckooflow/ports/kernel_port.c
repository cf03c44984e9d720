/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A kernel interface as a port. DPDK's net_af_packet only finds the interface and numbers the port.
 * Its sockets would have fragments reassembled, tags rewritten, long frames cut and checksums left
 * undone, and cannot be reached to count their losses or to sleep on. So we open our own.
 */
#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_devargs.h>

#include "base/eal.h"
#include "ports.h"

#define SLOTS_DEFAULT 1024U
#define SLOTS_LEAST 64U /* enough to fill the largest page */
#define SLOT_SIZE_LEAST 2048U
#define SLOT_SIZE_MOST 16384U
#define SLOT_OVERHEAD 128U /* the kernel's headers, and Ethernet's with its tags */
#define SOCKET_BUFFER (4 << 20) /* for merged frames, and for those that a card is sending */

/* An ioctl about the interface, under the name that it has now. False if it is gone. */
static bool ask(const struct port *port, unsigned long question, struct ifreq *request)
{
	struct ifreq named = {.ifr_ifindex = (int)port->info.if_index};
	const bool exists = ioctl(port->kernel_queues->socket, SIOCGIFNAME, &named) == 0;

	memcpy(request->ifr_name, named.ifr_name, IFNAMSIZ);
	return exists && ioctl(port->kernel_queues->socket, question, request) == 0;
}

/* Returns its MTU, or 0 if it will not do. */
static unsigned inspect_interface(const struct port *port)
{
	struct ethtool_value features = {.cmd = ETHTOOL_GFLAGS};
	struct ifreq link = {0}, mtu = {0}, ethtool = {.ifr_data = (char *)&features};

	if (!ask(port, SIOCGIFHWADDR, &link) || !ask(port, SIOCGIFMTU, &mtu))
		report("port %u: cannot ask about its interface: %s; check that it still exists",
		       port->id, strerror(errno));
	else if (link.ifr_hwaddr.sa_family != ARPHRD_ETHER &&
	         link.ifr_hwaddr.sa_family != ARPHRD_LOOPBACK)
		report("port %u: %s does not carry Ethernet; give an interface that does", port->id,
		       link.ifr_name);
	else if (ask(port, SIOCETHTOOL, &ethtool) && features.data & ETH_FLAG_LRO)
		report("port %u: %s merges packets in a way that cannot be undone; run "
		       "ethtool -K %s lro off",
		       port->id, link.ifr_name, link.ifr_name);
	else
		return (unsigned)mtu.ifr_mtu;
	return 0;
}

static bool set(int socket, int level, int option, int value)
{
	return setsockopt(socket, level, option, &value, sizeof(value)) == 0;
}

static bool bypasses_qdisc(const struct port *port)
{
	struct rte_kvargs *arguments =
		rte_kvargs_parse(rte_dev_devargs(port->info.device)->args, NULL);
	const char *value = rte_kvargs_get(arguments, "qdisc_bypass");
	const bool bypasses = !value || strcmp(value, "0") != 0;

	rte_kvargs_free(arguments);
	return bypasses;
}

bool kernel_port_plan(struct port *port, const struct options *options)
{
	const unsigned count = RTE_MAX(port->rx_queues, port->tx_queues);
	const unsigned slots = rte_align32pow2(
		RTE_MAX(options->rxd ? (unsigned)options->rxd : SLOTS_DEFAULT, SLOTS_LEAST));
	struct kernel_queue *queues = eal_allocate(count * sizeof(*queues));
	unsigned mtu;

	if (!queues)
		return false;
	port->kernel_queues = queues;
	for (unsigned i = 0; i < count; i++) {
		queues[i].socket = i < port->rx_queues
		                           ? socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0)
		                           : queues[i - port->rx_queues].socket;
		set(queues[i].socket, SOL_PACKET, PACKET_QDISC_BYPASS, bypasses_qdisc(port));
	}
	/* Some releases close their sockets only when a started port stops. */
	if (rte_eth_dev_configure(port->id, 1, 1, &port->conf) == 0 &&
	    rte_eth_dev_start(port->id) == 0)
		rte_eth_dev_stop(port->id);
	rte_eth_dev_close(port->id);

	mtu = inspect_interface(port);
	for (unsigned i = 0; i < port->rx_queues; i++) {
		queues[i].slots = slots;
		queues[i].slot_size = rte_align32pow2(
			RTE_MIN(RTE_MAX(mtu + SLOT_OVERHEAD, SLOT_SIZE_LEAST), SLOT_SIZE_MOST));
	}
	/* The rings are the kernel's, so these only size the pool and the bursts. */
	port->rx_descriptors = (uint16_t)RTE_MIN(slots, CUCKOOFLOW_BURST_MAX);
	port->tx_descriptors = 2 * CUCKOOFLOW_BURST_MAX;
	port->segments_max = KERNEL_SEGMENTS_MAX;
	port->receives_chains =
		mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN > options->mbuf_size - RTE_PKTMBUF_HEADROOM;
	return mtu > 0;
}

static bool open_queue(struct kernel_queue *queue, int interface)
{
	const unsigned size = queue->slots * queue->slot_size;
	const unsigned block = RTE_MAX(queue->slot_size, (unsigned)getpagesize());
	const struct tpacket_req ring = {block, size / block, queue->slot_size, queue->slots};
	const struct packet_mreq everything = {interface, PACKET_MR_PROMISC};
	const struct sockaddr_ll address = {AF_PACKET, htons(ETH_P_ALL), interface};
	const int fd = queue->socket;
	void *map;

	/* Only CAP_NET_ADMIN may go past the system's limit. */
	if (!set(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER) ||
	    !set(fd, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER)) {
		set(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER);
		set(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER);
	}
	if (!set(fd, SOL_PACKET, PACKET_VERSION, TPACKET_V2) ||
	    !set(fd, SOL_PACKET, PACKET_VNET_HDR, true) ||
	    !set(fd, SOL_PACKET, PACKET_COPY_THRESH, true) ||
	    setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &everything, sizeof(everything)) ||
	    setsockopt(fd, SOL_PACKET, PACKET_RX_RING, &ring, sizeof(ring)))
		return false;
	map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	queue->ring = map == MAP_FAILED ? NULL : map;
	return queue->ring && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

/* The kernel's hash is symmetric. It numbers the group when the first socket joins. */
static bool join_group(int socket, int *group)
{
	if (!set(socket, SOL_PACKET, PACKET_FANOUT, *group) ||
	    getsockopt(socket, SOL_PACKET, PACKET_FANOUT, group, &(socklen_t){sizeof(*group)}) != 0)
		return false;
	*group = (*group & UINT16_MAX) | PACKET_FANOUT_HASH << 16;
	return true;
}

bool kernel_port_start(struct port *port)
{
	int group = (PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_UNIQUEID) << 16;

	for (unsigned i = 0; i < port->rx_queues; i++) {
		struct kernel_queue *queue = &port->kernel_queues[i];

		queue->pool = port->pool;
		if (!open_queue(queue, (int)port->info.if_index) ||
		    (port->rx_queues > 1 && !join_group(queue->socket, &group))) {
			report("cannot start port %u: %s; set its interface up, or lower --rxq or "
			       "--rxd",
			       port->id, strerror(errno));
			return false;
		}
	}
	port->started = true;
	return true;
}

void kernel_port_close(const struct port *port)
{
	for (unsigned i = 0; i < port->rx_queues; i++) {
		const struct kernel_queue *queue = &port->kernel_queues[i];

		if (queue->ring)
			munmap(queue->ring, (size_t)queue->slots * queue->slot_size);
		close(queue->socket);
	}
}

struct rte_eth_stats kernel_port_stats(const struct port *port)
{
	struct rte_eth_stats stats = {0};

	for (int i = 0; i < RTE_MAX(port->rx_queues, port->tx_queues); i++) {
		struct kernel_queue *queue = &port->kernel_queues[i];
		struct tpacket_stats since_last = {0};

		getsockopt(queue->socket, SOL_PACKET, PACKET_STATISTICS, &since_last,
		           &(socklen_t){sizeof(since_last)});
		queue->overflowed += since_last.tp_drops;
		stats.ipackets += queue->received;
		stats.imissed += queue->overflowed + queue->cut_short;
		stats.ierrors += queue->unusable;
		stats.rx_nombuf += queue->no_mbuf;
		stats.opackets += queue->sent;
	}
	return stats;
}

bool kernel_port_check(struct port *port)
{
	struct ifreq request = {0};

	/* Until it is read, the error of an interface that went down lets no worker sleep. */
	for (unsigned i = 0; i < port->rx_queues; i++)
		getsockopt(port->kernel_queues[i].socket, SOL_SOCKET, SO_ERROR, &(int){0},
		           &(socklen_t){sizeof(int)});
	if (!ask(port, SIOCGIFFLAGS, &request))
		return false;
	if (kernel_port_stats(port).ierrors > 0 && !port->has_failed) {
		report("warning: port %u gets merged frames that it cannot cut up, and counts them "
		       "in rx_errors; run ethtool -K %s gro off, or for a veth ethtool -K PEER tx "
		       "off",
		       port->id, request.ifr_name);
		port->has_failed = true;
	}
	return request.ifr_flags & IFF_RUNNING;
}
