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

#include "ports.h"
#include "text/text.h"

#define SLOTS_DEFAULT 1024U
#define SLOTS_LEAST 64U /* enough to fill the largest page */
#define SLOT_SIZE_LEAST 2048U
#define SLOT_SIZE_MOST 16384U
#define SLOT_OVERHEAD 128U /* the kernel's headers, and Ethernet's with its tags */
#define SOCKET_BUFFER (4 << 20) /* for merged frames, and for those that a card is sending */
#define QUEUES_MAX 256U /* of a fanout group */

/* For an ioctl. False if the interface is gone. */
static bool name_interface(const struct kernel_port *kernel, struct ifreq *request)
{
	*request = (struct ifreq){.ifr_ifindex = kernel->interface};
	return ioctl(kernel->control, SIOCGIFNAME, request) == 0;
}

static bool inspect_interface(struct port *port, const struct options *options)
{
	struct kernel_port *kernel = port->kernel;
	struct ethtool_value features = {.cmd = ETHTOOL_GFLAGS};
	struct ifreq link, mtu, ethtool;

	if (!name_interface(kernel, &link) || ioctl(kernel->control, SIOCGIFHWADDR, &link) != 0 ||
	    !name_interface(kernel, &mtu) || ioctl(kernel->control, SIOCGIFMTU, &mtu) != 0) {
		report("port %u: cannot ask about its interface: %s; check that it still exists",
		       port->id, strerror(errno));
		return false;
	}
	if (link.ifr_hwaddr.sa_family != ARPHRD_ETHER &&
	    link.ifr_hwaddr.sa_family != ARPHRD_LOOPBACK) {
		report("port %u: %s does not carry Ethernet; give an interface that does", port->id,
		       link.ifr_name);
		return false;
	}
	ethtool = link;
	ethtool.ifr_data = (char *)&features;
	if (ioctl(kernel->control, SIOCETHTOOL, &ethtool) == 0 && features.data & ETH_FLAG_LRO) {
		report("port %u: %s merges packets in a way that cannot be undone; run ethtool -K "
		       "%s "
		       "lro off",
		       port->id, link.ifr_name, link.ifr_name);
		return false;
	}
	kernel->slot_size = rte_align32pow2(RTE_MIN(
		RTE_MAX((unsigned)mtu.ifr_mtu + SLOT_OVERHEAD, SLOT_SIZE_LEAST), SLOT_SIZE_MOST));
	port->receives_chains = (unsigned)mtu.ifr_mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN >
	                        options->mbuf_size - RTE_PKTMBUF_HEADROOM;
	return true;
}

bool kernel_port_take_over(struct port *port)
{
	struct rte_eth_dev_info info;
	struct rte_kvargs *arguments;
	const char *bypass;

	if (rte_eth_dev_info_get(port->id, &info) != 0 ||
	    strcmp(info.driver_name, "net_af_packet") != 0)
		return true;
	port->kernel = calloc(1, sizeof(*port->kernel));
	if (!port->kernel) {
		report(OUT_OF_MEMORY);
		return false;
	}
	arguments = rte_kvargs_parse(rte_dev_devargs(info.device)->args, NULL);
	bypass = arguments ? rte_kvargs_get(arguments, "qdisc_bypass") : NULL;
	port->kernel->uses_qdisc = bypass && strcmp(bypass, "0") == 0;
	rte_kvargs_free(arguments);
	port->kernel->interface = (int)info.if_index;
	port->kernel->control = socket(AF_PACKET, SOCK_RAW, 0);

	/* Some releases close their sockets only when a started port stops. */
	if (rte_eth_dev_configure(port->id, 1, 1, &port->conf) == 0 &&
	    rte_eth_dev_start(port->id) == 0)
		rte_eth_dev_stop(port->id);
	rte_eth_dev_close(port->id);
	return true;
}

bool kernel_port_plan(struct port *port, const struct options *options)
{
	const uint64_t rx = options->rxq == OPTION_UNSET ? 1 : options->rxq;
	const uint64_t tx = options->txq == OPTION_UNSET ? rx : options->txq;

	if (rx > QUEUES_MAX || tx > QUEUES_MAX) {
		report("port %u has at most %u queues; lower --rxq and --txq", port->id,
		       QUEUES_MAX);
		return false;
	}
	port->rx_queues = (uint16_t)rx;
	port->tx_queues = (uint16_t)tx;
	port->kernel->slots = rte_align32pow2(
		RTE_MAX(options->rxd ? (unsigned)options->rxd : SLOTS_DEFAULT, SLOTS_LEAST));
	/* The rings are the kernel's, so these only size the pool and the bursts. */
	port->rx_descriptors = (uint16_t)RTE_MIN(port->kernel->slots, CUCKOOFLOW_BURST_MAX);
	port->tx_descriptors = 2 * CUCKOOFLOW_BURST_MAX;
	port->segments_max = KERNEL_SEGMENTS_MAX;
	port->kernel->queues =
		aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_MAX(rx, tx) * sizeof(struct kernel_queue));
	if (!port->kernel->queues) {
		report(OUT_OF_MEMORY);
		return false;
	}
	memset(port->kernel->queues, 0, RTE_MAX(rx, tx) * sizeof(struct kernel_queue));
	return inspect_interface(port, options);
}

