/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs another program, and reads what it prints. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "text/text.h"

struct child {
	const char *program;
	pid_t pid;
	FILE *output;
	char line[512]; /* the latest, from stdout or stderr */
};

/* These give absolute paths. Ours may also be beside this program, or in the build tree. */
bool find_on_path(const char *name, char path[PATH_MAX]);
bool find_cuckooflow(char path[PATH_MAX]);

/*
 * Starts `program` in `directory`, with arguments that are split at spaces. It is ended if it
 * hangs, or if this process dies. Says why if it fails; otherwise end with child_finish().
 */
bool child_start(struct child *child, const char *directory, const char *program,
                 const char *format, ...) PRINTF_LIKE(4, 5);

/* False at the end of the output. */
bool child_read_line(struct child *child);
/* Sets `number` to the one that follows `label`, if the latest line has that. */
bool child_number_after(const struct child *child, const char *label, uint64_t *number);

/* Waits for the exit. Returns false, having said why, unless it was a success. */
bool child_finish(struct child *child);

#endif
