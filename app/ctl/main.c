/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-ctl: sends one request, and prints the reply. */
#include <stdlib.h>

#include "ctl.h"

#define OPERANDS_A_REQUEST 250U

static int print_last_line(const struct invocation *invocation, json_t *reply)
{
	const char *error = json_string_value(json_object_get(reply, "error"));
	const struct command *command = invocation->command;
	json_t *shown = command->shown ? json_object_get(reply, command->shown) : NULL;

	report_reply(reply);
	if (invocation->as_json && (error || !command->row))
		print_json(shown ? shown : reply);
	else if (shown)
		print_members(shown);
	else if (json_object_get(reply, "id"))
		printf("%" JSON_INTEGER_FORMAT "\n", count_in(reply, "id"));
	return error ? EXIT_FAILED : EXIT_DONE;
}

static bool asks_for_talkers(const struct invocation *invocation)
{
	return json_object_get(invocation->request, "by") != NULL;
}

/* Any number of rows, and then the line that has "ok". */
static int print_reply(const struct invocation *invocation, FILE *connection)
{
	const char *kind = asks_for_talkers(invocation) ? "talker"
	                   : json_object_get(invocation->request, "flowspec")
	                           ? "route"
	                           : invocation->command->row;
	bool needs_header = kind && !invocation->as_json;
	json_t *reply;

	while ((reply = connection_receive(connection))) {
		json_t *row = kind ? json_object_get(reply, kind) : NULL;
		int status = -1;

		if (needs_header && !json_object_get(reply, "error"))
			print_header(kind, row);
		needs_header = false;
		if (json_object_get(reply, "ok"))
			status = print_last_line(invocation, reply);
		else if (invocation->as_json)
			print_json(row);
		else if (row)
			print_row(kind, row);
		json_decref(reply);
		if (status >= 0)
			return status;
	}
	return EXIT_FAILED;
}

/* A request has a limited size, so many operands go in several. */
static int ask_in_parts(const struct invocation *invocation, FILE *connection)
{
	const char *name = invocation->command->repeats;
	json_t *all = json_incref(json_object_get(invocation->request, name));
	int status = EXIT_DONE;

	for (size_t first = 0; first < json_array_size(all) && !feof(connection);
	     first += OPERANDS_A_REQUEST) {
		json_t *part = json_array();

		for (size_t i = first; i < first + OPERANDS_A_REQUEST; i++)
			json_array_append(part, json_array_get(all, i));
		json_object_set_new(invocation->request, name, part);
		connection_send(connection, invocation->request, -1);
		if (print_reply(invocation, connection) == EXIT_DONE)
			continue;
		status = EXIT_FAILED;
		if (json_array_size(all) > OPERANDS_A_REQUEST)
			report("that error is about %s %zu to %zu, and the others are sent "
			       "apart; give those again once it is mended",
			       strcmp(name, "id") == 0 ? "ids" : "addresses", first + 1,
			       first + json_array_size(part));
	}
	json_decref(all);
	return status;
}

/* NULL if the reply is to be printed once. */
static view *live_view(const struct invocation *invocation)
{
	const char *terminal = getenv("TERM");
	const bool draws = !invocation->as_json && isatty(STDOUT_FILENO) &&
	                   !(terminal && strcmp(terminal, "dumb") == 0);

	if (draws && asks_for_talkers(invocation))
		return draw_talkers;
	if (!invocation->watches)
		return draws && is_command(invocation, "top") ? draw_top : NULL;
	if (draws)
		return draw_stats;
	return invocation->as_json ? print_stats_object : print_stats_line;
}

static int converse(const struct invocation *invocation)
{
	const char *path = json_string_value(json_object_get(invocation->request, "path"));
	int file = path ? open_for_sending(path) : -1;
	const bool exports = is_command(invocation, "export-state");
	view *show = live_view(invocation);
	FILE *connection;
	int status = EXIT_FAILED;

	if (path && file < 0)
		return EXIT_FAILED;
	connection = connection_open(invocation->socket, invocation->file_prefix);
	if (!connection)
		return EXIT_FAILED;
	if (show == draw_top && !json_object_get(invocation->request, "sort"))
		json_object_set_new(invocation->request, "sort", json_string("rate"));
	if (show) {
		watch(connection, invocation->request, show);
	} else if (is_command(invocation, "trace")) {
		status = trace(invocation, connection);
	} else if (is_command(invocation, "report")) {
		status = save_report(invocation, connection);
	} else if (exports || is_command(invocation, "import-state")) {
		if (state_pipe(connection, invocation->request, exports))
			status = print_reply(invocation, connection);
	} else if (invocation->command->repeats) {
		status = ask_in_parts(invocation, connection);
	} else {
		connection_send(connection, invocation->request, file);
		status = print_reply(invocation, connection);
	}
	fclose(connection);
	return status;
}

int main(int argc, char *argv[])
{
	struct invocation invocation;
	int status = invocation_read(&invocation, argc, argv);

	if (status == INVOCATION_READY)
		status = converse(&invocation);
	json_decref(invocation.request);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		report("cannot write to stdout; free some space, or write elsewhere");
		status = EXIT_FAILED;
	}
	return status;
}
