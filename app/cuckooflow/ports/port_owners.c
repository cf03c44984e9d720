/* SPDX-License-Identifier: BSD-3-Clause */
#include "port_owners.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <rte_bus.h>
#include <rte_devargs.h>

#include "base/dpdk_compat.h"

#define IPV4_LINK_LOCAL 0xa9feU /* 169.254/16 */

bool port_is_vdev(uint16_t id)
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

void port_claim_members(struct port *port)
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

/* A bond does not register as its members' owner. */
bool port_has_owner(uint16_t id)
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

/* Drivers such as mlx5 share the card with the kernel, so the EAL finds it without any binding. */
bool port_serves_kernel(uint16_t id)
{
	const struct rte_devargs *devargs;
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(id, &info) != 0 || info.if_index == 0 || port_is_vdev(id))
		return false;
	devargs = rte_dev_devargs(info.device);
	return !(devargs && devargs->policy == RTE_DEV_ALLOWED) && has_address(info.if_index);
}
