/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells systemd how the run is doing. Without systemd, it does nothing. Control thread only. */
#ifndef APP_SERVICE_H
#define APP_SERVICE_H

#include "ports/workers.h"

struct service {
	uint64_t watchdog_period; /* 0 if there is no watchdog */
	uint64_t fed_at;
	uint64_t cycles[CUCKOOFLOW_WORKERS_MAX]; /* of each worker, as of then */
};

/* For when the ports are open and the workers run. */
void service_ready(struct service *service);
/* For every turn. It feeds the watchdog, but only if every worker has gone round since last time.
 */
void service_poll(struct service *service, const struct workers *workers);
void service_stopping(void);

#endif
