/* SPDX-License-Identifier: BSD-3-Clause */
/* Judges a list that could be read, for the signs of a feed that went wrong. */
#ifndef FORMATS_FEED_CHECKS_H
#define FORMATS_FEED_CHECKS_H

#include "formats/problems.h"
#include "policy/blocklist.h"

struct feed_history {
	bool is_reload;
	uint64_t entries_before;
	unsigned least_kept; /* in percent */
};

/* The mask of the private ranges that the prefix covers whole. */
unsigned private_ranges_in(const struct prefix *prefix);

/* For a cut download, and a list that has shrunk. */
void feed_check_whole(const struct blocklist_facts *facts, const struct feed_history *history,
                      struct problems *problems);
/* For a file whose addresses are dropped in both directions. */
void feed_warn_of_private_ranges(const struct blocklist_facts *facts, struct problems *problems);

#endif
