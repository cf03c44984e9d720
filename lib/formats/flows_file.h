/* SPDX-License-Identifier: BSD-3-Clause */
/* The flows of one or more files, checked as a whole before any of them takes effect. */
#ifndef FORMATS_FLOWS_FILE_H
#define FORMATS_FLOWS_FILE_H

#include "policy/action.h"
#include "text/problems.h"

#define KEY_PROBLEM \
	"no packet has this key; give ip_version 4 or 6, ports only with a protocol that has " \
	"them, and a zone only if the engine has zones"

struct flow_row {
	struct flow_key key; /* canonical, if the list is bidirectional; see flow_row_key() */
	struct cuckooflow_action action;
	uint32_t ttl; /* seconds; 0 is never */
	uint32_t label; /* see flow_list_label() */
	uint32_t line;
	uint16_t file;
	bool from_records : 1;
	bool reversed : 1;
	bool gives_action : 1;
	bool gives_ttl : 1;
};

struct flow_list {
	struct flow_row *rows; /* one for each distinct flow, with the first that was read last */
	size_t count;
	size_t family_counts[FAMILY_COUNT];
	size_t repeats; /* rows that were merged into another */

	size_t allocated;
	char *labels;
	size_t labels_size;
	size_t labels_allocated;
	uint32_t last_label;
	uint32_t *index; /* while it is read: a hash table of the rows */
	uint32_t index_mask;
	uint64_t seed;
};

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
void flow_list_free(struct flow_list *list);

/* Takes the last row, giving back memory on the way so that a load never holds all twice. */
bool flow_list_pop(struct flow_list *list, struct flow_row *row);

/* As it was written. */
static inline struct flow_key flow_row_key(const struct flow_row *row)
{
	return row->reversed ? flow_key_reversed(&row->key) : row->key;
}

static inline const char *flow_list_label(const struct flow_list *list, const struct flow_row *row)
{
	return row->label ? list->labels + row->label : "";
}

/* Rounded up to the seconds that a row has. */
uint32_t ttl_seconds(uint64_t micros);

#endif
