/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ports that ask to be reset, and ports that are removed.
 *
 * Contract: a driver may raise an event on any thread, where it is only noted. These functions are
 * for the control thread, which does the work.
 */
#ifndef APP_PORT_EVENTS_H
#define APP_PORT_EVENTS_H

#include "port.h"

void port_events_watch(const struct port *port);

/* Takes each port that has had an event one step further. Call it now and then. */
void port_events_handle(struct ports *ports);

#endif
