/* SPDX-License-Identifier: BSD-3-Clause */
/* A policy file while it is read, by lines, CSV rows or JSON documents, and messages about it. */
#ifndef FORMATS_SOURCE_H
#define FORMATS_SOURCE_H

#include <csv.h>
#include <jansson.h>

#include "text/line_reader.h"

#define ROW_FIELDS_MAX 1024U
#define SEPARATORS ",;\t"
#define LIST_TEXT_SIZE 1024U

/* What a message is about. Line 0 is the file as a whole. */
struct place {
	struct problems *problems;
	const char *path;
	uint32_t line;
	const char *warnings[16]; /* the formats that warn_once() has had */
};

/* Reports a problem, and returns false. */
bool refuse_at(const struct place *at, const char *format, ...) PRINTF_LIKE(2, 3);
/* Once for each format in a file. */
void warn_once(struct place *at, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds to a list with commas, for a message. One that is full ends in "and more". */
void list_text_add(char list[LIST_TEXT_SIZE], const char *item);

struct source {
	struct place at; /* where the latest line, row or document starts */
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

/* NULL, having reported why, on failure. Any `stream` is taken over, and `path` only names it. */
struct source *source_open(const char *path, FILE *stream, struct problems *problems);
void source_close(struct source *source);

/* Stops the reading, and reports a problem unless it had stopped. */
#define source_give_up(source, ...) \
	((source)->lines.gave_up = \
	         (source)->lines.gave_up || !refuse_at(&(source)->at, __VA_ARGS__))

bool source_next_line(struct source *source);

static inline bool source_line_is_unended(const struct source *source)
{
	return source->lines.ending && *source->lines.ending == '\0';
}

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

#endif
