/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a blocklist as threat feeds publish it, one entry at a time. */
#ifndef POLICY_BLOCKLIST_FILE_H
#define POLICY_BLOCKLIST_FILE_H

#include "policy/line_reader.h"
#include "policy/prefix.h"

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

#endif
