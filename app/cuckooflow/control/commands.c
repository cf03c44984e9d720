/* SPDX-License-Identifier: BSD-3-Clause */
/* The protocol: from a request's line to the command that runs it, and the reply's lines. */
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ban_commands.h"
#include "event_commands.h"
#include "export_command.h"
#include "flow_commands.h"
#include "import_command.h"
#include "instance/change_job.h"
#include "instance/save_job.h"
#include "list_commands.h"
#include "port_stats.h"
#include "trace_command.h"

#define KEY_MEMBERS "proto src sport dst dport zone "

void command_refuse(FILE *reply, const char *why)
{
	send_line(reply, failure("%s", why));
}

static json_t *run_stats(struct request *request)
{
	struct stats stats = instance_stats(request->instance);

	return success("stats", stats_to_json(&stats, STAT_COUNT));
}

static json_t *run_ports(struct request *request)
{
	(void)request;
	return success("stats", port_stats_to_json());
}

static json_t *start_change(struct request *request, enum cuckooflow_change_kind kind)
{
	const char *path = request_text(request, "path");
	int file = request->session->file;
	struct stat status;

	if (!path)
		return failure("the request names no file; add a \"path\"");
	request->session->file = -1;
	if (file < 0)
		file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file < 0)
		return failure("%s: cannot open it: %s; give a full path that cuckooflow may read",
		               path, strerror(errno));
	/* A pipe could keep every later job waiting. */
	if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
		return request_start_job(request, change_job_create(kind, file, request->members));
	close(file);
	return failure("%s is not a regular file; give one, or use cuckooflow-ctl", path);
}

static json_t *run_load(struct request *request)
{
	return start_change(request, CUCKOOFLOW_LOAD);
}

static json_t *run_unload(struct request *request)
{
	return start_change(request, CUCKOOFLOW_UNLOAD);
}

static json_t *run_replace(struct request *request)
{
	return start_change(request, CUCKOOFLOW_REPLACE);
}

static json_t *run_reload(struct request *request)
{
	bool forced;
	json_t *failed = request_flag(request, "force", &forced);

	return failed ? failed : request_start_job(request, reload_job_create(forced));
}

static json_t *run_save(struct request *request)
{
	if (!request->instance->options->state)
		return failure("there is nowhere to save to; start cuckooflow with --state FILE");
	return request_start_job(request, save_job_create());
}

static const struct command {
	const char *name;
	const char *members; /* each followed by a space */
	json_t *(*run)(struct request *request); /* NULL leaves the reply to command_continue() */
	bool is_change;
} commands[] = {
	{"add", KEY_MEMBERS "action label ttl ", run_add, true},
	{"del", KEY_MEMBERS, run_del, true},
	{"get", KEY_MEMBERS, run_get},
	{"explain", KEY_MEMBERS "in_port tcp_flags length fragment ", run_explain},
	{"load", "path action ttl ", run_load, true},
	{"unload", "path ", run_unload, true},
	{"replace", "path action ttl ", run_replace, true},
	{"reload", "force ", run_reload, true},
	{"save", "", run_save, true},
	{"list", FILTER_MEMBERS, run_list},
	{"flush", FILTER_MEMBERS, run_flush, true},
	{"ban", "address ttl label force ", run_ban, true},
	{"unban", "address label ", run_unban, true},
	{"bans", "", run_bans},
	{"events", "follow ", run_events},
	{"rules", "", run_rules},
	{"top", "count by sort ", run_top},
	{"stats", "", run_stats},
	{"export-state", "follow ", run_export_state},
	{"import-state", "", run_import_state, true},
	{"ports", "", run_ports},
	{"trace", FILTER_MEMBERS "verdict count snap_length ", run_trace},
};

static bool takes_member(const struct command *command, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = command->members; *at; at = strchr(at, ' ') + 1) {
		if (strncmp(at, name, length) == 0 && at[length] == ' ')
			return true;
	}
	return strcmp(name, "command") == 0;
}

static json_t *run_command(const struct command *command, struct request *request)
{
	const char *name;
	json_t *value;

	/* A misspelt "action" must not quietly become the default. */
	json_object_foreach(request->members, name, value) {
		if (!takes_member(command, name))
			return failure("%s takes no '%s'; remove it", command->name, name);
		if (json_is_integer(value))
			json_object_set_new(
				request->members, name,
				json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value)));
		else if (json_is_boolean(value) &&
		         (strcmp(name, "force") == 0 || strcmp(name, "follow") == 0))
			json_object_set_new(request->members, name,
			                    json_string(json_is_true(value) ? "true" : "false"));
		else if (!json_is_string(value) && !json_is_null(value) &&
		         strcmp(name, "address") != 0)
			return failure("'%s' must be a string or a whole number", name);
	}
	for (unsigned i = 0; i < KEY_FIELDS; i++) {
		const char *text = request_text(request, key_field_names[i]);

		request->fields[i] = text ? text : "";
	}
	request->session->is_change = command->is_change;
	return command->run(request);
}

static json_t *dispatch(struct request *request)
{
	const char *name = request_text(request, "command");

	if (!name)
		return failure("the request names no command; send as in {\"command\":\"stats\"}");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(name, commands[i].name) == 0)
			return run_command(&commands[i], request);
	}
	return failure("'%s' is not a command; see cuckooflow-ctl --help", name);
}

/* `answer` is NULL if the client did not wait for it. */
static void end_command(struct session *session, const json_t *answer)
{
	if (session->is_change || json_object_get(answer, "error"))
		note_command(session->events, &session->client, session->command, answer);
	json_decref(session->command);
	session->command = NULL;
	session->is_change = false;
}

void command_run(struct instance *instance, struct session *session, const char *line,
                 size_t length, FILE *reply)
{
	json_error_t error;
	struct request request = {instance, session, reply,
	                          json_loadb(line, length, JSON_REJECT_DUPLICATES, &error)};
	json_t *answer = request.members
	                         ? dispatch(&request)
	                         : failure("the request is not JSON (%s); send one object a line",
	                                   error.text);

	session->command = request.members;
	session->events = instance->events;
	if (answer) {
		end_command(session, answer);
		send_line(reply, answer);
	} else if (session->rest.step) {
		command_continue(instance, session, reply);
	}
}

void session_stop_reply(struct session *session)
{
	if (session->rest.step)
		end_command(session, NULL);
	if (session->rest.release)
		session->rest.release(session->rest.state);
	free(session->rest.state);
	session->rest = (struct continuation){0};
}

void session_end(struct session *session)
{
	session_stop_reply(session);
	end_command(session, session->job_reply);
	if (session->file >= 0)
		close(session->file);
	json_decref(session->job_reply);
}

void command_continue(struct instance *instance, struct session *session, FILE *reply)
{
	json_t *last = session->has_job
	                       ? session->job_reply
	                       : session->rest.step(&(struct request){instance, session, reply});

	if (!last)
		return;
	end_command(session, last);
	send_line(reply, last);
	session->job_reply = NULL;
	session->has_job = false;
	session_stop_reply(session);
}
