/* SPDX-License-Identifier: BSD-3-Clause */
/* Getting one port going as planned, at the start or after a reset. */
#ifndef APP_PORT_SETUP_H
#define APP_PORT_SETUP_H

#include "port.h"

/* Configures and starts a port that has its pool. Returns 0 or a negative errno. */
int port_set_up(struct port *port);

#endif
