/* SPDX-License-Identifier: BSD-3-Clause */
/* What a port has counted. Unlike a driver's own counters, these never go back. */
#ifndef APP_PORT_COUNTERS_H
#define APP_PORT_COUNTERS_H

#include "stats/stats.h"

/* All zero is a port that has counted nothing. Control thread only. */
struct port_counters {
	uint64_t totals[PORT_STAT_COUNT];
	uint64_t latest[PORT_STAT_COUNT]; /* as the driver last gave them */
};

/* Adds what the driver has counted since the last call. If it does not answer, nothing changes. */
void port_counters_update(struct port_counters *counters, uint16_t port);

#endif
