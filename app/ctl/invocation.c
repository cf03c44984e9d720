/* SPDX-License-Identifier: BSD-3-Clause */
#include <getopt.h>

#include "ctl.h"

#define HELP_COLUMN 20
#define KEY_OPERANDS "PROTO SRC SPORT DST DPORT"
#define KEY_MEMBERS "proto src sport dst dport "

static const struct command commands[] = {
	{"add", KEY_OPERANDS " [ACTION] [--label TEXT] [--ttl TIME]",
         "add a flow, or change what is given and keep its counters", KEY_MEMBERS "action ", 5},
	{"del", KEY_OPERANDS, "delete a flow", KEY_MEMBERS, 5},
	{"get", KEY_OPERANDS, "show a flow", KEY_MEMBERS, 5, "flow"},
	{"explain", KEY_OPERANDS " [PACKET]",
         "name the flow, ban, rule or blocklist that decides such a packet", KEY_MEMBERS, 5,
         "explanation"},
	{"load", "FILE [--action ACTION] [--ttl TIME]",
         "add or update the flows of a file (- is stdin)", "path ", 1, "changes"},
	{"unload", "FILE", "delete them", "path ", 1, "changes"},
	{"replace", "FILE [--action ACTION] [--ttl TIME]",
         "make them the configured flows, in one step", "path ", 1, "changes"},
	{"reload", "[--force]", "read the flows, rules and lists again, in one step",
         .shown = "changes"},
	{"top", "[N] [--by src|dst|sport|dport|src/N|dst/N [--sort packets|bytes]]",
         "the N (10) fastest flows or talkers, live; in a pipe CSV, and flows by bytes", "count ",
         .row = "flow"},
	{"list", "[FILTER]", "print the flows, as a flows file with counters", .row = "flow"},
	{"flush", "FILTER", "delete the learned flows that match", .shown = "changes"},
	{"ban", "ADDRESS... [--label TEXT] [--ttl TIME] [--force]",
         "drop all traffic of these addresses or prefixes, or renew that label's ban",
         .required = 1, .repeats = "address"},
	{"unban", "ADDRESS... [--label TEXT]", "lift their bans, or only those with that label",
         .required = 1, .repeats = "address"},
	{"bans", "", "print each ban, with its label and the seconds left", .row = "ban"},
	{"mitigate", "CELL... [--limit RATE] [--challenge] [--ttl TIME] [--label L]",
         "drop, limit or challenge what matches and is no conversation, for 10m; print its id",
         .required = 1},
	{"unmitigate", "ID...", "end those mitigations", .required = 1, .repeats = "id"},
	{"mitigations", "", "print each mitigation, with its drops and the seconds left",
         .row = "mitigation"},
	{"incidents", "[--flowspec]",
         "print the floods that were found, or ExaBGP routes against the open ones",
         .row = "incident"},
	{"rules", "", "print packets and bytes by the rule, list or ban that decided them",
         .row = "rule"},
	{"trace", "[FILTER] [--verdict pass|forward|drop] [--count N] [--write FILE]",
         "print each packet with what decided it, or write pcapng (- is stdout)"},
	{"events", "[--follow]", "print the last 10,000 commands, drops and other events as JSON",
         .row = "event"},
	{"ports", "", "print the statistics of each port and each worker", .shown = "stats"},
	{"report", "FILE", "write the run so far as a page, or as JSON if FILE ends in .json",
         "file ", 1},
	{"save", "", "write the --state file"},
	{"export-state", "[--follow]",
         "write the state to stdout, and then each change, for a standby"},
	{"import-state", "", "merge such a stream from stdin", .shown = "imported"},
	{"stats", "[--watch]", "print the statistics, or keep showing them with their rates",
         .shown = "stats"},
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
	      "An ACTION is pass, drop, forward:N, balance:N+M, cutoff:N, limit:RATE or "
	      "limit-src:RATE.\n"
	      "A FILTER is any of --net PREFIX, --proto PROTO, --port N and --label TEXT.\n"
	      "A PACKET is any of --in-port N, --tcp-flags LETTERS, --length N and --fragment "
	      "yes.\n"
	      "A CELL is COLUMN=VALUE, as a rules file has them, and a RATE is as in 1Kpps or "
	      "5Mbps.\n"
	      "A TIME is seconds, or as in 10m, 2h and 1d.\n\n"
	      "Options:\n"
	      "  -f, --file-prefix PREFIX   the EAL's --file-prefix of that instance (rte)\n"
	      "  --socket PATH              its --socket\n"
	      "  --zone N                   the zone of the flow that a command names (0)\n"
	      "  --json                     print JSON, one object a line\n"
	      "  --help                     print this text\n"
	      "  --version                  print the version\n\n"
	      "Examples:\n"
	      "  $ cuckooflow-ctl add tcp 192.0.2.1 40000 198.51.100.7 443 drop --label backups\n"
	      "  $ cuckooflow-ctl get icmp 192.0.2.1 0 198.51.100.7 0\n"
	      "  $ cuckooflow-ctl ban 203.0.113.0/24 --ttl 10m --label scanner\n"
	      "  $ cuckooflow-ctl mitigate proto=udp sport=123 dst=192.0.2.10 --ttl 1h\n"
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

/* The protocol has underscores where the options have hyphens. */
static bool set_option(json_t *request, const char *option, const char *text)
{
	char name[32];

	snprintf(name, sizeof(name), "%s", option);
	for (char *at = name; (at = strchr(at, '-'));)
		*at = '_';
	return set_member(request, name, text);
}

/* These two return how many of the words they took, or -1. */
static int set_match(json_t *request, int count, char *words[])
{
	json_t *match = json_object();

	json_object_set_new(request, "match", match);
	for (int i = 0; i < count; i++) {
		char *value = words[i];
		const char *column = strsep(&value, "=");

		if (!value || json_object_get(match, column)) {
			report(value ? "'%s' is given twice; give it once, with a set as in "
			               "dport='80 443'"
			             : "'%s' is not COLUMN=VALUE; write it as in dst=192.0.2.10",
			       column);
			return -1;
		}
		if (!set_member(match, column, value))
			return -1;
	}
	return count;
}

static int set_operands(json_t *request, const struct command *command, int count, char *words[])
{
	const char *rest = command->members ? command->members : "";
	json_t *array = json_array();
	char name[32];
	int taken = 0;

	snprintf(name, sizeof(name), "%s", command->repeats ? command->repeats : "");
	for (int length = 0; taken < count; taken++, rest += length) {
		/* An operand that an option has given too is one too many. */
		if (!command->repeats &&
		    (sscanf(rest, "%31s %n", name, &length) < 1 || json_object_get(request, name)))
			break;
		if (!set_member(request, name, words[taken])) {
			taken = -1;
			break;
		}
		json_array_append(array, json_object_get(request, name));
	}
	if (command->repeats)
		json_object_set(request, name, array);
	json_decref(array);
	return taken;
}

static bool read_operands(struct invocation *invocation, int count, char *words[])
{
	const struct command *command = commands;
	int taken;

	while (command < commands + ARRAY_SIZE(commands) && strcmp(words[0], command->name) != 0)
		command++;
	if (command == commands + ARRAY_SIZE(commands)) {
		report("'%s' is not a command; see cuckooflow-ctl --help", words[0]);
		return false;
	}
	invocation->command = command;
	if (strcmp(command->name, "events") == 0) {
		invocation->as_json = true;
		setvbuf(stdout, NULL, _IOLBF, 0);
	}
	if (is_command(invocation, "export-state")) /* whose stream has stdout to itself */
		invocation->as_json = false;
	if (invocation->write && strcmp(command->name, "trace") != 0) {
		report("%s takes no --write; remove it", command->name);
		return false;
	}
	taken = is_command(invocation, "mitigate")
	                ? set_match(invocation->request, count - 1, words + 1)
	                : set_operands(invocation->request, command, count - 1, words + 1);
	if (taken < 0)
		return false;
	if (taken < command->required || taken + 1 < count ||
	    (invocation->watches && strcmp(command->name, "stats") != 0)) {
		report("usage: cuckooflow-ctl %s %s", command->name, command->operands);
		return false;
	}
	return set_member(invocation->request, "command", command->name);
}

int invocation_read(struct invocation *invocation, int argc, char *argv[])
{
	static const struct option options[] = {
		{"file-prefix", required_argument, NULL, 'f'},
		{"socket", required_argument, NULL, 's'},
		{"json", no_argument, NULL, 'j'},
		{"watch", no_argument, NULL, 'w'},
		{"action", required_argument, NULL, 'm'},
		{"label", required_argument, NULL, 'm'},
		{"net", required_argument, NULL, 'm'},
		{"proto", required_argument, NULL, 'm'},
		{"port", required_argument, NULL, 'm'},
		{"in-port", required_argument, NULL, 'm'},
		{"tcp-flags", required_argument, NULL, 'm'},
		{"length", required_argument, NULL, 'm'},
		{"fragment", required_argument, NULL, 'm'},
		{"zone", required_argument, NULL, 'm'},
		{"ttl", required_argument, NULL, 'm'},
		{"force", no_argument, NULL, 'F'},
		{"follow", no_argument, NULL, 'F'},
		{"limit", required_argument, NULL, 'm'},
		{"challenge", no_argument, NULL, 'F'},
		{"flowspec", no_argument, NULL, 'F'},
		{"verdict", required_argument, NULL, 'm'},
		{"count", required_argument, NULL, 'm'},
		{"write", required_argument, NULL, 'o'},
		{"by", required_argument, NULL, 'm'},
		{"sort", required_argument, NULL, 'm'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},
		{0},
	};
	int option;
	int index;

	*invocation = (struct invocation){.file_prefix = "rte", .request = json_object()};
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
		case 'o':
			invocation->write = optarg;
			break;
		case 'm':
			if (!set_option(invocation->request, options[index].name, optarg))
				return EXIT_FAILED;
			break;
		case 'F':
			json_object_set_new(invocation->request, options[index].name, json_true());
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
	               ? INVOCATION_READY
	               : EXIT_USAGE;
}
