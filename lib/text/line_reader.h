/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a text file, compressed or not, by lines. Refuses one that is not text or does not end. */
#ifndef TEXT_LINE_READER_H
#define TEXT_LINE_READER_H

#include "text/problems.h"

#define LINE_BYTES_MAX 65536U
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line_reader {
	struct place at; /* the current line, or the first of several that the caller has joined */
	FILE *file;
	struct input *input;
	uint32_t number;
	uint64_t bytes; /* read so far */
	uint64_t bytes_at_entry;
	bool repeats; /* the caller sets this to get the current line once more */
	bool past_opening; /* some line was not blank */
	const char *ending; /* as the file has it */
	size_t length;
	char text[LINE_BYTES_MAX + 1]; /* valid UTF-8, with no line ending */
};

/* Reports why if it cannot, or if the file is empty. It takes over any `stream`, named `path`. */
bool line_reader_open(struct line_reader *reader, const char *path, FILE *stream,
                      struct problems *problems);
void line_reader_close(struct line_reader *reader);

/* Accepts LF, CRLF and CR, and drops a byte-order mark. */
bool line_reader_next(struct line_reader *reader);
/* For those who take bytes from `input` themselves. Gives up on a failure, and past a limit. */
bool line_reader_may_go_on(struct line_reader *reader);

/* The current line was of use. A file may go on only so far without such a line. */
static inline void line_reader_found_entry(struct line_reader *reader)
{
	reader->bytes_at_entry = reader->bytes;
}

static inline bool line_is_unended(const struct line_reader *reader)
{
	return reader->ending && *reader->ending == '\0';
}

#endif
