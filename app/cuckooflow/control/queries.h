/* SPDX-License-Identifier: BSD-3-Clause */
/* Questions about flows, answered in JSON for both the control socket and telemetry. */
#ifndef APP_QUERIES_H
#define APP_QUERIES_H

#include "instance/instance.h"
#include "instance/reply.h"
#include "packet/key_text.h"

/* These two return a failure, or NULL. */
json_t *read_key(const struct instance *instance, const char *const fields[KEY_FIELDS],
                 struct cuckooflow_key *key);
json_t *find_flow(const struct instance *instance, const char *const fields[KEY_FIELDS],
                  const struct cuckooflow_flow **flow);

/* A ttl, rounded up so that only "never" is 0. */
json_t *seconds_left(uint64_t micros);
const char *flow_origin(const struct cuckooflow_flow *flow);
json_t *flow_as_json(const struct instance *instance, const struct cuckooflow_flow *flow);

#endif