static bool set(int socket, int level, int option, int value)
{
	return setsockopt(socket, level, option, &value, sizeof(value)) == 0;
}

static bool open_queue(const struct kernel_port *kernel, struct kernel_queue *queue)
{
	const unsigned size = kernel->slots * kernel->slot_size;
	const unsigned block = RTE_MAX(kernel->slot_size, (unsigned)getpagesize());
	const struct tpacket_req ring = {block, size / block, kernel->slot_size, kernel->slots};
	const struct packet_mreq everything = {kernel->interface, PACKET_MR_PROMISC};
	const struct sockaddr_ll address = {AF_PACKET, htons(ETH_P_ALL), kernel->interface};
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
	    !set(fd, SOL_PACKET, PACKET_QDISC_BYPASS, !kernel->uses_qdisc) ||
	    setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &everything, sizeof(everything)) ||
	    setsockopt(fd, SOL_PACKET, PACKET_RX_RING, &ring, sizeof(ring)))
		return false;
	map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
		return false;
	queue->ring = map;
	queue->slots = kernel->slots;
	queue->slot_size = kernel->slot_size;
	return bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

/* The kernel's hash is symmetric. It numbers the group when the first socket joins. */
static bool join_group(int socket, int *group)
{
	socklen_t size = sizeof(*group);

	if (!set(socket, SOL_PACKET, PACKET_FANOUT, *group) ||
	    getsockopt(socket, SOL_PACKET, PACKET_FANOUT, group, &size) != 0)
		return false;
	*group = (*group & UINT16_MAX) | PACKET_FANOUT_HASH << 16;
	return true;
}

bool kernel_port_start(struct port *port)
{
	struct kernel_port *kernel = port->kernel;
	int group = (PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_UNIQUEID) << 16;

	while (kernel->opened < port->rx_queues) {
		struct kernel_queue *queue = &kernel->queues[kernel->opened++];

		queue->pool = port->pool;
		queue->socket = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0);
		if (queue->socket < 0 || !open_queue(kernel, queue) ||
		    (port->rx_queues > 1 && !join_group(queue->socket, &group))) {
			report("cannot start port %u: %s; set its interface up, or lower --rxq or "
			       "--rxd",
			       port->id, strerror(errno));
			return false;
		}
	}
	for (unsigned i = port->rx_queues; i < port->tx_queues; i++)
		kernel->queues[i].socket = kernel->queues[i - port->rx_queues].socket;
	port->started = true;
	return true;
}

void kernel_port_close(struct kernel_port *kernel)
{
	for (unsigned i = 0; i < kernel->opened; i++) {
		if (kernel->queues[i].ring)
			munmap(kernel->queues[i].ring, (size_t)kernel->slots * kernel->slot_size);
		close(kernel->queues[i].socket);
	}
	close(kernel->control);
	free(kernel->queues);
	free(kernel);
}

struct rte_eth_stats kernel_port_stats(const struct port *port)
{
	struct kernel_port *kernel = port->kernel;
	struct rte_eth_stats stats = {0};

	for (int i = 0; i < RTE_MAX(port->rx_queues, port->tx_queues); i++) {
		const struct kernel_queue *queue = &kernel->queues[i];
		struct tpacket_stats since_last;
		socklen_t size = sizeof(since_last);

		if (!getsockopt(queue->socket, SOL_PACKET, PACKET_STATISTICS, &since_last, &size))
			kernel->overflowed += since_last.tp_drops;
		stats.ipackets += queue->received;
		stats.imissed += queue->cut_short;
		stats.ierrors += queue->unusable;
		stats.rx_nombuf += queue->no_mbuf;
		stats.opackets += queue->sent;
	}
	stats.imissed += kernel->overflowed;
	return stats;
}

bool kernel_port_check(const struct port *port)
{
	struct kernel_port *kernel = port->kernel;
	struct ifreq request;

	/* Until it is read, the error of an interface that went down lets no worker sleep. */
	for (unsigned i = 0; i < port->rx_queues; i++)
		getsockopt(kernel->queues[i].socket, SOL_SOCKET, SO_ERROR, &(int){0},
		           &(socklen_t){sizeof(int)});
	if (!name_interface(kernel, &request))
		return false;
	if (kernel_port_stats(port).ierrors > 0 && !kernel->has_warned) {
		report("warning: port %u gets merged frames that it cannot cut up, and counts them "
		       "in "
		       "rx_errors; run ethtool -K %s gro off, or for a veth ethtool -K PEER tx off",
		       port->id, request.ifr_name);
		kernel->has_warned = true;
	}
	return ioctl(kernel->control, SIOCGIFFLAGS, &request) == 0 &&
	       request.ifr_flags & IFF_RUNNING;
}
