/* SPDX-License-Identifier: BSD-3-Clause */
/* An incident's vectors as BGP FlowSpec routes (RFC 8955 and 8956), in ExaBGP's words. */
#ifndef APP_FLOWSPEC_H
#define APP_FLOWSPEC_H

#include "commands.h"

/* A row "route" for each vector, or for each of its sources. Returns false when out of memory. */
bool flowspec_send(struct session *session, const struct cuckooflow_incident *incident);

#endif
