/* SPDX-License-Identifier: BSD-3-Clause */
/* Incidents and mitigations, as replies, events and reports show them. */
#ifndef APP_FLOOD_JSON_H
#define APP_FLOOD_JSON_H

#include "instance.h"

#define VECTOR_NAMES_SIZE 512U

json_t *match_to_json(const struct cuckooflow_mitigation *mitigation);
json_t *mitigation_to_json(const struct cuckooflow_mitigation *mitigation);
/* Each name once, with commas between. Returns `text`. */
const char *format_vector_names(char text[VECTOR_NAMES_SIZE],
                                const struct cuckooflow_incident *incident);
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
