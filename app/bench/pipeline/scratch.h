/* SPDX-License-Identifier: BSD-3-Clause */
/* A temporary directory for the files that child programs read and write. */
#ifndef BENCH_SCRATCH_H
#define BENCH_SCRATCH_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct scratch {
	char path[PATH_MAX];
	pid_t sweeper;
	int lifeline; /* the sweeper acts when this closes */
};

/* Says why if it fails. The directory gets large, so it is removed however this process ends. */
bool scratch_create(struct scratch *scratch);
void scratch_destroy(struct scratch *scratch);

/* As mkdir(), fopen() and fclose(), but they say why they fail. */
bool scratch_make_directory(const struct scratch *scratch, const char *name);
FILE *scratch_open(const struct scratch *scratch, const char *name, const char *mode);
bool scratch_close(const struct scratch *scratch, FILE *file);

/* Removes a file or a whole directory, if it is there. */
void scratch_remove(const struct scratch *scratch, const char *name);

#endif
