/* SPDX-License-Identifier: BSD-3-Clause */
/* Every option, with its help and the reader of its value. */
#ifndef APP_OPTION_TABLE_H
#define APP_OPTION_TABLE_H

#include "options.h"

#define OPTION_ROWS_MAX 96U

struct option;

/* Stores `text` in `field`. Returns NULL, or what is wrong, in words that follow the value. */
typedef const char *option_reader(const struct option *option, const char *text, void *field);

struct option {
	const char *name; /* NULL makes the row a heading */
	const char *argument; /* NULL for a flag; a choice's words are in the order of its enum */
	const char *help; /* NULL hides it */
	unsigned modes;
	option_reader *read;
	size_t field;
	uint64_t min;
	uint64_t max;
	bool is_output; /* from a config file, only a run on ports takes it */
};

/* `name` may go on with "=value". NULL if there is no such option. */
const struct option *option_named(const char *name);
/* A number below OPTION_ROWS_MAX, which is the option's own. */
size_t option_row(const struct option *option);
bool option_may_repeat(const struct option *option);
/* Lists the options of the given modes. */
void options_describe(FILE *out, unsigned modes);

#endif
