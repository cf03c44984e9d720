/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-ctl: sends one request, and prints the reply. */
#include <string.h>

#include "connection.h"
#include "invocation.h"
#include "print.h"
#include "screen.h"
#include "text/text.h"
#include "watch.h"

static int print_last_line(const struct invocation *invocation, json_t *reply)
{
	const char *error = json_string_value(json_object_get(reply, "error"));
	const json_t *messages = json_object_get(reply, "messages");
	const struct command *command = invocation->command;
	json_t *shown = command->shown ? json_object_get(reply, command->shown) : NULL;

	for (size_t i = 0; i < json_array_size(messages); i++)
		report("%s", json_string_value(json_array_get(messages, i)));
	if (error)
		report("%s", error);
	if (invocation->as_json && (error || !command->lists_flows))
		print_json(shown ? shown : reply);
	else if (shown)
		print_members(shown);
	return error ? EXIT_FAILED : EXIT_DONE;
}

/* Any number of flows, and then the line that has "ok". */
static int print_reply(const struct invocation *invocation, FILE *connection)
{
	bool needs_header = invocation->command->lists_flows && !invocation->as_json;
	json_t *reply;

	while ((reply = connection_receive(connection))) {
		int status = -1;

		if (needs_header && !json_object_get(reply, "error"))
			print_flows_header(json_object_get(reply, "flow"));
		needs_header = false;
		if (json_object_get(reply, "ok"))
			status = print_last_line(invocation, reply);
		else if (invocation->as_json)
			print_json(json_object_get(reply, "flow"));
		else
			print_flows_row(json_object_get(reply, "flow"));
		json_decref(reply);
		if (status >= 0)
			return status;
	}
	return EXIT_FAILED;
}

/* NULL if the reply is to be printed once. */
static view *live_view(const struct invocation *invocation)
{
	bool draws = !invocation->as_json && stdout_is_screen();

	if (!invocation->watches)
		return draws && strcmp(invocation->command->name, "top") == 0 ? draw_top : NULL;
	if (draws)
		return draw_stats;
	return invocation->as_json ? print_stats_object : print_stats_line;
}

static int converse(const struct invocation *invocation)
{
	const char *path = json_string_value(json_object_get(invocation->request, "path"));
	int file = path ? open_for_sending(path) : -1;
	view *show = live_view(invocation);
	FILE *connection;
	int status = EXIT_FAILED;

	if (path && file < 0)
		return EXIT_FAILED;
	connection = connection_open(invocation->socket, invocation->file_prefix);
	if (!connection)
		return EXIT_FAILED;
	if (show) {
		watch(connection, invocation->request, show);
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
