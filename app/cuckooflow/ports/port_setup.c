/* SPDX-License-Identifier: BSD-3-Clause */
#include "port_setup.h"

#include <inttypes.h>

#include <rte_devargs.h>
#include <rte_errno.h>

#include "text/text.h"

#define RSS_KEY_USUAL 40U
#define AF_PACKET_FRAME_SIZE 2048U

/* What a frame holds beyond the MTU, worked out as testpmd does. Many NICs allow for VLAN tags. */
static uint32_t frame_overhead(const struct rte_eth_dev_info *info)
{
	if (info->max_mtu != UINT16_MAX && info->max_rx_pktlen > info->max_mtu)
		return info->max_rx_pktlen - info->max_mtu;
	return RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
}

static bool ask_for_frame_size(struct rte_eth_conf *conf, const struct port *port,
                               const struct rte_eth_dev_info *info, const struct options *options)
{
	uint64_t overhead = frame_overhead(info);
	uint64_t longest = RTE_ETHER_MTU + overhead;

	if (options->max_pkt_len != OPTION_UNSET) {
		uint64_t least = info->min_mtu + overhead;

		longest = options->max_pkt_len;
		if (longest < least || longest > info->max_rx_pktlen) {
			report("port %u cannot be set to frames of %" PRIu64 " bytes; give a "
			       "--max-pkt-len from %" PRIu64 " to %u",
			       port->id, longest, least, info->max_rx_pktlen);
			return false;
		}
		conf->rxmode.mtu = (uint32_t)(longest - overhead);
	}
	if (port->pcap || longest + RTE_PKTMBUF_HEADROOM > options->mbuf_size) {
		conf->rxmode.offloads |= info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
		conf->txmode.offloads |= info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	}
	return true;
}

/* net_af_packet copies each frame into one mbuf, and does not check that it fits. */
static bool af_packet_frames_fit(const struct port *port, const struct rte_eth_dev_info *info,
                                 const struct options *options)
{
	const struct rte_devargs *devargs = rte_dev_devargs(info->device);
	unsigned long needed = AF_PACKET_FRAME_SIZE + RTE_PKTMBUF_HEADROOM;
	struct rte_kvargs *arguments;
	const char *frame_size;

	if (strcmp(info->driver_name, "net_af_packet") != 0 || !devargs)
		return true;
	arguments = rte_kvargs_parse(devargs->args, NULL);
	frame_size = arguments ? rte_kvargs_get(arguments, "framesz") : NULL;
	if (frame_size)
		needed = strtoul(frame_size, NULL, 10) + RTE_PKTMBUF_HEADROOM;
	rte_kvargs_free(arguments);
	if (needed > options->mbuf_size)
		report("port %u needs each frame in one mbuf; give --mbuf-size %lu, or a lower "
		       "framesz=",
		       port->id, needed);
	return needed <= options->mbuf_size;
}

/* With a key that repeats every 16 bits, swapping source and destination keeps the hash. */
static void ask_for_symmetric_rss(struct rte_eth_conf *conf, const struct rte_eth_dev_info *info,
                                  const struct options *options)
{
	static uint8_t key[UINT8_MAX]; /* ethdev keeps the pointer */
	struct rte_eth_rss_conf *rss = &conf->rx_adv_conf.rss_conf;

	rss->rss_hf = (RTE_ETH_RSS_IP | (options->rss_udp ? RTE_ETH_RSS_UDP : 0)) &
	              info->flow_type_rss_offloads;
	if (rss->rss_hf == 0)
		return;
	conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	for (size_t i = 0; i < sizeof(key); i++)
		key[i] = i % 2 ? 0x5a : 0x6d;
	rss->rss_key = key;
	rss->rss_key_len = info->hash_key_size ? info->hash_key_size : RSS_KEY_USUAL;
}

static int start(const struct port *port, const struct rte_eth_conf *conf)
{
	unsigned socket = (unsigned)port->socket;
	int error = rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, conf);

	for (uint16_t queue = 0; !error && queue < port->rx_queues; queue++)
		error = rte_eth_rx_queue_setup(port->id, queue, port->rx_descriptors, socket, NULL,
		                               port->pool);
	for (uint16_t queue = 0; !error && queue < port->tx_queues; queue++)
		error = rte_eth_tx_queue_setup(port->id, queue, port->tx_descriptors, socket, NULL);
	return error ? error : rte_eth_dev_start(port->id);
}

/* Drivers do not say beforehand whether they take a key, and some refuse it only as they start. */
static int start_with_best_rss(const struct port *port, struct rte_eth_conf *conf)
{
	struct rte_eth_rss_conf *rss = &conf->rx_adv_conf.rss_conf;
	int error = start(port, conf);

	if (!error || !rss->rss_key)
		return error;
	*rss = (struct rte_eth_rss_conf){.rss_hf = rss->rss_hf};
	error = start(port, conf);
	if (!error)
		report("warning: port %u refuses a symmetric RSS key; it uses its own, so a flow's "
		       "two directions may reach different workers",
		       port->id);
	return error;
}

static void receive_everything(const struct port *port)
{
	int error = rte_eth_promiscuous_enable(port->id);

	/* Many virtual ports have no such switch, and no filter either. */
	if (error && !port->is_virtual)
		report("warning: port %u cannot be promiscuous, so it gets only frames addressed "
		       "to it; if it is a virtual function, have its host trust it",
		       port->id);
}

bool port_set_up(const struct port *port, const struct options *options)
{
	struct rte_eth_conf conf = {0};
	struct rte_eth_dev_info info;
	int error = rte_eth_dev_info_get(port->id, &info);

	if (!error) {
		if (!ask_for_frame_size(&conf, port, &info, options) ||
		    !af_packet_frames_fit(port, &info, options))
			return false;
		if (port_reads_files(port))
			conf.rxmode.offloads |= PCAP_FILE_OFFLOADS;
		if (port->rx_queues > 1 && !options->disable_rss)
			ask_for_symmetric_rss(&conf, &info, options);
		error = start_with_best_rss(port, &conf);
	}
	if (error) {
		report("cannot start port %u: %s; check --rxq, --txq, --rxd, --txd, --max-pkt-len "
		       "and --mbuf-size against what the device offers, or try --disable-rss",
		       port->id, rte_strerror(abs(error)));
		return false;
	}
	receive_everything(port);
	return true;
}
