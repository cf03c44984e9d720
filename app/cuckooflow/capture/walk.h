/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that an operand of replay or diff comes to. */
#ifndef APP_CAPTURE_WALK_H
#define APP_CAPTURE_WALK_H

#include <stdbool.h>
#include <sys/stat.h>

/* `is_named` is false for a file that was found in a folder. Returns whether to go on. */
typedef bool file_visitor(void *context, const char *path, const struct stat *status,
                          bool is_named);

/*
 * Goes through a folder by name, with numbers in their order, and follows links. It leaves out what
 * is hidden there, or not a regular file. "-" is stdin. Reports why, if it fails.
 */
bool walk_captures(const char *path, file_visitor *visit, void *context);

#endif
