/* SPDX-License-Identifier: BSD-3-Clause */
/* How long a frame a port takes: its MTU, and whether such a frame needs a chain of mbufs. */
#include <inttypes.h>

#include <rte_errno.h>

#include "ports.h"
#include "text/text.h"

#define UNTAGGED_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN)
#define TWO_TAGS_OVERHEAD (UNTAGGED_OVERHEAD + 2 * RTE_VLAN_HLEN)

static bool reports_max_mtu(const struct rte_eth_dev_info *info)
{
	return info->max_mtu != UINT16_MAX && info->max_mtu != 0 &&
	       info->max_rx_pktlen > info->max_mtu;
}

/*
 * What a frame holds beyond the MTU. Many cards allow for VLAN tags, which shows in the gap between
 * their two limits. On others, such as vmxnet3 and virtio, those limits are unrelated.
 */
static uint32_t frame_overhead(const struct rte_eth_dev_info *info)
{
	uint32_t gap = reports_max_mtu(info) ? info->max_rx_pktlen - info->max_mtu : 0;

	return gap > UNTAGGED_OVERHEAD && gap <= TWO_TAGS_OVERHEAD ? gap : UNTAGGED_OVERHEAD;
}

bool frame_size_plan(struct port *port, const struct rte_eth_dev_info *info,
                     const struct options *options)
{
	uint64_t overhead = frame_overhead(info);
	uint64_t least = info->min_mtu + overhead;
	uint64_t most = reports_max_mtu(info) ? info->max_mtu + overhead : info->max_rx_pktlen;
	bool is_given = options->max_pkt_len != OPTION_UNSET;
	uint64_t longest = is_given ? options->max_pkt_len
	                            : RTE_MIN(most, (uint64_t)RTE_ETHER_MTU + TWO_TAGS_OVERHEAD);

	if (is_given && (longest < least || longest > most)) {
		report("port %u cannot be set to frames of %" PRIu64 " bytes; give a "
		       "--max-pkt-len from %" PRIu64 " to %" PRIu64,
		       port->id, longest, least, most);
		return false;
	}
	/* A virtual port's MTU may be that of a kernel interface, which is not ours to change. */
	if (is_given || (port_is_card(port) && longest > least))
		port->conf.rxmode.mtu = (uint32_t)(longest - overhead);
	port->receives_chains = port->pcap || longest + RTE_PKTMBUF_HEADROOM > options->mbuf_size;
	if (port->receives_chains)
		port->conf.rxmode.offloads |= info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
	return true;
}

void frame_size_apply(const struct port *port)
{
	uint16_t mtu = (uint16_t)port->conf.rxmode.mtu;
	int error = mtu ? rte_eth_dev_set_mtu(port->id, mtu) : 0;
	bool is_lowered;

	if (!error || error == -ENOTSUP)
		return;
	/* An 82599's virtual function would ask again as it starts, and be shut off by its host. */
	is_lowered = port_is_card(port) && mtu > RTE_ETHER_MTU &&
	             rte_eth_dev_set_mtu(port->id, RTE_ETHER_MTU) == 0;
	report("warning: port %u refuses an MTU of %u%s: %s; lower --max-pkt-len, or for a virtual "
	       "function raise the MTU on its host",
	       port->id, mtu, is_lowered ? ", so it has one of 1500" : "",
	       rte_strerror(abs(error)));
}
