/* SPDX-License-Identifier: BSD-3-Clause */
/* trace --write: the packets of a trace as pcapng. Each call reports why, if it fails. */
#ifndef CTL_TRACE_FILE_H
#define CTL_TRACE_FILE_H

#include <jansson.h>
#include <stdbool.h>

struct trace_file;

/* "-" is stdout. */
struct trace_file *trace_file_open(const char *path);
/* The file is whole after each packet, so a reader may follow it. */
bool trace_file_write(struct trace_file *file, const json_t *packet);
/* Returns whether everything got out. NULL is allowed. */
bool trace_file_close(struct trace_file *file);

#endif
