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
#include "text/text.h"

#define IPV4_LINK_LOCAL 0xa9feU /* 169.254/16 */

static bool port_is_vdev(uint16_t id)
{
	struct rte_eth_dev_info info;

	return rte_eth_dev_info_get(id, &info) == 0 &&
	       strcmp(rte_bus_name(rte_dev_bus(info.device)), "vdev") == 0;
}

static bool is_member(uint16_t id)
{
	struct rte_eth_dev_info info;

	return rte_eth_dev_is_valid_port(id) && rte_eth_dev_info_get(id, &info) == 0 &&
	       *info.dev_flags & RTE_ETH_DEV_BONDING_MEMBER;
}

/* Has a bond take its members, and counts them. Until then they look like any other port. */
static void port_claim_members(struct port *port)
{
	const struct rte_eth_conf plain = {0};
	bool was_member[RTE_MAX_ETHPORTS];
	struct rte_eth_dev_info info;

	/* Not every port may be configured on trial: net_pcap would forget its other queues. */
	if (rte_eth_dev_info_get(port->id, &info) != 0 ||
	    strcmp(info.driver_name, "net_bonding") != 0)
		return;
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
		was_member[id] = is_member(id);
	/* A bond reads its arguments when first configured. A failure shows again at the start. */
	rte_eth_dev_configure(port->id, 1, 1, &plain);
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		if (!was_member[id] && is_member(id)) {
			port->members++;
			port->a_member = id;
		}
	}
}

/* As a part of net_failsafe or netvsc has. A bond does not register as its members' owner. */
static bool port_has_owner(uint16_t id)
{
	return rte_eth_find_next_owned_by(id, RTE_ETH_DEV_NO_OWNER) != id || is_member(id);
}

static bool reaches_beyond_link(const struct sockaddr *address)
{
	const struct sockaddr_in *ipv4 = (const void *)address;
	const struct sockaddr_in6 *ipv6 = (const void *)address;

	if (address->sa_family == AF_INET)
		return ntohl(ipv4->sin_addr.s_addr) >> 16 != IPV4_LINK_LOCAL;
	return address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr);
}

static bool has_address(unsigned interface)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all) != 0)
		return true; /* better to leave a port than to cut the machine off */
	for (const struct ifaddrs *each = all; each && !found; each = each->ifa_next)
		found = each->ifa_addr && reaches_beyond_link(each->ifa_addr) &&
		        if_nametoindex(each->ifa_name) == interface;
	freeifaddrs(all);
	return found;
}

/*
 * Whether it is a card that no -a names, on which the kernel has an address. Drivers such as mlx5
 * share the card with the kernel, so the EAL finds it without any binding.
 */
static bool port_serves_kernel(uint16_t id)
{
	const struct rte_devargs *devargs;
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(id, &info) != 0 || info.if_index == 0 || port_is_vdev(id))
		return false;
	devargs = rte_dev_devargs(info.device);
	return !(devargs && devargs->policy == RTE_DEV_ALLOWED) && has_address(info.if_index);
}

