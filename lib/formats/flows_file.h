/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads flows files. */
#ifndef FORMATS_FLOWS_FILE_H
#define FORMATS_FLOWS_FILE_H

#include <stdio.h>

#include "formats/flow_list.h"

#define KEY_PROBLEM \
	"no packet has this key; give ip_version 4 or 6, ports only with a protocol that has " \
	"them, and a zone only if the engine has zones"

struct flow_list_options {
	struct cuckooflow_action default_action;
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

/* The same for flows in memory. */
bool flow_list_build(struct flow_list *list, const struct cuckooflow_policy_flow flows[],
                     size_t count, const struct flow_list_options *options, FILE *messages);

/* Rounded up to the seconds that a row has. */
uint32_t ttl_seconds(uint64_t micros);

#endif
