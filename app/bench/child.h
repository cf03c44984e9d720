/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs other programs in a temporary directory, which goes however this process ends. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <sys/types.h>

#include "harness.h"

struct child {
	const char *program;
	pid_t pid;
	FILE *output; /* its stdout and stderr, unbuffered so that poll() tells if there is more */
	char text[16384]; /* what was last read */
};

/* The path of a file in that directory. It is valid until the next call. */
const char *scratch_path(const char *name);
FILE *scratch_open(const char *name, const char *mode);
void scratch_close(FILE *file);

/* Beside this program, in the build tree, or on PATH. */
const char *our_build(void);
/* Another `cuckooflow`, to compare with in place of the usual peers; or NULL. */
const char *other_build(void);
/* Says so if a peer is not on PATH. */
bool is_installed(const char *program);

/* A shell splits the arguments. It is ended if it hangs, or if this process dies. */
void child_start(struct child *child, const char *program, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The output must not end before it. */
const char *child_read_line(struct child *child);
/* Waits for the exit, which must be a success, and returns the rest of the output. */
const char *child_finish(struct child *child);

/* The number that follows the first `label` in the text, or 0. */
uint64_t number_after(const char *text, const char *label);

#endif
