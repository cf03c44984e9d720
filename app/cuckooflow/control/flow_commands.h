/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that change one flow, or ask about it. Each returns its reply. */
#ifndef APP_FLOW_COMMANDS_H
#define APP_FLOW_COMMANDS_H

#include "request.h"

json_t *run_add(struct request *request);
json_t *run_del(struct request *request);
json_t *run_get(struct request *request);
json_t *run_explain(struct request *request);

/* The reply of explain. Without the texts, it is about a whole SYN on port 0. */
json_t *explain_packet(struct cuckooflow *engine, const struct cuckooflow_key *key,
                       const struct packet_texts *texts);

#endif
