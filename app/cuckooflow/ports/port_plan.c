/* SPDX-License-Identifier: BSD-3-Clause */
/* What to ask of each port: as much as its driver offers of what the options ask. */
#include <inttypes.h>

#include "ports.h"

#define DEFAULT_DESCRIPTORS 512U
#define UNTAGGED_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN)
#define TWO_TAGS_OVERHEAD (UNTAGGED_OVERHEAD + 2 * RTE_VLAN_HLEN)

static bool plan_queues(struct port *port, const struct options *options, uint64_t rx_max,
                        uint64_t tx_max)
{
	const unsigned files = port->pcap ? port->pcap->input_count : 0;
	const uint64_t rx = options->rxq == OPTION_UNSET ? RTE_MAX(files, 1U) : options->rxq;
	const uint64_t tx = options->txq == OPTION_UNSET ? RTE_MIN(rx, tx_max) : options->txq;

	if (rx > rx_max || tx > tx_max || tx == 0) {
		report("port %u has at most %" PRIu64 " receive and %" PRIu64 " transmit queues; "
		       "lower --rxq and --txq",
		       port->id, rx_max, tx_max);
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

/*
 * `overhead` is what a frame holds beyond the MTU. Many cards allow for VLAN tags, which shows in
 * the gap between their two limits. On others, such as vmxnet3 and virtio, those are unrelated.
 */
static bool plan_frame_size(struct port *port, const struct options *options)
{
	const struct rte_eth_dev_info *info = &port->info;
	const bool has_max_mtu = info->max_mtu != UINT16_MAX && info->max_mtu != 0 &&
	                         info->max_rx_pktlen > info->max_mtu;
	const uint32_t gap = has_max_mtu ? info->max_rx_pktlen - info->max_mtu : 0;
	const uint64_t overhead =
		gap > UNTAGGED_OVERHEAD && gap <= TWO_TAGS_OVERHEAD ? gap : UNTAGGED_OVERHEAD;
	const uint64_t least = info->min_mtu + overhead;
	const uint64_t most = has_max_mtu ? info->max_mtu + overhead : info->max_rx_pktlen;
	const uint64_t usual = RTE_MIN(most, (uint64_t)RTE_ETHER_MTU + TWO_TAGS_OVERHEAD);
	const bool is_given = options->max_pkt_len != OPTION_UNSET;
	const uint64_t longest = is_given ? options->max_pkt_len : usual;

	if (is_given && (longest < least || longest > most)) {
		report("port %u cannot be set to frames of %" PRIu64 " bytes; give a "
		       "--max-pkt-len from %" PRIu64 " to %" PRIu64,
		       port->id, longest, least, most);
		return false;
	}
	/* A virtual port's MTU may be that of a kernel interface, which is not ours to change. */
	if (is_given || (port->is_card && longest > least))
		port->conf.rxmode.mtu = (uint32_t)(longest - overhead);
	port->receives_chains = port->pcap || longest + RTE_PKTMBUF_HEADROOM > options->mbuf_size;
	if (port->receives_chains)
		port->conf.rxmode.offloads |= info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
	return true;
}

static bool plan_receiving(struct port *port, const struct options *options)
{
	if (has_driver(&port->info, "net_af_packet"))
		return plan_queues(port, options, KERNEL_QUEUES_MAX, KERNEL_QUEUES_MAX) &&
		       kernel_port_plan(port, options);
	if (!plan_queues(port, options, port->info.max_rx_queues, port->info.max_tx_queues) ||
	    !plan_frame_size(port, options))
		return false;
	port->conf.intr_conf.rmv = !!(*port->info.dev_flags & RTE_ETH_DEV_INTR_RMV);
	rss_plan(port, options);
	return true;
}

/* Multi-segment send costs a card its fastest path, so it is on only if chains are expected. */
static void plan_sending(struct port *port, bool expects_chains)
{
	const struct rte_eth_dev_info *info = &port->info;
	const uint16_t most = info->tx_desc_lim.nb_mtu_seg_max;

	if (expects_chains || !port->is_card)
		port->conf.txmode.offloads = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port->segments_max = !port->conf.txmode.offloads ? 1 : most ? most : UINT16_MAX;
	/* These take any chain, though not every release says so. */
	if (has_driver(info, "net_pcap") || has_driver(info, "net_null"))
		port->segments_max = UINT16_MAX;
}

static uint16_t ring_size(uint64_t given, uint16_t preferred)
{
	return given ? (uint16_t)given : preferred ? preferred : DEFAULT_DESCRIPTORS;
}

static void plan_rings(struct port *port, const struct options *options)
{
	/* mlx5's ring size depends on the queues configured. A failure shows again at the start. */
	port->is_configured =
		port->is_card &&
		rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, &port->conf) == 0;
	port->info = device_info(port->id);
	port->rx_descriptors = ring_size(options->rxd, port->info.default_rxportconf.ring_size);
	port->tx_descriptors = ring_size(options->txd, port->info.default_txportconf.ring_size);
	rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &port->rx_descriptors, &port->tx_descriptors);
	if ((options->rxd && options->rxd != port->rx_descriptors) ||
	    (options->txd && options->txd != port->tx_descriptors))
		report("warning: port %u cannot have rings of that size; it uses --rxd %u --txd %u",
		       port->id, port->rx_descriptors, port->tx_descriptors);
}

bool ports_plan(struct ports *ports, const struct options *options)
{
	bool expects_chains = false;

	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (!plan_receiving(port, options))
			return false;
		expects_chains |= port->receives_chains;
	}
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (!port->kernel_queues) {
			plan_sending(port, expects_chains);
			plan_rings(port, options);
		}
	}
	return true;
}
