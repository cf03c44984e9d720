/* SPDX-License-Identifier: BSD-3-Clause */
#include "event_commands.h"

#include <stdlib.h>

#define EVENTS_A_TURN 64U

struct reader {
	struct event_log *log;
	uint64_t cursor;
	uint64_t end; /* UINT64_MAX if it follows */
	uint64_t count;
};

static bool has_news(const void *state)
{
	const struct reader *self = state;

	return self->cursor < self->end && self->cursor < event_log_end(self->log);
}

static json_t *continue_events(struct request *request)
{
	struct reader *self = request->session->rest.state;

	for (unsigned i = 0; i < EVENTS_A_TURN && has_news(self); i++, self->count++) {
		uint64_t lost;
		char *line = event_log_read(self->log, &self->cursor, &lost);

		if (!line)
			return failure(OUT_OF_MEMORY);
		fprintf(request->reply, "{\"event\":%s}\n", line);
		free(line);
	}
	return self->cursor >= self->end || request->session->must_end
	               ? success("count", json_integer((json_int_t)self->count))
	               : NULL;
}

json_t *run_events(struct request *request)
{
	struct event_log *log = request->instance->events;
	struct reader *self;
	bool follows;
	json_t *failed = request_flag(request, "follow", &follows);

	if (failed)
		return failed;
	self = malloc(sizeof(*self));
	if (self)
		*self = (struct reader){log, event_log_first(log),
		                        follows ? UINT64_MAX : event_log_end(log)};
	return request_continue(request, (struct continuation){continue_events, self, NULL,
	                                                       follows ? has_news : NULL});
}

/* No command takes more, and deep nesting would make the event too much for its readers. */
static bool is_flat(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++) {
		if (!json_is_string(json_array_get(value, i)))
			return false;
	}
	return !json_is_object(value);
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

	if (!reply)
		json_object_set_new(event, "unfinished", json_true());
	/* What the client sent never replaces what is known of it. */
	json_object_foreach(request, name, value) {
		if (is_flat(value) && !json_object_get(event, name))
			json_object_set(event, name, value);
	}
	event_log_add(log, "command", 0, event);
}
