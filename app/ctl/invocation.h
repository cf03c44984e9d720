/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line, turned into a request for the control socket. */
#ifndef CTL_INVOCATION_H
#define CTL_INVOCATION_H

#include <jansson.h>
#include <stdbool.h>

#define INVOCATION_READY (-1)

struct command {
	const char *name;
	const char *operands;
	const char *help;
	const char *members[7]; /* what each operand is called in the request */
	int required;
	const char *shown; /* the member of the reply that people want to see */
	const char *row; /* the member of each line before that, if the reply is a list */
	bool repeats; /* its one operand may, and goes as an array */
};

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

#endif
