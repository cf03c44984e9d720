/* SPDX-License-Identifier: BSD-3-Clause */
/* What to ask of each port: as much as its driver offers of what the options ask. */
#include "ports.h"
#include "text/text.h"

#define DEFAULT_DESCRIPTORS 512U

static bool ask(const struct port *port, struct rte_eth_dev_info *info)
{
	if (rte_eth_dev_info_get(port->id, info) == 0)
		return true;
	report("port %u does not answer; check the device, or leave it out", port->id);
	return false;
}

static bool plan_rings(struct port *port, const struct options *options)
{
	struct rte_eth_dev_info info;

	/* mlx5's ring size depends on the queues configured. A failure shows again at the start. */
	port->is_configured =
		port_is_card(port) &&
		rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, &port->conf) == 0;
	if (!ask(port, &info))
		return false;
	port->rx_descriptors = options->rxd ? options->rxd : info.default_rxportconf.ring_size;
	port->tx_descriptors = options->txd ? options->txd : info.default_txportconf.ring_size;
	if (port->rx_descriptors == 0)
		port->rx_descriptors = DEFAULT_DESCRIPTORS;
	if (port->tx_descriptors == 0)
		port->tx_descriptors = DEFAULT_DESCRIPTORS;
	rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &port->rx_descriptors, &port->tx_descriptors);
	if ((options->rxd && options->rxd != port->rx_descriptors) ||
	    (options->txd && options->txd != port->tx_descriptors))
		report("warning: port %u cannot have rings of that size; it uses --rxd %u --txd %u",
		       port->id, port->rx_descriptors, port->tx_descriptors);
	return true;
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

static bool plan_receiving(struct port *port, const struct options *options)
{
	struct rte_eth_dev_info info;

	if (!ask(port, &info) || !count_queues(port, &info, options) ||
	    !frame_size_plan(port, &info, options))
		return false;
	port->conf.intr_conf.rmv = !!(*info.dev_flags & RTE_ETH_DEV_INTR_RMV);
	rss_plan(port, &info, options);
	return true;
}

/* Multi-segment send costs a card its fastest path, so it is on only if chains are expected. */
static bool plan_sending(struct port *port, bool expects_chains)
{
	struct rte_eth_dev_info info;

	if (!ask(port, &info))
		return false;
	if (expects_chains || !port_is_card(port))
		port->conf.txmode.offloads |= info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port->segments_max = 1;
	if (port->conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS)
		port->segments_max = info.tx_desc_lim.nb_mtu_seg_max
		                             ? info.tx_desc_lim.nb_mtu_seg_max
		                             : UINT16_MAX;
	/* These take any chain, though not every release says so. */
	if (strcmp(info.driver_name, "net_pcap") == 0 || strcmp(info.driver_name, "net_null") == 0)
		port->segments_max = UINT16_MAX;
	return true;
}

bool ports_plan(struct ports *ports, const struct options *options)
{
	bool expects_chains = false;

	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (!(port->kernel ? kernel_port_plan(port, options)
		                   : plan_receiving(port, options)))
			return false;
		expects_chains |= port->receives_chains;
	}
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (!port->kernel &&
		    !(plan_sending(port, expects_chains) && plan_rings(port, options)))
			return false;
	}
	return true;
}
