/* SPDX-License-Identifier: BSD-3-Clause */
/* Splits lines into fields with libcsv, one row at a time. */
#ifndef FORMATS_ROW_SPLITTER_H
#define FORMATS_ROW_SPLITTER_H

#include <csv.h>

#include "text/line_reader.h"

#define ROW_FIELDS_MAX 1024U
#define SEPARATORS ",;\t"

enum row_state {
	ROW_COMPLETE,
	ROW_OPEN, /* a quoted value goes on in the next line */
	ROW_BAD,
};

struct row_splitter {
	/* The result, valid until the next call. */
	char *fields[ROW_FIELDS_MAX];
	unsigned count;
	const char *problem;
	bool is_comment; /* row_splitter_next() has stopped at one, and there are no fields */

	bool never_quoted; /* the caller sets this for a format that has no quoting */

	struct csv_parser parser;
	enum row_state state;
	size_t fed;
	size_t used;
	char text[LINE_BYTES_MAX + ROW_FIELDS_MAX];
};

void row_splitter_init(struct row_splitter *splitter);
void row_splitter_free(struct row_splitter *splitter);
/* Forgets any open row. */
void row_splitter_reset(struct row_splitter *splitter, char separator);
enum row_state row_splitter_feed(struct row_splitter *splitter, const char *line,
                                 const char *ending);

/* Reads to the next comment, or splits the row that starts on `*line`. It reports bad rows. */
bool row_splitter_next(struct row_splitter *splitter, struct line_reader *lines, uint32_t *line);

/* Whether the text is a comment, and not a cell that a spreadsheet has filled with an error. */
bool starts_comment(const char *text);

#endif
