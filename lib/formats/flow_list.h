/* SPDX-License-Identifier: BSD-3-Clause */
/* The flows of one or more files, checked as a whole before any of them takes effect. */
#ifndef FORMATS_FLOW_LIST_H
#define FORMATS_FLOW_LIST_H

#include "packet/key.h"
#include "policy/action.h"
#include "text/problems.h"

#define FLOW_ROWS_STEP 32768U /* the least by which a list grows or shrinks */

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
	struct flow_row *rows; /* one for each distinct flow, in falling order */
	size_t count;
	size_t family_counts[FAMILY_COUNT];
	size_t repeats; /* rows that were merged into another */

	size_t allocated;
	char *labels;
	size_t labels_size;
};

/* Returns false when out of memory. */
bool flow_list_resize(struct flow_list *list, size_t allocated);
void flow_list_free(struct flow_list *list);

/* Takes the least row, giving back memory on the way so that a load never holds all twice. */
bool flow_list_pop(struct flow_list *list, struct flow_row *row);

/* Negative, zero or positive: by family, addresses, zone, protocol and ports. */
int flow_key_order(const struct flow_key *a, const struct flow_key *b);
/* Falling by key, and for one key in the order read. */
void flow_rows_sort(struct flow_row *rows, size_t count);
/*
 * Sorts the list, leaves one row for each flow, and reports rows that disagree. `across_files` is
 * for when no file is half read.
 */
void flow_list_merge(struct flow_list *list, bool across_files, const char *const paths[],
                     struct problems *problems);

/* As it was written. */
static inline struct flow_key flow_row_key(const struct flow_row *row)
{
	return row->reversed ? flow_key_reversed(&row->key) : row->key;
}

static inline const char *flow_list_label(const struct flow_list *list, const struct flow_row *row)
{
	return list->labels + row->label;
}

#endif
