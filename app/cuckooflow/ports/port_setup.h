/* SPDX-License-Identifier: BSD-3-Clause */
/* Getting one port going, with as much as its driver offers of what the options ask. */
#ifndef APP_PORT_SETUP_H
#define APP_PORT_SETUP_H

#include "port.h"

/* Configures and starts a port that has its pool. Reports why, if it fails. */
bool port_set_up(const struct port *port, const struct options *options);

#endif
