/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads blocklists as threat feeds publish them. */
#ifndef FORMATS_BLOCKLIST_FILE_H
#define FORMATS_BLOCKLIST_FILE_H

#include <limits.h>

#include "formats/feed.h"
#include "policy/blocklist.h"

/*
 * The file of a list that was given as FILE or FILE#PATH: the longest such part that exists, or
 * else all of it. Returns `given` or `file`.
 */
const char *blocklist_file_name(const char *given, char file[PATH_MAX]);

/* Reads a file in whichever form it has. It reports and skips bad entries. */
void blocklist_file_read(struct feed *feed);

/*
 * Each FILE[#PATH] in one list. NULL, having reported why, on failure. What is doubtful about a
 * file as a whole is left in its blocklist_facts(), for feed_checks.h.
 */
struct blocklist *blocklist_load(const char *const paths[], size_t count, int node,
                                 unsigned *fibs_left, FILE *messages);

#endif
