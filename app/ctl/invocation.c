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

static json_t *text_of(const char *name, const char *text)
{
	json_t *string = json_string(text);

	if (!string)
		fail("%s '%s' is not UTF-8; convert it with iconv", name, text);
	return string;
}

/* The protocol has underscores where the options have hyphens. A flag has no `text`. */
static void set_option(json_t *request, const char *option, const char *text)
{
	char name[32];

	snprintf(name, sizeof(name), "%s", option);
	for (char *at = name; (at = strchr(at, '-'));)
		*at = '_';
	json_object_set_new(request, name, text ? text_of(name, text) : json_true());
}

static void add_cell(json_t *match, char *value)
{
	const char *column = strsep(&value, "=");

	if (!value)
		fail_usage("'%s' is not COLUMN=VALUE; write it as in dst=192.0.2.10", column);
	if (json_object_get(match, column))
		fail_usage("'%s' is given twice; give it once, with a set as in dport='80 443'",
		           column);
	if (json_object_set_new(match, column, text_of(column, value)) != 0)
		fail_usage("'%s' is not UTF-8; convert it with iconv", column);
}

/* Returns false if there are too many. One that an option has given too is one too many. */
static bool set_operands(const struct invocation *invocation, char *words[])
{
	const struct command *command = invocation->command;
	const bool takes_cells = is_command(invocation, "mitigate");
	const char *rest = command->members ? command->members : "";
	json_t *request = invocation->request;
	json_t *all = takes_cells ? json_object() : command->repeats ? json_array() : NULL;
	char name[32];

	json_object_set_new(request, takes_cells ? "match" : command->repeats, all);
	for (int length = 0; *words; words++, rest += length) {
		if (takes_cells)
			add_cell(all, *words);
		else if (all)
			json_array_append_new(all, text_of(command->repeats, *words));
		else if (sscanf(rest, "%31s %n", name, &length) == 1 &&
		         !json_object_get(request, name))
			set_option(request, name, *words);
		else
			return false;
	}
	return true;
}

static void read_command(struct invocation *invocation, int count, char *words[])
{
	const struct command *command = commands;

	while (strcmp(words[0], command->name) != 0) {
		if (++command == commands + ARRAY_SIZE(commands))
			fail_usage("'%s' is not a command; see cuckooflow-ctl --help", words[0]);
	}
	invocation->command = command;
	if (is_command(invocation, "events")) {
		invocation->as_json = true;
		setvbuf(stdout, NULL, _IOLBF, 0);
	}
	if (is_command(invocation, "export-state")) /* whose stream has stdout to itself */
		invocation->as_json = false;
	if (invocation->write && !is_command(invocation, "trace"))
		fail_usage("%s takes no --write; remove it", command->name);
	if (!set_operands(invocation, words + 1) || count <= command->required ||
	    (invocation->watches && !is_command(invocation, "stats")))
		fail_usage("usage: cuckooflow-ctl %s %s", command->name, command->operands);
	set_option(invocation->request, "command", command->name);
}

void invocation_read(struct invocation *invocation, int argc, char *argv[])
{
	/* Those with no letter are members of the request. */
	static const struct option options[] = {
		{"file-prefix", required_argument, NULL, 'f'},
		{"socket", required_argument, NULL, 's'},
		{"write", required_argument, NULL, 'o'},
		{"json", no_argument, NULL, 'j'},
		{"watch", no_argument, NULL, 'w'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},
		{"action", required_argument},
		{"label", required_argument},
		{"net", required_argument},
		{"proto", required_argument},
		{"port", required_argument},
		{"in-port", required_argument},
		{"tcp-flags", required_argument},
		{"length", required_argument},
		{"fragment", required_argument},
		{"zone", required_argument},
		{"ttl", required_argument},
		{"limit", required_argument},
		{"verdict", required_argument},
		{"count", required_argument},
		{"by", required_argument},
		{"sort", required_argument},
		{"force"},
		{"follow"},
		{"challenge"},
		{"flowspec"},
		{0},
	};

	*invocation = (struct invocation){.file_prefix = "rte", .request = json_object()};
	for (int letter, at; (letter = getopt_long(argc, argv, "f:h", options, &at)) != -1;) {
		if (letter == 0) {
			set_option(invocation->request, options[at].name, optarg);
		} else if (letter == 'f') {
			invocation->file_prefix = optarg;
		} else if (letter == 's') {
			invocation->socket = optarg;
		} else if (letter == 'o') {
			invocation->write = optarg;
		} else if (letter == 'j') {
			invocation->as_json = true;
		} else if (letter == 'w') {
			invocation->watches = true;
		} else if (letter == 'h' || letter == 'v') {
			if (letter == 'h')
				print_usage(stdout);
			else
				puts("cuckooflow-ctl " CUCKOOFLOW_VERSION);
			print_flush();
			exit(EXIT_DONE);
		} else {
			fail_usage("see cuckooflow-ctl --help");
		}
	}
	if (optind == argc) {
		print_usage(stderr);
		exit(EXIT_USAGE);
	}
	read_command(invocation, argc - optind, argv + optind);
}
