/* SPDX-License-Identifier: BSD-3-Clause */
/* How a run on ports is watched and told what to do. A process has one of each thing here. */
#ifndef APP_CONTROL_H
#define APP_CONTROL_H

#include "commands.h"
#include "ports/ports.h"
#include "ports/workers.h"
#include "report/run_report.h"

/*
 * Guarded by the control lock. DPDK answers each telemetry client on a thread of its own, and a
 * command cannot be withdrawn. So a query takes the lock, and fails while `instance` is NULL.
 */
extern struct running {
	const struct instance *instance;
	struct ports *ports;
	const struct workers *workers;
	struct run_report *report;
} running;

/* The statistics of each port by number, and of each worker by lcore. They need the lock. */
json_t *ports_to_json(void);
json_t *workers_to_json(void);

/* The control socket. `path` may be NULL for the default. Reports why it fails. Close it anyway. */
bool control_socket_open(struct instance *instance, const char *path);
/* These two need the lock, and let go of it. The first sleeps up to so long for a new client. */
void control_socket_serve(int milliseconds);
/* Sees the running job through, ends streams, and returns once no client is left. */
void control_socket_stop(void);
void control_socket_close(void);

/* Adds the /cuckooflow/ commands to DPDK's telemetry socket. */
void telemetry_start(void);
/* Without the lock, and as often as needed. Returns false if DPDK may still be answering. */
bool telemetry_stop(void);

/* --metrics: listens on [HOST:]PORT, unless `text` is NULL. Reports why, if it cannot. */
bool metrics_open(const char *text);
void metrics_close(void);

/*
 * Looks for the events that nobody reports: drops, a full table, and links. It does a bounded
 * share, or once the workers have stopped, all that is left.
 */
void event_watch_poll(struct instance *instance, const struct ports *ports, bool is_last);

/* These tell systemd how the run is doing. Without systemd, they do nothing. */
void service_ready(void);
/* Feeds the watchdog, but only if every worker has gone round since last time. */
void service_poll(const struct workers *workers);
void service_stopping(void);

#endif
