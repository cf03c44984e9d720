/* SPDX-License-Identifier: BSD-3-Clause */
/* Incidents and mitigations, as replies, events and reports show them. */
#ifndef APP_FLOOD_JSON_H
#define APP_FLOOD_JSON_H

#include "instance.h"

/* It makes no call to the engine. */
json_t *incident_to_json(const struct instance *instance,
                         const struct cuckooflow_incident *incident);
/* All that the engine remembers, the oldest first. */
json_t *incidents_to_json(const struct instance *instance);

#endif
