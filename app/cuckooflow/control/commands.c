/* SPDX-License-Identifier: BSD-3-Clause */
/* The protocol: from a request's line to the command that runs it, and the reply's lines. */
#include "commands.h"

#include <sys/stat.h>
#include <unistd.h>

#define STOPPING "cuckooflow is stopping, so %s"

static const struct command *const tables[] = {ban_commands,    change_commands, event_commands,
                                               export_commands, flood_commands,  flow_commands,
                                               import_commands, list_commands,   trace_commands};

json_t *counted(uint64_t count)
{
	return success("count", json_integer((json_int_t)count));
}

json_t *first_failure(json_t *first, json_t *second)
{
	if (!first)
		return second;
	json_decref(second);
	return first;
}

json_t *need_socket(struct session *session)
{
	struct stat status;

	if (fstat(session->file, &status) == 0 && S_ISSOCK(status.st_mode))
		return NULL;
	return failure("no socket for the stream came with the request; send one, or use "
	               "cuckooflow-ctl");
}

size_t request_items(const struct session *session, const char *name)
{
	const size_t count = json_array_size(json_object_get(session->members, name));

	return count ? count : 1;
}

const char *request_item(const struct session *session, const char *name, size_t i)
{
	const json_t *member = json_object_get(session->members, name);

	return json_string_value(json_is_array(member) ? json_array_get(member, i) : member);
}

/* Each of the names is followed by a space. */
static bool is_among(const char *names, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = names; *at; at = strchr(at, ' ') + 1) {
		if (strncmp(at, name, length) == 0 && at[length] == ' ')
			return true;
	}
	return false;
}

static bool takes(const struct session *session, const char *name)
{
	return is_among(session->command->members, name) || strcmp(name, "command") == 0;
}

static json_t *as_text(json_t *value)
{
	return json_is_integer(value)
	               ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
	               : json_incref(value);
}

/* The functions that read members return a failure, or NULL. */
static json_t *read_member(struct session *session, const char *name, json_t *value)
{
	const bool is_flag = is_among("challenge flowspec follow force ", name);
	const char *text;
	json_t *inner;
	size_t i;

	/* A misspelt "action" must not quietly become the default. */
	if (!takes(session, name))
		return failure("%s takes no '%s'; remove it", session->command->name, name);
	json_array_foreach(value, i, inner)
		json_array_set_new(value, i, as_text(inner));
	json_object_foreach(value, text, inner)
		json_object_set_new(value, text, as_text(inner));
	value = as_text(value);
	json_object_set_new(session->members, name, value);
	text = json_string_value(value);
	if (is_flag && text) {
		if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
			return failure("%s '%s' is not a boolean; give true or false", name, text);
		json_object_set_new(session->members, name, json_boolean(*text == 't'));
		return NULL;
	}
	if (text || json_is_null(value) || (is_flag && json_is_boolean(value)) ||
	    is_among("address id match ", name))
		return NULL;
	return failure("'%s' must be a string or a whole number", name);
}

static json_t *read_settings(struct session *session)
{
	struct cuckooflow_settings *settings = &session->settings;
	const char *action = request_text(session, "action");
	const char *ttl = request_text(session, "ttl");
	uint32_t seconds = 0;
	const char *problem = ttl ? parse_ttl(ttl, &seconds) : NULL;

	*settings = (struct cuckooflow_settings){
		sizeof(*settings), .label = request_text(session, "label"), .has_ttl = ttl != NULL,
		.ttl = (uint64_t)seconds * MICROS_PER_SECOND};
	if (problem)
		return failure("ttl '%s' %s", ttl, problem);
	if (action)
		problem = cuckooflow_action_parse(action, session->instance->input.ports,
		                                  &settings->action);
	return problem ? failure("action '%s' %s", action, problem) : NULL;
}

static json_t *read_members(struct session *session)
{
	const char *fields[KEY_FIELDS];
	json_t *failed = NULL;
	const char *name;
	json_t *value;

	json_object_foreach(session->members, name, value)
		failed = failed ? failed : read_member(session, name, value);
	for (unsigned i = 0; i < KEY_FIELDS; i++)
		fields[i] = text_in(session->members, key_field_names[i]);
	if (!failed && takes(session, "src"))
		failed = read_key(session->instance, fields, &session->key);
	if (!failed && takes(session, "net"))
		failed = filter_read(&session->filter, session->members);
	return failed ? failed : read_settings(session);
}

static json_t *run_job(struct session *session)
{
	json_t *last;

	session_flush(session); /* so that earlier replies do not wait for the job */
	fair_lock(&session->instance->job_lock);
	last = session->must_end ? failure(STOPPING, "nothing was done")
	                         : session->command->run(session);
	fair_unlock(&session->instance->job_lock);
	return last;
}

static json_t *run(struct session *session, const struct command *command)
{
	json_t *last;

	session->command = command;
	session->file = command->takes_file ? session->received : -1;
	if (command->takes_file)
		session->received = -1;
	last = read_members(session);
	if (!last)
		last = command->is_job ? run_job(session) : command->run(session);
	if (session->file >= 0)
		close(session->file);
	return last;
}

static json_t *dispatch(struct session *session)
{
	const char *name = request_text(session, "command");

	if (!name)
		return failure("the request names no command; send as in {\"command\":\"stats\"}");
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct command *command = tables[i]; command->name; command++) {
			if (strcmp(name, command->name) == 0)
				return run(session, command);
		}
	}
	return failure("'%s' is not a command; see cuckooflow-ctl --help", name);
}

void session_run(struct session *session, const char *line, size_t length)
{
	json_error_t error;
	json_t *last;

	session->members = json_loadb(line, length, JSON_REJECT_DUPLICATES, &error);
	session->command = NULL;
	session->rows = 0;
	session->was_cut = false;
	last = session->members ? dispatch(session)
	                        : failure("the request is not JSON (%s); send one object a line",
	                                  error.text);
	if ((session->command && session->command->is_change) || json_object_get(last, "error"))
		note_command(session->instance->events, &session->client, session->members, last);
	json_decref(session->members);
	if (session->was_cut)
		last = first_failure(failure(STOPPING, "this reply is not whole"), last);
	send_last_line(session, last);
}
