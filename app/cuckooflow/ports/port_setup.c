/* SPDX-License-Identifier: BSD-3-Clause */
/* Getting one port going as planned, at the start or after a reset. */
#include "ports.h"
#include "text/text.h"

/* netvsc opens its subchannels as it is configured, which fails a second time. */
static int start(struct port *port)
{
	unsigned socket = (unsigned)port->socket;
	int error = 0;

	if (!port->is_configured)
		error = rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues,
		                              &port->conf);
	port->is_configured = false;
	if (!error)
		frame_size_apply(port);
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

/* A driver may offer inner RSS for all its cards, whatever this one's firmware can do. */
static int start_with_best_rss(struct port *port)
{
	uint64_t *types = &port->conf.rx_adv_conf.rss_conf.rss_hf;
	int error = start_with_best_key(port);

	if (!error || !(*types & RTE_ETH_RSS_LEVEL_INNERMOST))
		return error;
	*types &= ~RTE_ETH_RSS_LEVEL_INNERMOST;
	error = start_with_best_key(port);
	if (!error)
		report("warning: port %u refuses RSS on inner headers; it goes by the outer ones",
		       port->id);
	return error;
}

/* A virtual function that may not be promiscuous may still be granted all multicast. */
static void receive_everything(const struct port *port)
{
	bool gets_multicast = rte_eth_allmulticast_enable(port->id) == 0;
	bool gets_all = rte_eth_promiscuous_enable(port->id) == 0;

	/* Many virtual ports have no such switch, and no filter either. */
	if (!gets_all && port_is_card(port))
		report("warning: port %u cannot be promiscuous, so it gets only frames addressed "
		       "to it%s; if it is a virtual function, have its host trust it",
		       port->id,
		       gets_multicast
		               ? ", and multicast"
		               : ", and misses multicast such as neighbour discovery and OSPF");
}

int port_set_up(struct port *port)
{
	int error = start_with_best_rss(port);

	port->started = !error;
	if (port->started) {
		rss_redirect(port);
		receive_everything(port);
	}
	return error;
}
