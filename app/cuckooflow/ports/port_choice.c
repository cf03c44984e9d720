/* SPDX-License-Identifier: BSD-3-Clause */
/* ports_choose(): which ports take part, and how they pair up. */
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <unistd.h>

#include <rte_bus.h>
#include <rte_devargs.h>

#include "base/dpdk_compat.h"
#include "ports.h"

#define IPV4_LINK_LOCAL 0xa9feU /* 169.254/16 */

struct rte_eth_dev_info device_info(uint16_t id)
{
	struct rte_eth_dev_info info;

	if (rte_eth_dev_is_valid_port(id) && rte_eth_dev_info_get(id, &info) == 0)
		return info;
	return (struct rte_eth_dev_info){0};
}

static bool became_port(const struct rte_devargs *devargs)
{
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		const struct rte_device *device = device_info(id).device;
		const struct rte_devargs *its = device ? rte_dev_devargs(device) : NULL;

		if (its && strcmp(its->name, devargs->name) == 0)
			return true;
	}
	/* On Hyper-V the EAL adds this one itself, and it only makes other devices. */
	return strstr(devargs->name, "net_vdev_netvsc") == devargs->name;
}

static const char *access_hint(void)
{
	return geteuid() == 0 ? ""
	                      : ". As an ordinary user you also need access to the NIC's group in "
	                        "/dev/vfio, or CAP_NET_RAW for a kernel interface";
}

/* The EAL goes on without such a device, and the other ports get other numbers and partners. */
static bool all_devices_became_ports(void)
{
	for (struct rte_devargs *each = NULL; (each = rte_devargs_next(NULL, each));) {
		if (each->policy != RTE_DEV_BLOCKED && !became_port(each)) {
			report("%s did not become a port; check its arguments, and %s, or leave it "
			       "out%s",
			       each->name,
			       strstr(each->name, "af_packet")
			               ? "bring its interface up with ip link set INTERFACE up"
			               : "for a NIC its driver in dpdk-devbind.py --status",
			       access_hint());
			return false;
		}
	}
	return true;
}

static bool is_member(uint16_t id)
{
	const uint32_t *flags = device_info(id).dev_flags;

	return flags && *flags & RTE_ETH_DEV_BONDING_MEMBER;
}

/* Has a bond take its members, and counts them. Until then they look like any other port. */
static void claim_members(struct port *bond)
{
	bool was_member[RTE_MAX_ETHPORTS];

	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
		was_member[id] = is_member(id);
	/* A bond reads its arguments when first configured. A failure shows again at the start. */
	rte_eth_dev_configure(bond->id, 1, 1, &bond->conf);
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		if (!was_member[id] && is_member(id)) {
			bond->is_card = true;
			bond->members++;
			bond->a_member = id;
		}
	}
	bond->info = device_info(bond->id);
}

static bool add_port(struct ports *ports, unsigned long id)
{
	const struct rte_eth_dev_info info = device_info((uint16_t)id);
	struct port *port = &ports->list[ports->count];

	if (id >= CUCKOOFLOW_PORTS_MAX || !info.device) {
		report("port %lu does not exist, or does not answer: DPDK found %u, numbered from "
		       "0; correct --portmask or --portlist, or check the device",
		       id, rte_eth_dev_count_avail());
		return false;
	}
	if (ports->mask >> id & 1)
		return true;
	ports->mask |= 1U << id;
	ports->count++;
	port->id = (uint16_t)id;
	port->info = info;
	port->is_card = strcmp(rte_bus_name(rte_dev_bus(info.device)), "vdev") != 0;
	port->socket = rte_eth_dev_socket_id(port->id);
	if (port->socket < 0 || port->socket >= RTE_MAX_NUMA_NODES)
		port->socket = (int)rte_socket_id();
	rte_eth_dev_get_name_by_port(port->id, port->name);
	/* Not every port may be configured on trial: net_pcap would forget its other queues. */
	if (has_driver(&info, "net_bonding"))
		claim_members(port);
	return true;
}

static bool add_listed_ports(struct ports *ports, const char *list)
{
	const char *at = list;
	char *end;

	do {
		unsigned long id = strtoul(at, &end, 10);
		unsigned long last = end > at && *end == '-' ? strtoul(at = end + 1, &end, 10) : id;

		if (end == at || (*end && *end != ',')) {
			report("--portlist '%s' is not a list of ports; write it as 0,2-3", list);
			return false;
		}
		for (; id != last; id = id < last ? id + 1 : id - 1) {
			if (!add_port(ports, id))
				return false;
		}
		if (!add_port(ports, last))
			return false;
		at = end + 1;
	} while (*end);
	return true;
}

