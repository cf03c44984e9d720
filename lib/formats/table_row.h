/* SPDX-License-Identifier: BSD-3-Clause */
/* A row of flows or rules, whatever form its file has, and who it is handed to. */
#ifndef FORMATS_TABLE_ROW_H
#define FORMATS_TABLE_ROW_H

#include "formats/table_header.h"

struct table_row {
	const char *path;
	uint32_t line;
	bool has_column[COLUMN_COUNT];
	const char *values[COLUMN_COUNT]; /* never NULL */
	bool is_zeek;
	bool lacks_key_column; /* the row ends before it */
};

struct table_handler {
	/* Either may return false to stop, having reported why. The first may be NULL. */
	bool (*header)(void *context, const struct table_row *header);
	bool (*row)(void *context, const struct table_row *row);
	void *context;
	FILE *stream; /* if set, it is read and closed, and the path only names it */
	struct key_options key_options;
	bool reads_rules;
};

#define ZONE_PROBLEM "needs zones; give --zone vlan or --zone vni, or remove it"

static inline bool cell_is_any(const char *text)
{
	return *text == '\0' || strcmp(text, "*") == 0 || strcasecmp(text, "any") == 0;
}

/* Zeek names few protocols, and gives the number of the others in a column of its own. */
static inline void table_row_settle_proto(struct table_row *row)
{
	if (*row->values[COLUMN_IP_PROTO] && strcmp(row->values[KEY_PROTO], ZEEK_OTHER_PROTO) == 0)
		row->values[KEY_PROTO] = row->values[COLUMN_IP_PROTO];
}

#endif
