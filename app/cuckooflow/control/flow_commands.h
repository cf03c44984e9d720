/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that change one flow, or ask about it. Each returns its reply. */
#ifndef APP_FLOW_COMMANDS_H
#define APP_FLOW_COMMANDS_H

#include "queries.h"

struct request {
	struct instance *instance;
	struct session *session;
	FILE *reply;
	json_t *members; /* by the time a command runs, numbers have become strings */
	const char *fields[KEY_FIELDS];
};

/* NULL if the member is absent or null. */
static inline const char *request_text(const struct request *request, const char *name)
{
	return json_string_value(json_object_get(request->members, name));
}

json_t *run_add(struct request *request);
json_t *run_del(struct request *request);
json_t *run_get(struct request *request);
json_t *run_explain(struct request *request);

#endif
