/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-ctl: turns a command line into one request, and prints the reply. */
#include <getopt.h>
#include <string.h>

#include "connection.h"
#include "print.h"
#include "screen.h"
#include "text/text.h"
#include "watch.h"

#define HELP_COLUMN 20
#define KEY_OPERANDS "PROTO SRC SPORT DST DPORT"
#define KEY_MEMBERS "proto", "src", "sport", "dst", "dport"

static const struct command {
	const char *name;
	const char *operands;
	const char *help;
	const char *members[7]; /* what each operand is called in the request */
	int required;
	const char *shown; /* the member of the reply that people want to see */
	bool lists_flows;
} commands[] = {
	{"add",
         KEY_OPERANDS " [ACTION] [--label TEXT] [--ttl SECONDS]",
         "add a flow, or change what is given and keep its counters",
         {KEY_MEMBERS, "action"},
         5},
	{"del", KEY_OPERANDS, "delete a flow", {KEY_MEMBERS}, 5},
	{"get", KEY_OPERANDS, "show a flow", {KEY_MEMBERS}, 5, "flow"},
	{"explain",
         KEY_OPERANDS,
         "name the flow, rule or blocklist that decides such a packet",
         {KEY_MEMBERS},
         5,
         "explanation"},
	{"load", "FILE", "add or update the flows of a file (- is stdin)", {"path"}, 1, "changes"},
	{"unload", "FILE", "delete them", {"path"}, 1, "changes"},
	{"replace", "FILE", "make them the configured flows, in one step", {"path"}, 1, "changes"},
	{"reload",
         "",
         "read --flows, --rules and --blocklist again, in one step",
         {NULL},
         0,
         "changes"},
	{"top",
         "[N]",
         "the N flows (10) with the most bytes: live on a terminal, else as list does",
         {"count"},
         0,
         NULL,
         true},
	{"list", "", "print every flow, as a flows file with counters", {NULL}, 0, NULL, true},
	{"save", "", "write the --state file", {NULL}, 0},
	{"stats",
         "[--watch]",
         "print the statistics, or keep showing them with their rates",
         {NULL},
         0,
         "stats"},
};

struct invocation {
	const char *socket;
	const char *file_prefix;
	bool as_json;
	bool watches;
	const struct command *command;
	json_t *request;
};

/* The man page and the bash completion are made from this text, and depend on its layout. */
static void print_usage(FILE *out)
{
	fputs("Usage: cuckooflow-ctl [-f FILE_PREFIX | --socket PATH] [--json] COMMAND ...\n\n"
	      "Talks to a running cuckooflow.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = &commands[i];
		int width = fprintf(out, "  %s%s%s", command->name, *command->operands ? " " : "",
		                    command->operands);

		if (width + 2 > HELP_COLUMN) {
			fputc('\n', out);
			width = 0;
		}
		fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", command->help);
	}
	fputs("\nA PROTO is tcp, udp, sctp, icmp, another common name or a number.\n"
	      "An ACTION is pass, drop, forward:N, balance:N+M or cutoff:N[/ACTION].\n\n"
	      "Options:\n"
	      "  -f, --file-prefix PREFIX   the EAL's --file-prefix of that instance (rte)\n"
	      "  --socket PATH              its --socket\n"
	      "  --json                     print JSON, one object a line\n"
	      "  --help                     print this text\n"
	      "  --version                  print the version\n\n"
	      "Examples:\n"
	      "  $ cuckooflow-ctl add tcp 192.0.2.1 40000 198.51.100.7 443 drop --label backups\n"
	      "  $ cuckooflow-ctl get icmp 192.0.2.1 0 198.51.100.7 0\n"
	      "  $ cuckooflow-ctl -f edge --json stats\n",
	      out);
}

static bool set_member(json_t *request, const char *name, const char *text)
{
	if (json_object_set_new(request, name, json_string(text)) == 0)
		return true;
	report("%s '%s' is not UTF-8; convert it with iconv", name, text);
	return false;
}

static bool read_operands(struct invocation *invocation, int count, char *words[])
{
	const struct command *command = commands;
	int taken = 0;

	while (command < commands + ARRAY_SIZE(commands) && strcmp(words[0], command->name) != 0)
		command++;
	if (command == commands + ARRAY_SIZE(commands)) {
		report("'%s' is not a command; see cuckooflow-ctl --help", words[0]);
		return false;
	}
	invocation->command = command;
	for (; taken + 1 < count && command->members[taken]; taken++) {
		if (!set_member(invocation->request, command->members[taken], words[taken + 1]))
			return false;
	}
	if (taken < command->required || taken + 1 < count ||
	    (invocation->watches && strcmp(command->name, "stats") != 0)) {
		report("usage: cuckooflow-ctl %s %s", command->name, command->operands);
		return false;
	}
	return set_member(invocation->request, "command", command->name);
}

/* Returns the exit status, or -1 to go on. */
static int read_arguments(struct invocation *invocation, int argc, char *argv[])
{
	static const struct option options[] = {
		{"file-prefix", required_argument, NULL, 'f'},
		{"socket", required_argument, NULL, 's'},
		{"json", no_argument, NULL, 'j'},
		{"watch", no_argument, NULL, 'w'},
		{"label", required_argument, NULL, 'm'},
		{"ttl", required_argument, NULL, 'm'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},
		{0},
	};
	int option;
	int index;

	while ((option = getopt_long(argc, argv, "f:h", options, &index)) != -1) {
		switch (option) {
		case 'f':
			invocation->file_prefix = optarg;
			break;
		case 's':
			invocation->socket = optarg;
			break;
		case 'j':
			invocation->as_json = true;
			break;
		case 'w':
			invocation->watches = true;
			break;
		case 'm':
			if (!set_member(invocation->request, options[index].name, optarg))
				return EXIT_FAILED;
			break;
		case 'h':
			print_usage(stdout);
			return EXIT_DONE;
		case 'v':
			puts("cuckooflow-ctl " CUCKOOFLOW_VERSION);
			return EXIT_DONE;
		default:
			report("see cuckooflow-ctl --help");
			return EXIT_USAGE;
		}
	}
	if (optind == argc)
		print_usage(stderr);
	return optind < argc && read_operands(invocation, argc - optind, argv + optind)
	               ? -1
	               : EXIT_USAGE;
}

static void print_json(const json_t *object)
{
	json_dumpf(object, stdout, 0);
	putchar('\n');
}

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
	struct invocation invocation = {.file_prefix = "rte", .request = json_object()};
	int status = read_arguments(&invocation, argc, argv);

	if (status < 0)
		status = converse(&invocation);
	json_decref(invocation.request);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		report("cannot write to stdout; free some space, or write elsewhere");
		status = EXIT_FAILED;
	}
	return status;
}
