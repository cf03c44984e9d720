/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The /cuckooflow/ commands on DPDK's telemetry socket.
 *
 * Contract: DPDK answers each client on a thread of its own, and a command cannot be withdrawn.
 * So a query runs only between telemetry_admit() and telemetry_exclude(), which the control thread
 * calls round its sleep, and gets an error after telemetry_stop(). Workers are never involved.
 */
#ifndef APP_TELEMETRY_H
#define APP_TELEMETRY_H

#include "ports/crew.h"

/* Queries start out excluded. */
void telemetry_start(const struct engine *engine, const struct crew *crew);
void telemetry_admit(void);
void telemetry_exclude(void);
/* Call it with queries excluded. */
void telemetry_stop(void);

/* The same query for other threads. False before the start and after the stop. */
bool telemetry_read_stats(struct stats *stats);

#endif
