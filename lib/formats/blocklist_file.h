/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes lists and blocklists from feeds, or from addresses in memory. */
#ifndef FORMATS_BLOCKLIST_FILE_H
#define FORMATS_BLOCKLIST_FILE_H

#include "formats/feed.h"
#include "policy/blocklist.h"

struct blocklist_options {
	FILE *messages;
	int node; /* the workers' */
	unsigned fibs_left; /* see blocklist_seal() */
	bool warns_of_private_ranges; /* for a list that blocks both directions */
};

/* Each FILE[#PATH] in one list. NULL, having reported why, on failure. */
struct blocklist *blocklist_load(const char *const paths[], size_t count,
                                 struct blocklist_options *options);
struct blocklist *blocklist_build(const struct cuckooflow_addresses parts[], size_t count,
                                  struct blocklist_options *options);

#endif
