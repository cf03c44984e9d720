/* SPDX-License-Identifier: BSD-3-Clause */
#include "ports.h"

#include <rte_errno.h>
#include <rte_timer.h>

#include "base/clock.h"
#include "mbuf_pool.h"
#include "text/text.h"

#define CHECK_PERIOD (MICROS_PER_SECOND / 4)

static bool start_ethdev(struct port *port)
{
	int error;

	port_events_watch(port);
	error = port_set_up(port);
	if (error)
		report("cannot start port %u: %s; check --rxq, --txq, --rxd, --txd, --max-pkt-len "
		       "and "
		       "--mbuf-size against what the device offers, or try --disable-rss",
		       port->id, rte_strerror(abs(error)));
	return !error;
}

bool ports_start(struct ports *ports, const struct options *options, unsigned parked)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (!ports->pools[port->socket])
			ports->pools[port->socket] =
				mbuf_pool_create(ports, options, port->socket, parked);
		port->pool = ports->pools[port->socket];
		if (!port->pool || !(port->kernel ? kernel_port_start(port) : start_ethdev(port)))
			return false;
	}
	return true;
}

void port_counters_update(struct port *port)
{
	struct port_counters *counters = &port->counters;
	struct rte_eth_stats driver;

	if (port->kernel)
		driver = kernel_port_stats(port);
	else if (rte_eth_stats_get(port->id, &driver) != 0)
		return;

	const uint64_t now[PORT_STAT_COUNT] = {
		[PORT_STAT_RX_PACKETS] = driver.ipackets, [PORT_STAT_RX_MISSED] = driver.imissed,
		[PORT_STAT_RX_ERRORS] = driver.ierrors,   [PORT_STAT_RX_NO_MBUF] = driver.rx_nombuf,
		[PORT_STAT_TX_PACKETS] = driver.opackets, [PORT_STAT_TX_ERRORS] = driver.oerrors};

	/* A counter that has gone back was reset, and has counted from zero since. */
	for (unsigned i = 0; i < PORT_STAT_COUNT; i++) {
		counters->totals[i] +=
			now[i] - (now[i] < counters->latest[i] ? 0 : counters->latest[i]);
		counters->latest[i] = now[i];
	}
}

void ports_check_inputs(struct ports *ports)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		struct rte_eth_stats counters;

		if (!port_reads_files(port) || rte_eth_stats_get(port->id, &counters) != 0)
			continue;
		port->read_errors = counters.ierrors;
		if (!port->input_failed && counters.ierrors + counters.rx_nombuf > 0) {
			pcap_vdev_explain_read_errors(port->pcap);
			port->input_failed = true;
		}
	}
}

bool ports_stop(struct ports *ports)
{
	bool good = true;

	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		struct rte_eth_stats driver = {0};

		if (!port->started)
			continue;
		port_counters_update(port);
		port->started = false;
		if (port->kernel)
			continue;
		rte_eth_stats_get(port->id, &driver);
		if (port_reads_files(port))
			port->counters.totals[PORT_STAT_RX_ERRORS] = port->read_errors;
		rte_eth_dev_stop(port->id);
		if (port->pcap && !pcap_vdev_verify_outputs(port->pcap, &driver))
			good = false;
		good = good && !port->input_failed;
	}
	ports->has_run = true;
	return good;
}

void ports_close(struct ports *ports)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (port->kernel) {
			kernel_port_close(port->kernel);
			continue;
		}
		port_events_finish(port);
		if (port->started)
			rte_eth_dev_stop(port->id);
		rte_eth_dev_close(port->id);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ports->pools); i++) {
		if (ports->pools[i] && ports->has_run)
			mbuf_pool_report_leak(ports->pools[i]);
		rte_mempool_free(ports->pools[i]);
	}
}

/* A port that does not answer keeps the state that it had. */
static bool link_is_down(const struct port *port)
{
	struct rte_eth_link link;

	if (port->kernel)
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
	port_events_handle(ports);
	ports_check_inputs(ports);
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (port->state != PORT_IN_USE || port->link_is_down == link_is_down(port))
			continue;
		port->link_is_down = !port->link_is_down;
		report("port %u: the link is %s", port->id, port->link_is_down ? "down" : "up");
	}
}

void ports_add_stats(struct ports *ports, struct stats *stats)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		const uint64_t *totals = port->counters.totals;

		if (port->started)
			port_counters_update(port);
		stats->values[STAT_RX_MISSED] += totals[PORT_STAT_RX_MISSED];
		stats->values[STAT_RX_ERRORS] += totals[PORT_STAT_RX_ERRORS];
		stats->values[STAT_RX_NO_MBUF] += totals[PORT_STAT_RX_NO_MBUF];
	}
}
