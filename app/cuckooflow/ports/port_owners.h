/* SPDX-License-Identifier: BSD-3-Clause */
/* Who else has a claim on a port: another port, or the kernel. */
#ifndef APP_PORT_OWNERS_H
#define APP_PORT_OWNERS_H

#include "port.h"

bool port_is_vdev(uint16_t id);

/* Has a bond take its members, and counts them. Until then they look like any other port. */
void port_claim_members(struct port *port);

/* Whether it is part of a bond, or of a port such as net_failsafe or netvsc. */
bool port_has_owner(uint16_t id);

/* Whether it is a card that no -a names, on which the kernel has an address beyond the link. */
bool port_serves_kernel(uint16_t id);

#endif
