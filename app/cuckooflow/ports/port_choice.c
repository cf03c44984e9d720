/* SPDX-License-Identifier: BSD-3-Clause */
/* ports_choose(): which ports take part, how they pair up, and with what queues. */
#include <unistd.h>

#include <rte_bus.h>
#include <rte_devargs.h>

#include "ports.h"
#include "text/text.h"

#define DEFAULT_DESCRIPTORS 512U

static bool add_port(struct ports *ports, unsigned long id)
{
	if (id >= ACTION_PORTS_MAX || !rte_eth_dev_is_valid_port((uint16_t)id)) {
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
		if (options->port_mask == 0 && id < ACTION_PORTS_MAX)
			mask |= 1U << id;
	}
	for (id = 0; id < ACTION_PORTS_MAX; id++) {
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

static void count_descriptors(struct port *port, const struct rte_eth_dev_info *info,
                              const struct options *options)
{
	port->rx_descriptors = options->rxd ? options->rxd : info->default_rxportconf.ring_size;
	port->tx_descriptors = options->txd ? options->txd : info->default_txportconf.ring_size;
	if (port->rx_descriptors == 0)
		port->rx_descriptors = DEFAULT_DESCRIPTORS;
	if (port->tx_descriptors == 0)
		port->tx_descriptors = DEFAULT_DESCRIPTORS;
	rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &port->rx_descriptors, &port->tx_descriptors);
	if ((options->rxd && options->rxd != port->rx_descriptors) ||
	    (options->txd && options->txd != port->tx_descriptors))
		report("warning: port %u cannot have rings of that size; it uses --rxd %u --txd %u",
		       port->id, port->rx_descriptors, port->tx_descriptors);
}

static bool count_queues(struct port *port, const struct rte_eth_dev_info *info,
                         const struct options *options)
{
	unsigned files = port->pcap ? port->pcap->input_count : 0;
	uint64_t rx = options->rxq == OPTION_UNSET ? RTE_MAX(files, 1U) : options->rxq;
	uint64_t tx = options->txq == OPTION_UNSET ? RTE_MIN(rx, (uint64_t)info->max_tx_queues)
	                                           : options->txq;

	if (rx > info->max_rx_queues || tx > info->max_tx_queues || tx == 0) {
		report("port %u has at most %u receive and %u transmit queues; lower --rxq and "
		       "--txq",
		       port->id, info->max_rx_queues, info->max_tx_queues);
		return false;
	}
	if (rx < files) {
		report("port %u has %u rx_pcap files, and --rxq would leave some unread; give "
		       "--rxq %u",
		       port->id, files, files);
		return false;
	}
	port->rx_queues = (uint16_t)rx;
	port->tx_queues = (uint16_t)tx;
	return true;
}

static bool fit_to_device(struct port *port, const struct options *options)
{
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(port->id, &info) != 0) {
		report("port %u does not answer; check the device, or leave it out", port->id);
		return false;
	}
	port->is_virtual = strcmp(rte_bus_name(rte_dev_bus(info.device)), "vdev") == 0;
	port->socket = rte_eth_dev_socket_id(port->id);
	if (port->socket < 0 || port->socket >= RTE_MAX_NUMA_NODES)
		port->socket = (int)rte_socket_id();
	count_descriptors(port, &info, options);
	return count_queues(port, &info, options);
}

static void report_no_port(void)
{
	const char *access = ". As an ordinary user you also need access to the NIC's group in "
			     "/dev/vfio, or CAP_NET_RAW for a kernel interface";

	report("DPDK found no port; bind a NIC with dpdk-devbind.py -b vfio-pci ADDRESS, or give a "
	       "--vdev such as net_pcap0,rx_pcap=FILE%s",
	       geteuid() == 0 ? "" : access);
}

static bool became_port(const struct rte_devargs *devargs)
{
	struct rte_eth_dev_info info;

	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		if (rte_eth_dev_is_valid_port(id) && rte_eth_dev_info_get(id, &info) == 0 &&
		    rte_dev_devargs(info.device) == devargs)
			return true;
	}
	return false;
}

/* The EAL goes on without such a device, and the other ports then pair up differently. */
static void warn_of_absent_devices(void)
{
	struct rte_devargs *devargs;

	for (devargs = rte_devargs_next(NULL, NULL); devargs;
	     devargs = rte_devargs_next(NULL, devargs)) {
		if (devargs->policy != RTE_DEV_BLOCKED && !became_port(devargs))
			report("warning: %s did not become a port; check its arguments, and for a "
			       "NIC its driver in dpdk-devbind.py --status",
			       devargs->name);
	}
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
	warn_of_absent_devices();
	if (!add_chosen_ports(ports, options))
		return false;
	for (unsigned i = 0; i < ports->count; i++) {
		struct port *port = &ports->list[i];

		port->paired = ports->list[partner(i, ports->count, options->port_topology)].id;
		port->pcap = pcap_files_of_port(files, port->id);
		if (!fit_to_device(port, options))
			return false;
	}
	return true;
}
