/* SPDX-License-Identifier: BSD-3-Clause */
/* What decides packets, as replies, reports and metrics show it. */
#ifndef APP_DECIDER_JSON_H
#define APP_DECIDER_JSON_H

#include <cuckooflow.h>
#include <jansson.h>
#include <limits.h>

#define PLACE_SIZE (PATH_MAX + 16)

/* A path need not be UTF-8, so its other bytes become escapes. */
json_t *path_to_json(const char *path);

/* The file as it was given and the line, or else flows, ban, default or removed. */
char *decider_place(char place[PLACE_SIZE], const struct cuckooflow_decider *decider);

/* Passes over the mitigations and removed rules if they have no counts. NULL at the end. */
const struct cuckooflow_decider *decider_row(struct cuckooflow *engine, uint32_t *number);
/* `source`, `line`, `action` and `label`. */
json_t *decider_name_to_json(const struct cuckooflow_decider *decider);
/* Those, with `packets` and `bytes`. */
json_t *decider_to_json(const struct cuckooflow_decider *decider);

/* Sets `name` to the kind of decider, and any `file` and `line`. Returns the object. */
json_t *with_decider(json_t *object, const char *name, const struct cuckooflow_decider *decider);
/* Adds those that are set, as a rules file has them. Returns the object. */
json_t *with_limits(json_t *object, const struct cuckooflow_limits *limits);

#endif
