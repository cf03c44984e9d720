/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that a run writes: opening them without harm, and noticing when writing fails. */
#ifndef APP_OUTPUT_FILE_H
#define APP_OUTPUT_FILE_H

#include <sys/stat.h>

#include "options.h"

struct output_file {
	const char *path;
	FILE *stream; /* NULL if the output was not asked for */
	bool failed;
};

/* A file that the run uses, and the option that names it. */
struct file_use {
	const char *option;
	const char *path;
	bool written;
};

/* Whether no output, of the options or of `more`, is also an input or another output. */
bool outputs_are_distinct(const struct options *options, const struct file_use more[],
                          size_t count);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether it is "-". NULL is not. */
bool is_standard_stream(const char *path);

/* Where text for people goes: stdout, unless an output has taken it. */
FILE *stream_for_people(const struct options *options);

/* "-" is stdout, and NULL is none. It keeps what the file holds. Reports why, if it cannot. */
bool output_open(struct output_file *output, const char *path);
/* If the file has been renamed or deleted, opens its path anew. Returns 0 or an errno. */
int output_reopen(struct output_file *output);
/* Empties the file. Do this once the run is sure to start, so that a refusal loses nothing. */
void output_empty(struct output_file *output);
/* Reports the first failure only. Returns whether all that was written since the last got out. */
bool output_flush(struct output_file *output);
/* Returns whether everything got out. */
bool output_close(struct output_file *output);

/* What to do about an errno of writing: `otherwise`, unless it has a remedy of its own. */
const char *output_remedy(int error, const char *otherwise);

/*
 * Between these two calls of the main thread, a stalled reader of stdout or stderr holds up no
 * thread. Past a backlog of 64 KiB or more, lines are dropped. Both report why, if they fail.
 */
bool console_start(void);
/*
 * Waits for the readers, but only briefly after a stop signal. Fails if stdout has failed, or if it
 * `carries_data` and has not taken it all.
 */
bool console_stop(bool carries_data);

#endif