static bool add_port(struct ports *ports, unsigned long id)
{
	if (id >= CUCKOOFLOW_PORTS_MAX || !rte_eth_dev_is_valid_port((uint16_t)id)) {
		report("port %lu does not exist: DPDK found %u, numbered from 0; correct "
		       "--portmask or --portlist, or add the device",
		       id, rte_eth_dev_count_avail());
		return false;
	}
	if (!(ports->mask & 1U << id))
		ports->list[ports->count++].id = (uint16_t)id;
	ports->mask |= 1U << id;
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

static bool add_chosen_ports(struct ports *ports, const struct options *options)
{
	uint32_t mask = options->port_mask;
	uint16_t id;

	if (options->port_list)
		return add_listed_ports(ports, options->port_list);
	RTE_ETH_FOREACH_DEV(id) {
		if (options->port_mask == 0 && id < CUCKOOFLOW_PORTS_MAX)
			mask |= 1U << id;
	}
	for (id = 0; id < CUCKOOFLOW_PORTS_MAX; id++) {
		if (mask >> id & 1 && !add_port(ports, id))
			return false;
	}
	return true;
}

static unsigned partner(unsigned position, unsigned count, enum port_topology topology)
{
	if (topology == TOPOLOGY_CHAINED)
		return (position + 1) % count;
	return topology == TOPOLOGY_PAIRED && (position ^ 1) < count ? position ^ 1 : position;
}

static int socket_of(uint16_t id)
{
	int socket = rte_eth_dev_socket_id(id);

	return socket < 0 || socket >= RTE_MAX_NUMA_NODES ? (int)rte_socket_id() : socket;
}

static void report_no_port(void)
{
	const char *access = ". As an ordinary user you also need access to the NIC's group in "
			     "/dev/vfio, or CAP_NET_RAW for a kernel interface";

	report("DPDK found no port; bind a NIC with dpdk-devbind.py -b vfio-pci ADDRESS, or give a "
	       "--vdev such as net_pcap0,rx_pcap=FILE%s",
	       geteuid() == 0 ? "" : access);
}

/* A port that is in other use is left out of the default choice, and refused if asked for. */
static bool drop_taken_ports(struct ports *ports, bool are_named)
{
	unsigned chosen = ports->count;
	unsigned kept = 0;

	for (unsigned i = 0; i < chosen; i++) {
		uint16_t id = ports->list[i].id;

		if (!port_has_owner(id) && !port_serves_kernel(id)) {
			ports->list[kept++] = ports->list[i];
			continue;
		}
		ports->mask &= ~(1U << id);
		if (port_serves_kernel(id))
			report("%sport %u is left alone, as the kernel has an address on it; to "
			       "use it all the same, name it with the EAL's -a",
			       are_named ? "" : "warning: ", id);
		else if (are_named)
			report("port %u is part of another port, such as a bond; leave it out of "
			       "--portmask or --portlist",
			       id);
	}
	ports->count = kept;
	if (are_named)
		return kept == chosen;
	if (kept == 0)
		report_no_port();
	return kept > 0;
}

static bool became_port(const struct rte_devargs *devargs)
{
	struct rte_eth_dev_info info;

	/* On Hyper-V the EAL adds this one itself, and it only makes other devices. */
	if (strncmp(devargs->name, "net_vdev_netvsc", strlen("net_vdev_netvsc")) == 0)
		return true;
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		if (rte_eth_dev_is_valid_port(id) && rte_eth_dev_info_get(id, &info) == 0 &&
		    rte_dev_devargs(info.device) &&
		    strcmp(rte_dev_devargs(info.device)->name, devargs->name) == 0)
			return true;
	}
	return false;
}

/* The EAL goes on without such a device, and the other ports get other numbers and partners. */
static bool all_devices_became_ports(void)
{
	struct rte_devargs *devargs;

	for (devargs = rte_devargs_next(NULL, NULL); devargs;
	     devargs = rte_devargs_next(NULL, devargs)) {
		if (devargs->policy != RTE_DEV_BLOCKED && !became_port(devargs)) {
			report("%s did not become a port; check its arguments, and for a NIC its "
			       "driver in dpdk-devbind.py --status, or leave it out",
			       devargs->name);
			return false;
		}
	}
	return true;
}

bool ports_choose(struct ports *ports, const struct options *options,
                  const struct pcap_files *files)
{
	uint16_t id;

	*ports = (struct ports){0};
	for (unsigned i = 0; i < files->count; i++) {
		if (rte_eth_dev_get_port_by_name(files->vdevs[i].name, &id) != 0) {
			report("DPDK could not open %s, as it says above; correct that --vdev",
			       files->vdevs[i].name);
			return false;
		}
	}
	if (rte_eth_dev_count_avail() == 0) {
		report_no_port();
		return false;
	}
	if (!all_devices_became_ports() || !add_chosen_ports(ports, options))
		return false;
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		port->is_virtual = port_is_vdev(port->id);
		port_claim_members(port);
	}
	if (!drop_taken_ports(ports, options->port_list || options->port_mask))
		return false;
	for (unsigned i = 0; i < ports->count; i++) {
		struct port *port = &ports->list[i];

		port->paired = ports->list[partner(i, ports->count, options->port_topology)].id;
		port->wire = options->port_topology == TOPOLOGY_CHAINED
		                     ? 0
		                     : (uint8_t)RTE_MIN(port->id, port->paired);
		port->pcap = pcap_files_of_port(files, port->id);
		port->socket = socket_of(port->id);
		rte_eth_dev_get_name_by_port(port->id, port->name);
		if (!kernel_port_take_over(port))
			return false;
	}
	return ports_plan(ports, options);
}
