/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-ctl: sends one request, and prints the reply. */
#include "ctl.h"
#include "report/page/page.h"

#define OPERANDS_A_REQUEST 250U

/* Any number of rows, and then the last line. Returns the exit status. */
static int print_reply(const struct invocation *invocation)
{
	const struct command *command = invocation->command;
	const char *kind = json_object_get(invocation->request, "by")         ? "talker"
	                   : json_object_get(invocation->request, "flowspec") ? "route"
	                                                                      : command->row;
	json_t *line = connection_receive();
	json_t *shown;
	bool has_failed;

	if (kind && !invocation->as_json && !json_object_get(line, "error"))
		print_row(kind, json_object_get(line, kind), true);
	for (; !json_object_get(line, "ok"); line = connection_receive()) {
		if (invocation->as_json)
			print_json(json_object_get(line, kind));
		else if (json_object_get(line, kind))
			print_row(kind, json_object_get(line, kind), false);
	}
	report_reply(line);
	has_failed = json_object_get(line, "error");
	shown = json_object_get(line, command->shown);
	if (invocation->as_json && (has_failed || !command->row))
		print_json(shown ? shown : line);
	else if (shown)
		print_members(shown);
	else if (json_object_get(line, "id"))
		printf("%" JSON_INTEGER_FORMAT "\n", count_in(line, "id"));
	return has_failed ? EXIT_FAILED : EXIT_DONE;
}

/* A request has a limited size, so many operands go in several. */
static int ask_in_parts(const struct invocation *invocation)
{
	const char *name = invocation->command->repeats;
	json_t *all = json_incref(json_object_get(invocation->request, name));
	int status = EXIT_DONE;

	for (size_t first = 0; first < json_array_size(all); first += OPERANDS_A_REQUEST) {
		json_t *part = json_array();

		for (size_t i = first; i < first + OPERANDS_A_REQUEST; i++)
			json_array_append(part, json_array_get(all, i));
		json_object_set_new(invocation->request, name, part);
		connection_send(invocation->request, -1);
		if (print_reply(invocation) == EXIT_DONE)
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

/* The instance gives the figures, and the client makes the file. */
static int save_report(json_t *request)
{
	json_auto_t *path = json_incref(json_object_get(request, "file"));
	json_auto_t *listing = json_pack("{ss}", "command", "rules");
	/* The rules come first, so that they hold no drop that the totals lack. */
	json_auto_t *rules = json_incref(json_object_get(ask(listing), "rows"));
	json_t *content;

	json_object_del(request, "file");
	content = json_object_get(ask(request), "report");
	json_object_set(content, "rules", rules);
	json_object_set_new(json_object_get(content, "run"), "ongoing", json_true());
	print_to(json_string_value(path));
	return report_write(stdout, json_string_value(path), content) ? EXIT_DONE : EXIT_FAILED;
}

static int converse(const struct invocation *invocation)
{
	const char *path = json_string_value(json_object_get(invocation->request, "path"));
	const int file = path ? open_for_sending(path) : -1;
	const int socket = connection_open(invocation);

	watch_if_wanted(invocation);
	if (is_command(invocation, "trace"))
		return trace(invocation, socket);
	if (is_command(invocation, "report"))
		return save_report(invocation->request);
	if (invocation->command->repeats)
		return ask_in_parts(invocation);
	if (is_command(invocation, "export-state"))
		export_state(invocation->request);
	else if (is_command(invocation, "import-state"))
		import_state(invocation->request);
	else
		connection_send(invocation->request, file);
	return print_reply(invocation);
}

int main(int argc, char *argv[])
{
	static struct invocation invocation;
	int status;

	invocation_read(&invocation, argc, argv);
	status = converse(&invocation);
	print_flush();
	return status;
}