/* As a part of net_failsafe or netvsc has. A bond does not register as its members' owner. */
static bool is_free(uint16_t id)
{
	return rte_eth_find_next_owned_by(id, RTE_ETH_DEV_NO_OWNER) == id && !is_member(id);
}

/* A mask of 0 is all that are free. */
static bool add_masked_ports(struct ports *ports, uint32_t mask)
{
	for (uint16_t id = 0; id < CUCKOOFLOW_PORTS_MAX; id++) {
		if ((mask ? mask >> id & 1 : is_free(id)) && !add_port(ports, id))
			return false;
	}
	return true;
}

static bool reaches_beyond_link(const struct sockaddr *address)
{
	const struct sockaddr_in *ipv4 = (const void *)address;
	const struct sockaddr_in6 *ipv6 = (const void *)address;

	if (address->sa_family == AF_INET)
		return ntohl(ipv4->sin_addr.s_addr) >> 16 != IPV4_LINK_LOCAL;
	return address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr);
}

/*
 * Whether it is a card that no -a names, on which the kernel has an address. Drivers such as mlx5
 * share the card with the kernel, so the EAL finds it without any binding.
 */
static bool serves_kernel(const struct port *port)
{
	const struct rte_devargs *devargs = rte_dev_devargs(port->info.device);
	struct ifaddrs *all;
	bool found = false;

	if (!port->is_card || !port->info.if_index ||
	    (devargs && devargs->policy == RTE_DEV_ALLOWED))
		return false;
	if (getifaddrs(&all) != 0)
		return true; /* better to leave a port than to cut the machine off */
	for (const struct ifaddrs *each = all; each && !found; each = each->ifa_next)
		found = each->ifa_addr && reaches_beyond_link(each->ifa_addr) &&
		        if_nametoindex(each->ifa_name) == port->info.if_index;
	freeifaddrs(all);
	return found;
}

/* A port that is in other use is left out of the default choice, and refused if asked for. */
static bool drop_taken_ports(struct ports *ports, bool are_named)
{
	const unsigned chosen = ports->count;
	unsigned kept = 0;

	ports->mask = 0;
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (serves_kernel(port)) {
			report("%sport %u is left alone, as the kernel has an address on it; to "
			       "use it all the same, name it with the EAL's -a",
			       are_named ? "" : "warning: ", port->id);
		} else if (is_free(port->id)) {
			ports->mask |= 1U << port->id;
			ports->list[kept++] = *port;
		} else if (are_named) {
			report("port %u is part of another port, such as a bond; leave it out of "
			       "--portmask or --portlist",
			       port->id);
		}
	}
	ports->count = kept;
	if (kept == 0 && !are_named)
		report("DPDK found no port; bind a NIC with dpdk-devbind.py -b vfio-pci ADDRESS, "
		       "or give a --vdev such as net_pcap0,rx_pcap=FILE%s",
		       access_hint());
	return are_named ? kept == chosen : kept > 0;
}

static unsigned partner(unsigned position, unsigned count, enum port_topology topology)
{
	if (topology == TOPOLOGY_CHAINED)
		return (position + 1) % count;
	return topology == TOPOLOGY_PAIRED && (position ^ 1) < count ? position ^ 1 : position;
}

bool ports_choose(struct ports *ports, const struct options *options,
                  const struct pcap_files *files)
{
	const enum port_topology topology = options->port_topology;

	if (!all_devices_became_ports() ||
	    !(options->port_list ? add_listed_ports(ports, options->port_list)
	                         : add_masked_ports(ports, options->port_mask)) ||
	    !drop_taken_ports(ports, options->port_list || options->port_mask))
		return false;
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		ports->by_id[port->id] = port;
		port->paired = ports->list[partner(port - ports->list, ports->count, topology)].id;
		port->wire = topology == TOPOLOGY_CHAINED ? 0 : RTE_MIN(port->id, port->paired);
		port->pcap = pcap_files_find(files, port->name);
		port->reads_files = port->pcap && port->pcap->input_count > 0 && !port->pcap->loops;
	}
	return true;
}
