/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads blocklists as threat feeds publish them. */
#ifndef FORMATS_BLOCKLIST_FILE_H
#define FORMATS_BLOCKLIST_FILE_H

#include "formats/feed.h"
#include "policy/blocklist.h"

/* Reads a file in whichever form it has. It reports and skips bad entries. */
void blocklist_file_read(struct feed *feed);

/*
 * Each FILE[#PATH] in one list. NULL, having reported why, on failure. What is doubtful about a
 * file as a whole is left in its blocklist_facts(), for feed_checks.h.
 */
struct blocklist *blocklist_load(const char *const paths[], size_t count, int node,
                                 unsigned *fibs_left, FILE *messages);

/* The same for addresses in memory. */
struct blocklist *blocklist_build(const struct cuckooflow_addresses parts[], size_t count, int node,
                                  unsigned *fibs_left, FILE *messages);

#endif
