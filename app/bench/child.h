/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs other programs in a temporary directory, which goes however this process ends. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <sys/types.h>

#include "text/text.h"

struct child {
	const char *program;
	pid_t pid;
	FILE *output; /* unbuffered, so that poll() tells whether there is more */
	char line[512]; /* the latest, from stdout or stderr */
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

/* The arguments are split at spaces. It is ended if it hangs, or if this process dies. */
void child_start(struct child *child, const char *program, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* False at the end of the output. */
bool child_read_line(struct child *child);
/* Sets `number` to the one that follows `label`, if the latest line has that. */
bool child_number_after(const struct child *child, const char *label, uint64_t *number);
/* Waits for the exit, which must be a success. */
void child_finish(struct child *child);

#endif
