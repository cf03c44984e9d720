/* SPDX-License-Identifier: BSD-3-Clause */
/* What to ask of each port: as much as its driver offers of what the options ask. */
#ifndef APP_PORT_PLAN_H
#define APP_PORT_PLAN_H

#include "port.h"

/* Fills in the queues, rings and `conf` of every port. Reports why, if it fails. */
bool ports_plan(struct ports *ports, const struct options *options);

#endif
