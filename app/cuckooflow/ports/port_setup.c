/* SPDX-License-Identifier: BSD-3-Clause */
/* Getting one port going as planned, at the start or after a reset. */
#include <rte_errno.h>

#include "ports.h"

/* Some drivers heed only this, and not the `conf`. */
static void set_mtu(const struct port *port)
{
	const uint16_t mtu = (uint16_t)port->conf.rxmode.mtu;
	const int error = mtu ? rte_eth_dev_set_mtu(port->id, mtu) : 0;
	bool is_lowered;

	if (!error || error == -ENOTSUP)
		return;
	/* An 82599's virtual function would ask again as it starts, and be shut off by its host. */
	is_lowered = port->is_card && mtu > RTE_ETHER_MTU &&
	             rte_eth_dev_set_mtu(port->id, RTE_ETHER_MTU) == 0;
	report("warning: port %u refuses an MTU of %u%s: %s; lower --max-pkt-len, or for a virtual "
	       "function raise the MTU on its host",
	       port->id, mtu, is_lowered ? ", so it has one of 1500" : "",
	       rte_strerror(abs(error)));
}

/* netvsc opens its subchannels as it is configured, which fails a second time. */
static int start(struct port *port)
{
	const unsigned socket = (unsigned)port->socket;
	int error = 0;

	if (!port->is_configured)
		error = rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues,
		                              &port->conf);
	port->is_configured = false;
	if (!error)
		set_mtu(port);
	for (uint16_t queue = 0; !error && queue < port->rx_queues; queue++)
		error = rte_eth_rx_queue_setup(port->id, queue, port->rx_descriptors, socket, NULL,
		                               port->pool);
	for (uint16_t queue = 0; !error && queue < port->tx_queues; queue++)
		error = rte_eth_tx_queue_setup(port->id, queue, port->tx_descriptors, socket, NULL);
	return error ? error : rte_eth_dev_start(port->id);
}

/* Drivers do not say beforehand whether they take a key, and some refuse it only as they start. */
static int start_with_best_key(struct port *port)
{
	struct rte_eth_rss_conf *rss = &port->conf.rx_adv_conf.rss_conf;
	const struct rte_eth_rss_conf wanted = *rss;
	int error = start(port);

	if (!error || !rss->rss_key)
		return error;
	*rss = (struct rte_eth_rss_conf){.rss_hf = rss->rss_hf};
	error = start(port);
	if (error)
		*rss = wanted;
	else
		report("warning: port %u refuses a symmetric RSS key; it uses its own, so a flow's "
		       "two directions may reach different workers",
		       port->id);
	return error;
}

/* A virtual function that may not be promiscuous may still be granted all multicast. */
static void receive_everything(const struct port *port)
{
	const char *multicast = rte_eth_allmulticast_enable(port->id) == 0
	                                ? "multicast"
	                                : "misses multicast such as neighbour discovery and OSPF";

	/* Many virtual ports have no such switch, and no filter either. */
	if (rte_eth_promiscuous_enable(port->id) != 0 && port->is_card)
		report("warning: port %u cannot be promiscuous, so it gets only frames addressed "
		       "to it, and %s; if it is a virtual function, have its host trust it",
		       port->id, multicast);
}

int port_set_up(struct port *port)
{
	uint64_t *types = &port->conf.rx_adv_conf.rss_conf.rss_hf;
	int error = start_with_best_key(port);

	/* A driver may offer inner RSS for all its cards, whatever this one's firmware can do. */
	if (error && *types & RTE_ETH_RSS_LEVEL_INNERMOST) {
		*types &= ~RTE_ETH_RSS_LEVEL_INNERMOST;
		error = start_with_best_key(port);
		if (!error)
			report("warning: port %u refuses RSS on inner headers; it goes by the "
			       "outer ones",
			       port->id);
	}
	port->started = !error;
	if (port->started) {
		rss_redirect(port);
		receive_everything(port);
	}
	return error;
}
