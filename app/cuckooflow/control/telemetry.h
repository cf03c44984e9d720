/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The /cuckooflow/ commands on DPDK's telemetry socket.
 *
 * Contract: DPDK answers each client on a thread of its own, and a command cannot be withdrawn. So
 * a query takes the control lock, and gets an error after telemetry_stop().
 */
#ifndef APP_TELEMETRY_H
#define APP_TELEMETRY_H

#include "ports/workers.h"

/* The caller of these two holds the control lock. */
void telemetry_start(const struct instance *instance, const struct workers *workers);
void telemetry_stop(void);

/* The same query for other threads. False before the start and after the stop. */
bool telemetry_read_stats(struct stats *stats, json_t **port_stats);

#endif
