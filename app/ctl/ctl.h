/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of cuckooflow-ctl. Each call reports why, if it fails. */
#ifndef CTL_H
#define CTL_H

#include <string.h>
#include <unistd.h>

#include "stats/members.h"
#include "text/text.h"

#define INVOCATION_READY (-1)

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

/* Returns INVOCATION_READY, or the exit status. Release the request either way. */
int invocation_read(struct invocation *invocation, int argc, char *argv[]);

static inline bool is_command(const struct invocation *invocation, const char *name)
{
	return strcmp(invocation->command->name, name) == 0;
}

/* To `path`, or if that is NULL, to where DPDK keeps the files of `file_prefix`. */
FILE *connection_open(const char *path, const char *file_prefix);
/* Returns a regular file with the content of `path` (- is stdin), or -1. */
int open_for_sending(const char *path);
/* Hands over `file` too, unless it is -1. */
void connection_send(FILE *connection, const json_t *request, int file);
json_t *connection_receive(FILE *connection);
/* Carries a state to stdout or from stdin, until its stream ends. The reply is then to be read. */
bool state_pipe(FILE *connection, const json_t *request, bool exports);

/* On one line. */
void print_json(const json_t *object);
/* A kind of row, such as "flow", as CSV if it is flat. The header goes by the first row, or NULL.
 */
void print_header(const char *kind, const json_t *row);
void print_row(const char *kind, const json_t *row);

struct sample {
	json_t *content; /* the statistics, or an array of rows; NULL before the first reply */
	uint64_t micros; /* on a clock that never steps */
	uint64_t calendar_micros;
};

/* A way to show what changed between two replies. */
typedef void view(const struct sample *now, const struct sample *before);

/* For a terminal. */
view draw_stats, draw_top, draw_talkers;
/* One line each, and none until there are rates. */
view print_stats_line, print_stats_object;

/* Repeats a request every second, until the instance or stdout fails. SIGINT and SIGTERM exit. */
void watch(FILE *connection, const json_t *request, view *show);

/* Writes the report of the run so far. Returns the exit status. */
int save_report(const struct invocation *invocation, FILE *connection);

/* Shows or saves packets until there are enough, or it is interrupted. Returns the exit status. */
int trace(const struct invocation *invocation, FILE *connection);
/* trace --write: pcapng that is whole after each packet, so a reader may follow it. - is stdout. */
bool trace_file_open(const char *path);
bool trace_file_write(const json_t *packet);
/* Returns whether everything got out. It need not be open. */
bool trace_file_close(void);

#endif
