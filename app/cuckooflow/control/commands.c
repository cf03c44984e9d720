/* SPDX-License-Identifier: BSD-3-Clause */
/* The protocol: from a request's line to the command that runs it, and the reply's lines. */
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow_commands.h"
#include "instance/change_job.h"
#include "instance/save_job.h"
#include "port_stats.h"

#define FLOWS_A_TURN 512U
#define TOP_DEFAULT 10U
#define TOP_MAX 1000U
#define KEY_MEMBERS "proto src sport dst dport zone "

static void send_line(FILE *reply, json_t *line)
{
	json_dumpf(line, reply, JSON_COMPACT);
	fputc('\n', reply);
	json_decref(line);
}

void command_refuse(FILE *reply, const char *why)
{
	send_line(reply, failure("%s", why));
}

static json_t *run_list(struct request *request)
{
	request->session->listing = true;
	request->session->cursor = 0;
	request->session->listed = 0;
	return NULL;
}

static json_t *run_top(struct request *request)
{
	const char *count = request_text(request, "count");
	uint64_t wanted = TOP_DEFAULT;

	if (count && (!parse_number(count, TOP_MAX, &wanted) || wanted == 0))
		return failure("'%s' is not a count; give 1 to %u, or use list", count, TOP_MAX);
	request->session->top = top_flows_create(wanted);
	return request->session->top ? run_list(request) : failure(OUT_OF_MEMORY);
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

static json_t *start_job(struct request *request, struct job *job)
{
	if (!job)
		return failure(OUT_OF_MEMORY);
	job->reply = &request->session->job_reply;
	request->session->has_job = true;
	jobs_submit(&request->instance->jobs, job);
	return NULL;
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
		return start_job(request, change_job_create(kind, file, path));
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
	return start_job(request, reload_job_create());
}

static json_t *run_save(struct request *request)
{
	if (!request->instance->options->state)
		return failure("there is nowhere to save to; start cuckooflow with --state FILE");
	return start_job(request, save_job_create());
}

static const struct command {
	const char *name;
	const char *members; /* each followed by a space */
	json_t *(*run)(struct request *request); /* NULL leaves the reply to command_continue() */
} commands[] = {
	{"add", KEY_MEMBERS "action label ttl ", run_add},
	{"del", KEY_MEMBERS, run_del},
	{"get", KEY_MEMBERS, run_get},
	{"explain", KEY_MEMBERS, run_explain},
	{"load", "path ", run_load},
	{"unload", "path ", run_unload},
	{"replace", "path ", run_replace},
	{"reload", "", run_reload},
	{"save", "", run_save},
	{"list", "", run_list},
	{"top", "count ", run_top},
	{"stats", "", run_stats},
	{"ports", "", run_ports},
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
		else if (!json_is_string(value) && !json_is_null(value))
			return failure("'%s' must be a string or a whole number", name);
	}
	for (unsigned i = 0; i < KEY_FIELDS; i++) {
		const char *text = request_text(request, key_field_names[i]);

		request->fields[i] = text ? text : "";
	}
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

	if (answer)
		send_line(reply, answer);
	json_decref(request.members);
}

void session_stop_listing(struct session *session)
{
	free(session->top);
	session->top = NULL;
	session->listing = false;
}

void session_end(struct session *session)
{
	session_stop_listing(session);
	if (session->file >= 0)
		close(session->file);
	json_decref(session->job_reply);
}

static void list_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct request *request = context;

	send_line(request->reply, json_pack("{so}", "flow", flow_as_json(request->instance, flow)));
	request->session->listed++;
}

/* These two return whether more is to come. */

static bool continue_list(struct request *request)
{
	struct cuckooflow_walk walk = {sizeof(walk), list_flow, request,
	                               .cursor = request->session->cursor};
	bool more = cuckooflow_walk(request->instance->engine, &walk, FLOWS_A_TURN);

	request->session->cursor = walk.cursor;
	return more;
}

static bool continue_top(struct request *request)
{
	struct top_flows *top = request->session->top;

	if (top_flows_scan(top, request->instance->engine))
		return true;
	for (size_t i = 0; i < top->count; i++)
		list_flow(request, &top->ranks[i]->flow);
	return false;
}

void command_continue(struct instance *instance, struct session *session, FILE *reply)
{
	struct request request = {instance, session, reply};

	if (session->has_job) {
		send_line(reply, session->job_reply);
		session->job_reply = NULL;
		session->has_job = false;
	} else if (!(session->top ? continue_top(&request) : continue_list(&request))) {
		send_line(reply, success("count", json_integer((json_int_t)session->listed)));
		session_stop_listing(session);
	}
}
