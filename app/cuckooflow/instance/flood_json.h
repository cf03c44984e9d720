/* SPDX-License-Identifier: BSD-3-Clause */
/* Incidents and mitigations, as replies, events and reports show them. */
#ifndef APP_FLOOD_JSON_H
#define APP_FLOOD_JSON_H

#include "instance.h"

json_t *match_to_json(const struct cuckooflow_mitigation *mitigation);
json_t *mitigation_to_json(const struct cuckooflow_mitigation *mitigation);
/* One line for people, as a JSON string. */
json_t *incident_to_line(const struct instance *instance,
                         const struct cuckooflow_incident *incident);
/* The engine's `on_incident`. The context is the instance. */
void instance_note_incident(void *context, const struct cuckooflow_incident *incident);

/* It makes no call to the engine. */
json_t *incident_to_json(const struct instance *instance,
                         const struct cuckooflow_incident *incident);
/* All that the engine remembers, the oldest first. */
json_t *incidents_to_json(const struct instance *instance);

#endif
