/* SPDX-License-Identifier: BSD-3-Clause */
#include "port_counters.h"

#include <rte_ethdev.h>

void port_counters_update(struct port_counters *counters, uint16_t port)
{
	struct rte_eth_stats driver;

	if (rte_eth_stats_get(port, &driver) != 0)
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
