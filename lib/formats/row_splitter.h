/* SPDX-License-Identifier: BSD-3-Clause */
/* Splits lines into fields with libcsv, one row at a time. */
#ifndef FORMATS_ROW_SPLITTER_H
#define FORMATS_ROW_SPLITTER_H

#include <csv.h>

#include "formats/line_reader.h"

#define ROW_FIELDS_MAX 1024U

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

#endif
