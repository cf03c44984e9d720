/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a text file, compressed or not, by lines. Refuses one that is not text or does not end. */
#ifndef TEXT_LINE_READER_H
#define TEXT_LINE_READER_H

#include "text/problems.h"

#define LINE_BYTES_MAX 65536U
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line_reader {
	const char *path;
	struct problems *problems;
	FILE *file;
	struct input *input;
	char *text; /* the current line: valid UTF-8, with no line ending */
	size_t length;
	const char *ending; /* as the file has it */
	uint32_t number;
	uint64_t bytes; /* read so far */
	uint64_t bytes_at_entry;
	bool repeats; /* the caller sets this to get the current line once more */
	bool past_opening; /* some line was not blank */
	bool gave_up; /* the rest of the file was not read, and a problem says why */
};

/* Reports why, if it cannot, or if the file is empty. */
bool line_reader_open(struct line_reader *reader, const char *path, struct problems *problems);
/* The same for a stream that is open already, and that it takes over. `path` only names it. */
bool line_reader_adopt(struct line_reader *reader, FILE *file, const char *path,
                       struct problems *problems);
void line_reader_close(struct line_reader *reader);

/* Accepts LF, CRLF and CR, and drops a byte-order mark. */
bool line_reader_next(struct line_reader *reader);

/* The current line was of use. A file may go on only so far without such a line. */
static inline void line_reader_found_entry(struct line_reader *reader)
{
	reader->bytes_at_entry = reader->bytes;
}

static inline bool line_reader_has_given_up(struct line_reader *reader)
{
	reader->gave_up |= reader->problems->count > REPORTED_LINES_MAX;
	return reader->gave_up;
}

/* For those who take bytes from `input` themselves. NULL while the file is within the limits. */
const char *line_reader_size_problem(const struct line_reader *reader);
/* Tells whether reading or unpacking has failed. */
bool line_reader_report_failure(const struct line_reader *reader);

#endif
