/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports what is wrong with a user's file, by line number. */
#ifndef TEXT_PROBLEMS_H
#define TEXT_PROBLEMS_H

#include "text/text.h"

#define REPORTED_LINES_MAX 20U

/* Where complaints go, and how many there were. One set serves all files read together. */
struct problems {
	FILE *out; /* NULL for report(), which only programs may use */
	unsigned count;
};

/* Reports "PATH:LINE: ...", or "PATH: ..." for line 0. It counts, but is silent past the limit. */
void problem_at(struct problems *problems, const char *path, uint32_t line, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* Reports "PATH:LINE: warning: ..." likewise, unless `*warned` is set, and sets it. */
void warn_once_at(const struct problems *problems, bool *warned, const char *path, uint32_t line,
                  const char *format, ...) PRINTF_LIKE(5, 6);

#define warn_at(problems, ...) warn_once_at(problems, &(bool){false}, __VA_ARGS__)

/* Returns false. */
bool problem_no_memory(struct problems *problems, const char *path);

#endif
