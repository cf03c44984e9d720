/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands about mitigations and incidents. */
#include "commands.h"
#include "instance/flood_json.h"

#define DEFAULT_TTL (600 * (uint64_t)MICROS_PER_SECOND)

/* The functions that read members return a failure, or NULL. */
static json_t *read_limit(const char *rate, struct cuckooflow_action *action)
{
	char text[2 * CUCKOOFLOW_ACTION_TEXT_SIZE];

	if (!rate)
		return NULL;
	if (snprintf(text, sizeof(text), "limit:%s", rate) >= (int)sizeof(text) ||
	    cuckooflow_action_parse(text, 0, action))
		return failure("limit '%s' is not a rate above 0; write it as 100pps or 1.5Mbps",
		               rate);
	return NULL;
}

static json_t *run_mitigate(struct session *session)
{
	const struct cuckooflow_settings *settings = &session->settings;
	struct cuckooflow_mitigation mitigation = {
		sizeof(mitigation), .challenges = request_flag(session, "challenge"),
		.label = text_in(session->members, "label"),
		.ttl = settings->has_ttl ? settings->ttl : DEFAULT_TTL};
	json_t *failed = read_limit(request_text(session, "limit"), &mitigation.action);
	const struct cuckooflow_mitigation *made;
	const char *problem;

	if (failed)
		return failed;
	problem = instance_put_mitigation(session->instance, &mitigation,
	                                  json_object_get(session->members, "match"));
	if (problem)
		return failure("%s", problem);
	made = find_mitigation(session->instance->engine, mitigation.id);
	if (made) /* unless it has run out already */
		instance_note_mitigation(session->instance, made, false);
	return success("id", json_integer(mitigation.id));
}

static json_t *read_id(const struct session *session, size_t i, uint64_t *id)
{
	const char *text = request_item(session, "id", i);

	if (!text)
		return failure("the request names no mitigation; give \"id\" as a number, or an "
		               "array of them");
	if (!parse_number(text, UINT32_MAX, id))
		return failure("'%s' is not an id; give a number that mitigations shows", text);
	return NULL;
}

static json_t *end_mitigation(struct session *session, uint32_t id)
{
	struct instance *instance = session->instance;
	const struct cuckooflow_mitigation *found = find_mitigation(instance->engine, id);
	const bool is_saved = found && !found->incident;

	if (!found)
		return failure("there is no mitigation %u; mitigations shows those in force", id);
	if (cuckooflow_unmitigate(instance->engine, id, NULL) != 0)
		return failure(OUT_OF_MEMORY);
	if (is_saved)
		instance_note_mitigation(
			instance, &(struct cuckooflow_mitigation){.id = id, .label = ""}, true);
	return NULL;
}

/* All ids are read first. One that is missing, as it may have just run out, stops no other. */
static json_t *run_unmitigate(struct session *session)
{
	const size_t count = request_items(session, "id");
	json_t *failed = NULL;
	uint64_t id = 0;

	for (size_t i = 0; i < count; i++) {
		if ((failed = read_id(session, i, &id)))
			return failed;
	}
	for (size_t i = 0; i < count; i++) {
		read_id(session, i, &id);
		failed = first_failure(failed, end_mitigation(session, (uint32_t)id));
	}
	return failed ? failed : counted(count);
}

static json_t *run_mitigations(struct session *session)
{
	const struct cuckooflow_mitigation *next;
	uint32_t id = 0;

	while (session_pause(session) &&
	       (next = cuckooflow_next_mitigation(session->instance->engine, id))) {
		id = next->id;
		send_row(session, "mitigation", mitigation_to_json(next));
	}
	return counted(session->rows);
}

static json_t *run_incidents(struct session *session)
{
	const struct cuckooflow_incident *next;
	uint32_t id = 0;

	while (session_pause(session) &&
	       (next = cuckooflow_next_incident(session->instance->engine, id))) {
		id = next->id;
		if (!request_flag(session, "flowspec"))
			send_row(session, "incident", incident_to_json(session->instance, next));
		else if (!next->has_ended && !flowspec_send(session, next))
			return failure(OUT_OF_MEMORY);
	}
	return counted(session->rows);
}

const struct command flood_commands[] = {
	{"mitigate", "match limit challenge ttl label ", run_mitigate, .is_change = true},
	{"unmitigate", "id ", run_unmitigate, .is_change = true},
	{"mitigations", "", run_mitigations},
	{"incidents", "flowspec ", run_incidents},
	{0},
};
