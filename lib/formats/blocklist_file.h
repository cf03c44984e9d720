/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads blocklists as threat feeds publish them. */
#ifndef FORMATS_BLOCKLIST_FILE_H
#define FORMATS_BLOCKLIST_FILE_H

#include "formats/line_reader.h"
#include "formats/prefix_text.h"
#include "policy/blocklist.h"

struct blocklist_file {
	struct line_reader lines; /* the caller opens and closes it; the rest starts as zero */
	bool warned_of_masking;
	bool warned_of_mapped;
	bool warned_of_count;
	bool warned_of_comment;
	bool warned_of_everything;
};

/* Gives the next entry, which is on line `lines.number`. It reports and skips bad lines. */
bool blocklist_file_next(struct blocklist_file *file, struct prefix *entry);

/* All the files as one list. NULL, having reported why, on failure. */
struct blocklist *blocklist_load(const char *const paths[], size_t count, int node, FILE *messages);

#endif
