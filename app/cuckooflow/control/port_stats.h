/* SPDX-License-Identifier: BSD-3-Clause */
/* The statistics of each port and each worker. All calls need the control lock. */
#ifndef APP_PORT_STATS_H
#define APP_PORT_STATS_H

#include <jansson.h>

#include "ports/ports.h"
#include "ports/workers.h"

void port_stats_start(struct ports *ports, const struct workers *workers);

/* An object of `ports` by number and `workers` by lcore, which are empty before the start. */
json_t *port_stats_to_json(void);

#endif
