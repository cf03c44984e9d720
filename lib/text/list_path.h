/* SPDX-License-Identifier: BSD-3-Clause */
/* How users name a list of addresses. */
#ifndef TEXT_LIST_PATH_H
#define TEXT_LIST_PATH_H

#include <limits.h>

/*
 * The file of a list that was given as FILE or FILE#PATH: the longest such part that exists, or
 * else all of it. Returns `given` or `file`.
 */
const char *list_file_name(const char *given, char file[PATH_MAX]);

#endif
