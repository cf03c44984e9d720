/* SPDX-License-Identifier: BSD-3-Clause */
/* Every option, with its help and the kind of its value, for the command line and --config. */
#ifndef APP_OPTION_TABLE_H
#define APP_OPTION_TABLE_H

#include "options.h"

#define OPTION_ROWS_MAX 96U

enum value_kind {
	FLAG,
	TEXT,
	ONE_FILE,
	COUNT,
	DURATION,
	CHOICE,
	ACTION,
	FLOWLESS_ACTION,
	COLLECTOR,
	LISTENER,
	MASK,
	RATES,
	/* The rest may repeat. */
	FILES,
	NAMED_FILES,
	PREFIXES,
	TUNNELS,
};

struct option {
	const char *name; /* NULL makes the row a heading */
	const char *argument; /* NULL for a flag; a choice's words are in the order of its enum */
	const char *help; /* NULL hides it */
	unsigned modes;
	enum value_kind kind;
	size_t field;
	uint64_t min;
	uint64_t max;
	const char *preset; /* the value that it has unless it is given */
	bool is_output; /* from a config file, only a run on ports takes it */
};

struct config_line {
	struct config_line *next;
	char text[];
};

extern const struct option option_table[];

/* `name` may go on with "=value". NULL if there is no such option. */
const struct option *option_named(const char *name);
/* Gives the options their presets. A number that has none is OPTION_UNSET. */
void options_preset(struct options *options);
/* Returns NULL, or what is wrong, in words that follow the value. */
const char *option_store(const struct option *option, const char *text, struct options *options);

/* `given` has the rows that the command line set. Reports what is wrong. */
bool config_file_read(struct options *options, const bool given[]);
/* Splits a line in place. A bare name has the value NULL. Returns false if its quotes are bad. */
bool config_split(char *line, const char **name, const char **value);

#endif
