/* SPDX-License-Identifier: BSD-3-Clause */
/* Questions about flows, answered in JSON for both the control socket and telemetry. */
#include "commands.h"
#include "export/record.h"

json_t *read_key(const struct instance *instance, const char *const fields[KEY_FIELDS],
                 struct cuckooflow_key *key)
{
	struct key_notes notes;
	struct flow_key parsed;
	const char *problem =
		flow_key_parse(fields, instance->options->key_options, &parsed, &notes);

	if (!instance->options->key_options.zone && *fields[KEY_ZONE] &&
	    strcmp(fields[KEY_ZONE], "0") != 0)
		return failure("this cuckooflow has no zones; leave the zone out, or start it with "
		               "--zone");
	if (problem)
		return failure("%s '%s' %s", key_field_names[notes.bad_field],
		               fields[notes.bad_field], problem);
	flow_key_to_public(key, &parsed);
	return NULL;
}

json_t *find_flow(const struct instance *instance, const struct cuckooflow_key *key,
                  const struct cuckooflow_flow **flow)
{
	*flow = cuckooflow_get(instance->engine, key);
	return *flow ? NULL : failure("no such flow; list shows those there are");
}

const char *flow_origin(const struct cuckooflow_flow *flow)
{
	return flow->origin == CUCKOOFLOW_LEARNED ? "learned" : "configured";
}

static const char *state_name(uint8_t state)
{
	const unsigned fins = state & (CUCKOOFLOW_OPENER_FIN | CUCKOOFLOW_RESPONDER_FIN);

	if (state & CUCKOOFLOW_RESET)
		return "reset";
	if (fins)
		return fins == (CUCKOOFLOW_OPENER_FIN | CUCKOOFLOW_RESPONDER_FIN) ? "closed"
		                                                                  : "half-closed";
	if (state & CUCKOOFLOW_ESTABLISHED)
		return "established";
	return state & CUCKOOFLOW_ANSWERED ? "answered" : "new";
}

json_t *flow_as_json(const struct instance *instance, const struct cuckooflow_flow *flow)
{
	struct flow_record record;
	json_t *object;

	instance_fill_record(instance, flow, &flow->total, &record);
	object = flow_to_json(&record, instance->options);
	json_object_set_new(object, "ttl", seconds_left(flow->ttl));
	json_object_set_new(object, "origin", json_string(flow_origin(flow)));
	if (instance->options->stateful)
		json_object_set_new(object, "state",
		                    json_string(flow->origin == CUCKOOFLOW_LEARNED
		                                        ? state_name(flow->connection.state)
		                                        : ""));
	return object;
}
