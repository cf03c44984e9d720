/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a rules file, and checks it as a whole. */
#ifndef FORMATS_RULES_FILE_H
#define FORMATS_RULES_FILE_H

#include "formats/pattern_text.h"
#include "formats/problems.h"
#include "policy/rules.h"

#define RULES_MAX 100000U

struct rule_list_options {
	uint32_t ports; /* the mask of those that actions may name */
	struct pattern_options patterns;
};

/* Returns false, having reported why, if the file is bad. Free the list either way. */
bool rule_list_read(struct rule_list *list, const char *path,
                    const struct rule_list_options *options, struct problems *problems);

/* The same, compiled for workers on NUMA `node`. NULL on failure. */
struct rules *rules_load(const char *path, const struct rule_list_options *options, int node,
                         FILE *messages);

/* Without learning, there is nothing to count a rule's cutoff in. Reports the first that has one.
 */
bool rules_need_no_entries(const struct rules *rules, const char *path, FILE *messages);

#endif
