/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of cuckooflow-ctl. A call that fails says why, and ends the program. */
#ifndef CTL_H
#define CTL_H

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "stats/members.h"
#include "text/text.h"

#define fail(...) (report(__VA_ARGS__), exit(EXIT_FAILED))
#define fail_usage(...) (report(__VA_ARGS__), exit(EXIT_USAGE))

/* The command line, turned into a request for the control socket. */
struct invocation {
	const char *socket;
	const char *file_prefix;
	const char *write; /* where a trace goes, as pcapng */
	bool as_json;
	bool watches;
	const struct command *command;
	json_t *request;
};

struct command {
	const char *name;
	const char *operands;
	const char *help;
	const char *members; /* what the request calls each operand, each followed by a space */
	int required;
	const char *shown; /* the member of the reply that people want to see */
	const char *row; /* the member of each line before that, if the reply is a list */
	const char *repeats; /* the array that takes any number of operands, in place of those */
};

void invocation_read(struct invocation *invocation, int argc, char *argv[]);

static inline bool is_command(const struct invocation *invocation, const char *name)
{
	return strcmp(invocation->command->name, name) == 0;
}

/* The one connection. Returns its socket. */
int connection_open(const struct invocation *invocation);
/* Hands over `file` too, unless it is -1. */
void connection_send(const json_t *request, int file);
/* The next line of a reply, which lasts until the one after it. The last line has "ok". */
json_t *connection_receive(void);
/* Returns the last line of a reply that has no error, with those before it in its "rows". */
json_t *ask(const json_t *request);

/* Returns a regular file with the content of `path` (- is stdin). */
int open_for_sending(const char *path);
/* These carry a state to stdout and from stdin, until its stream ends. The reply comes after. */
void export_state(const json_t *request);
void import_state(const json_t *request);

/* Has stdout go to that file, unless it is "-". */
void print_to(const char *path);
void print_flush(void);
/* On one line. */
void print_json(const json_t *object);
/* A kind of row, such as "flow", as CSV if it is flat. A header goes by the first row, or NULL. */
void print_row(const char *kind, const json_t *row, bool is_header);

/* Shows the statistics, flows or talkers every second, if that is what is wanted, or returns. */
void watch_if_wanted(const struct invocation *invocation);

/* Shows or saves packets until there are enough, or it is interrupted. Returns the exit status. */
int trace(const struct invocation *invocation, int socket);

#endif
