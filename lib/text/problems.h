/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports what is wrong with a user's file, by line number. */
#ifndef TEXT_PROBLEMS_H
#define TEXT_PROBLEMS_H

#include "text/text.h"

#define REPORTED_LINES_MAX 20U
#define LIST_TEXT_SIZE 1024U
#define NO_MEMORY_FOR_FILE "out of memory; free some, or load a smaller file"

/* Where complaints go, and how many there were. One set serves all files read together. */
struct problems {
	FILE *out; /* NULL for report(), which only programs may use */
	unsigned count;
};

/* What a message is about. Line 0 is the file as a whole. */
struct place {
	struct problems *problems;
	const char *path;
	uint32_t line;
	bool gave_up; /* the rest of the file is not to be read, and a problem says why */
	const char *warnings[16]; /* the formats that warn_once() has had */
};

/* Reports "PATH:LINE: ...", and returns false. It counts, but is silent past the limit. */
bool refuse_at(const struct place *at, const char *format, ...) PRINTF_LIKE(2, 3);
/* Reports "PATH:LINE: warning: ...", once for each format in a file. */
void warn_once(struct place *at, const char *format, ...) PRINTF_LIKE(2, 3);

/* Stops the reading, and reports a problem unless it had stopped. */
#define give_up_at(at, ...) ((at)->gave_up = (at)->gave_up || !refuse_at(at, __VA_ARGS__))

#define problem_at(problems, path, line, ...) \
	refuse_at(&(struct place){problems, path, line}, __VA_ARGS__)
#define warn_at(problems, path, line, ...) \
	warn_once(&(struct place){problems, path, line}, __VA_ARGS__)

/* Adds to a list with commas, for a message. One that is full ends in "and more". */
void list_text_add(char list[LIST_TEXT_SIZE], const char *item);

#endif
