/* SPDX-License-Identifier: BSD-3-Clause */
#include "ports.h"

#include <rte_errno.h>
#include <rte_timer.h>

#include "base/clock.h"

#define CHECK_PERIOD (MICROS_PER_SECOND / 4)

static bool start_ethdev(struct port *port)
{
	int error;

	port_events_watch(port);
	error = port_set_up(port);
	if (error)
		report("cannot start port %u: %s; check --rxq, --txq, --rxd, --txd, --max-pkt-len "
		       "and --mbuf-size against what the device offers, or try --disable-rss",
		       port->id, rte_strerror(abs(error)));
	return !error;
}

bool ports_start(struct ports *ports, const struct options *options)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (!ports->pools[port->socket])
			ports->pools[port->socket] = mbuf_pool_create(ports, options, port->socket);
		port->pool = ports->pools[port->socket];
		if (!port->pool || !(port->kernel_queues ? kernel_port_start : start_ethdev)(port))
			return false;
	}
	return true;
}

void port_count(struct port *port)
{
	struct rte_eth_stats driver;

	if (port->started && port->kernel_queues)
		driver = kernel_port_stats(port);
	else if (!port->started || rte_eth_stats_get(port->id, &driver) != 0)
		return;

	const uint64_t now[PORT_STAT_COUNT] = {
		[PORT_STAT_RX_PACKETS] = driver.ipackets, [PORT_STAT_RX_MISSED] = driver.imissed,
		[PORT_STAT_RX_ERRORS] = driver.ierrors,   [PORT_STAT_RX_NO_MBUF] = driver.rx_nombuf,
		[PORT_STAT_TX_PACKETS] = driver.opackets, [PORT_STAT_TX_ERRORS] = driver.oerrors};

	/* A counter that has gone back was reset, and has counted from zero since. */
	for (unsigned i = 0; i < PORT_STAT_COUNT; i++) {
		port->totals[i] += now[i] - (now[i] < port->latest[i] ? 0 : port->latest[i]);
		port->latest[i] = now[i];
	}
}

void ports_add_stats(struct ports *ports, struct stats *stats)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		port_count(port);
		stats->values[STAT_RX_MISSED] += port->totals[PORT_STAT_RX_MISSED];
		stats->values[STAT_RX_ERRORS] += port->totals[PORT_STAT_RX_ERRORS];
		stats->values[STAT_RX_NO_MBUF] += port->totals[PORT_STAT_RX_NO_MBUF];
	}
}

void ports_check_inputs(struct ports *ports)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (!port->reads_files)
			continue;
		port_count(port);
		port->read_errors = port->totals[PORT_STAT_RX_ERRORS];
		if (!port->has_failed && port->read_errors + port->totals[PORT_STAT_RX_NO_MBUF]) {
			pcap_vdev_explain_read_errors(port->pcap);
			port->has_failed = true;
		}
	}
}

/* A port that does not answer keeps the state that it had. */
static bool link_is_down(struct port *port)
{
	struct rte_eth_link link;

	if (port->kernel_queues)
		return !kernel_port_check(port);
	if (rte_eth_link_get_nowait(port->id, &link) != 0)
		return port->link_is_down;
	return link.link_status == RTE_ETH_LINK_DOWN;
}

void ports_poll(struct ports *ports)
{
	if (live_clock() - ports->checked_at < CHECK_PERIOD)
		return;
	ports->checked_at = live_clock();
	rte_timer_manage(); /* ENA's watchdog is a timer of the lcore that started the port */
	ports_check_inputs(ports);
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		port_events_handle(ports, port);
		if (port->state != PORT_IN_USE || port->link_is_down == link_is_down(port))
			continue;
		port->link_is_down = !port->link_is_down;
		report("port %u: the link is %s", port->id, port->link_is_down ? "down" : "up");
	}
}

bool ports_stop(struct ports *ports)
{
	bool good = true;

	ports->expects_all_mbufs = true;
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		port_count(port);
		if (port->started && !port->kernel_queues)
			rte_eth_dev_stop(port->id);
		port->started = false;
		if (port->reads_files)
			port->totals[PORT_STAT_RX_ERRORS] = port->read_errors;
		if (port->pcap)
			good &= pcap_vdev_verify_outputs(port->pcap, port->id) && !port->has_failed;
		/* This one never takes back those that it has lent to the kernel. */
		ports->expects_all_mbufs &= !has_driver(&port->info, "net_af_xdp");
	}
	return good;
}

void ports_close(struct ports *ports)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (port->kernel_queues) {
			kernel_port_close(port);
			continue;
		}
		if (port->state == PORT_IN_RESET)
			pthread_join(port->resetter, NULL);
		if (port->started)
			rte_eth_dev_stop(port->id);
		rte_eth_dev_close(port->id);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ports->pools); i++) {
		struct rte_mempool *pool = ports->pools[i];

		if (pool && ports->expects_all_mbufs && !rte_mempool_full(pool))
			report("warning: %u of %u mbufs did not return to their pool; unless a "
			       "virtual port such as net_ring still held them, report this as a "
			       "leak",
			       rte_mempool_in_use_count(pool), pool->size);
		rte_mempool_free(pool);
	}
}
