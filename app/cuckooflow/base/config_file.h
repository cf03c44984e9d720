/* SPDX-License-Identifier: BSD-3-Clause */
/* The syntax of a --config file. What its names mean is up to options.c. */
#ifndef APP_CONFIG_FILE_H
#define APP_CONFIG_FILE_H

#include "text/line_reader.h"

struct setting {
	struct setting *next;
	uint32_t line;
	const char *name;
	const char *value; /* NULL for a bare name */
	char text[]; /* holds both */
};

struct config_file {
	struct setting *first;
};

/* Keeps the good lines in order, and reports the others. */
void config_file_read(struct config_file *file, const char *path, struct problems *problems);
void config_file_free(struct config_file *file);

/* True, yes, on and 1, or their opposites, in any letter case. */
bool config_parse_flag(const char *text, bool *is_on);

#endif
