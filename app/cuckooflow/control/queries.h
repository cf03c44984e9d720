/* SPDX-License-Identifier: BSD-3-Clause */
/* Questions about flows, answered in JSON for both the control socket and telemetry. */
#ifndef APP_QUERIES_H
#define APP_QUERIES_H

#include "engine/engine.h"
#include "engine/reply.h"
#include "packet/key_text.h"

/* These two return a failure, or NULL. */
json_t *read_key(const char *const fields[KEY_FIELDS], struct flow_key *key);
json_t *find_flow(const struct engine *engine, const char *const fields[KEY_FIELDS],
                  struct flow **flow);

const char *flow_origin(const struct flow *flow);
json_t *describe_flow(const struct engine *engine, const struct flow *flow);
/* An array of the flows in the table that carried the most bytes. */
json_t *query_top(const struct engine *engine, size_t wanted);

#endif
