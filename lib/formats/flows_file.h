/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads flows files. */
#ifndef FORMATS_FLOWS_FILE_H
#define FORMATS_FLOWS_FILE_H

#include <stdio.h>

#include "formats/flow_list.h"

struct flow_list_options {
	struct action default_action;
	uint32_t ports; /* the mask of those that actions may name */
	size_t max_flows;
	FILE *stream; /* if set, the one path only names this, which is read and closed */
	bool bidirectional;
	struct key_options key_options;
	bool needs_action_column; /* `default_action` was not asked for, and could undo a drop */
	uint64_t *entries; /* NULL, or gets the number of rows in each file */
	uint32_t default_ttl;
	bool gives_action; /* these two defaults count as if each row had given them */
	bool gives_ttl;
};

/* Returns false, having reported to `messages`, if any file is bad. Free the list either way. */
bool flow_list_read(struct flow_list *list, const char *const paths[], size_t path_count,
                    const struct flow_list_options *options, FILE *messages);

/* These return NULL, or what is wrong, in words that follow the value. */
const char *parse_ttl(const char *text, uint32_t *seconds);
const char *label_problem(const char *label);
const char *any_label_problem(const char *label); /* it need not be known to be UTF-8 */

#endif
