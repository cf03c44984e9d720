/* SPDX-License-Identifier: BSD-3-Clause */
/* Judges a file that could be read, for the signs of a feed or an export that went wrong. */
#ifndef FORMATS_FEED_CHECKS_H
#define FORMATS_FEED_CHECKS_H

#include "policy/blocklist.h"
#include "text/problems.h"

/* The mask of the private ranges that the prefix covers whole. */
unsigned private_ranges_in(const struct prefix *prefix);

/* For a cut download. */
void feed_check_whole(const struct blocklist_facts *facts, struct problems *problems);
/* For a policy file of any kind, by its numbers of entries. `least_kept` is in percent. */
void file_check_shrinkage(const char *path, uint64_t before, uint64_t after, unsigned least_kept,
                          struct problems *problems);
/* For a file whose addresses are dropped in both directions. */
void feed_warn_of_private_ranges(const struct blocklist_facts *facts, struct problems *problems);

#endif
