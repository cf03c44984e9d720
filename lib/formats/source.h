/* SPDX-License-Identifier: BSD-3-Clause */
/* A policy file while it is read, by lines, CSV rows or JSON documents. */
#ifndef FORMATS_SOURCE_H
#define FORMATS_SOURCE_H

#include <csv.h>
#include <jansson.h>

#include "text/line_reader.h"

#define ROW_FIELDS_MAX 1024U
#define SEPARATORS ",;\t"

struct source {
	struct place *at; /* where the latest line, row or document starts */
	struct line_reader lines;

	/* The latest row. */
	char *fields[ROW_FIELDS_MAX];
	unsigned count;
	bool is_comment; /* so that it is only a line, and has no fields */

	bool never_quoted; /* the caller sets this for a format that has no quoting */
	char scratch[LINE_BYTES_MAX + 1]; /* the caller's */

	struct csv_parser parser;
	bool in_row; /* a quoted value goes on in the next line */
	const char *problem;
	size_t fed;
	size_t used;
	char text[LINE_BYTES_MAX + ROW_FIELDS_MAX];
};

/* As line_reader_open(). NULL on failure. */
struct source *source_open(const char *path, FILE *stream, struct problems *problems);
void source_close(struct source *source);

/* Makes one line the row, and tells whether it is a whole one. The separator holds from here on. */
bool source_split(struct source *source, const char *line, char separator);
/* Reads to the next row or comment. It reports and skips bad rows. */
bool source_next_row(struct source *source);
bool source_row_is_empty_from(const struct source *source, unsigned first);
/* Whether the text is a comment, and not a cell that a spreadsheet has filled with an error. */
bool starts_comment(const char *text);

/* Looks ahead in a file of which no line has been read: '{', '[', or 0 if it is not JSON. */
int source_json_opening(struct source *source);
/*
 * The next object or array, with every number as a real. Comments may come before it. NULL at the
 * end, or having given up. `flags` are Jansson's.
 */
json_t *source_next_json(struct source *source, size_t flags);
/* A string, or a number written into slot `slot` of the scratch. Otherwise empty. */
const char *source_json_text(struct source *source, const json_t *value, unsigned slot);

#endif
