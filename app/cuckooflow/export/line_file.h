/* SPDX-License-Identifier: BSD-3-Clause */
/* A file, pipe or device that gets whole lines only, and is followed when it is rotated. */
#ifndef APP_LINE_FILE_H
#define APP_LINE_FILE_H

#include "base/output_file.h"
#include "destination.h"

struct line_file {
	struct destination destination;
	const char *contents; /* what the lines are, for messages */
	const char *header; /* what an empty file gets first */
	const char *preamble; /* owed before the next line: the header, or a cut line's end */
	struct output_file output; /* written through `fd` alone, to know what got out */
	int fd;
	bool is_regular;
	bool may_be_rotated;
};

/* For one that has its `contents` and `header`. Reports why, if it fails. */
bool line_file_open(struct line_file *file, const char *path);
/* `starts` has the place of each line in `text`, and then the end. Returns 0 or an errno. */
int line_file_write(struct line_file *file, const char *text, const size_t starts[], size_t count);

#endif
