/* SPDX-License-Identifier: BSD-3-Clause */
/* The command `events`, and the event that a command gives. */
#include <stdlib.h>

#include "commands.h"

#define EVENTS_A_TURN 64U

struct reader {
	uint64_t cursor;
	uint64_t end; /* UINT64_MAX if it follows */
};

static json_t *run(struct session *session)
{
	struct event_log *log = session->instance->events;
	struct reader *self = session->state;

	*self = (struct reader){event_log_first(log),
	                        request_flag(session, "follow") ? UINT64_MAX : event_log_end(log)};
	session->is_stream = request_flag(session, "follow");
	return NULL;
}

static bool has_news(const struct session *session)
{
	const struct reader *self = session->state;

	return self->cursor < self->end && self->cursor < event_log_end(session->instance->events);
}

static json_t *step(struct session *session)
{
	struct reader *self = session->state;

	for (unsigned i = 0; i < EVENTS_A_TURN && has_news(session); i++, session->rows++) {
		uint64_t lost;
		char *line = event_log_read(session->instance->events, &self->cursor, &lost);

		if (!line)
			return failure(OUT_OF_MEMORY);
		fprintf(session->reply, "{\"event\":%s}\n", line);
		free(line);
	}
	return self->cursor >= self->end || session->must_end ? counted(session->rows) : NULL;
}

const struct command event_commands[] = {
	{"events", "follow ", run, step, sizeof(struct reader), .has_news = has_news},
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
	if (!reply)
		json_object_set_new(event, "unfinished", json_true());
	/* What the client sent never replaces what is known of it. */
	json_object_foreach(request, name, value) {
		if (is_flat(value) && !json_object_get(event, name))
			json_object_set(event, name, value);
	}
	event_log_add(log, "command", 0, event);
}
