/* SPDX-License-Identifier: BSD-3-Clause */
/* The command `events`, and the event that a command gives. */
#include <stdlib.h>

#include "commands.h"

#define EVENTS_A_TURN 64U

/* Returns whether it has come to the end. */
static bool send_events(struct session *session, uint64_t *cursor, uint64_t end)
{
	for (unsigned i = 0; i < EVENTS_A_TURN && *cursor < end; i++) {
		char *line = event_log_read(session->instance->events, cursor);

		send_row(session, "event", json_loads(line, 0, NULL));
		free(line);
	}
	return *cursor >= end;
}

static json_t *run(struct session *session)
{
	struct event_log *log = session->instance->events;
	const uint64_t end = log->end;
	uint64_t cursor = log->first;
	bool goes_on = request_flag(session, "follow");
	bool has_all;

	while (!(has_all = send_events(session, &cursor, end)) && session_pause(session))
		;
	while (goes_on) {
		goes_on = session_wait(session, 0, has_all ? STREAM_TICK : 0);
		has_all = send_events(session, &cursor, log->end);
	}
	return counted(session->rows);
}

const struct command event_commands[] = {
	{"events", "follow ", run},
	{0},
};

/* No command takes more, and deep nesting would make the event too much for its readers. */
static bool is_flat(json_t *value)
{
	const char *name;
	json_t *inner;

	json_object_foreach(value, name, inner) {
		if (!json_is_string(inner))
			return false;
	}
	for (size_t i = 0; i < json_array_size(value); i++) {
		if (!json_is_string(json_array_get(value, i)))
			return false;
	}
	return true;
}

void note_command(struct event_log *log, const struct ucred *client, json_t *request,
                  const json_t *reply)
{
	json_t *error = json_object_get(reply, "error");
	json_t *event = json_pack("{ss? so so sb sO* sO*}", "command",
	                          json_string_value(json_object_get(request, "command")), "uid",
	                          client ? json_integer(client->uid) : json_null(), "pid",
	                          client ? json_integer(client->pid) : json_null(), "ok", !error,
	                          "error", error, "changes", json_object_get(reply, "changes"));
	const char *name;
	json_t *value;

	if (json_object_get(reply, "id"))
		json_object_set(event, "id", json_object_get(reply, "id"));
	/* What the client sent never replaces what is known of it. */
	json_object_foreach(request, name, value) {
		if (is_flat(value) && !json_object_get(event, name))
			json_object_set(event, name, value);
	}
	event_log_add(log, "command", 0, event);
}
