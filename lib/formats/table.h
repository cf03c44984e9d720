/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads flows and rules, as tables, JSON Lines or ACL files, and hands over one row at a time. */
#ifndef FORMATS_TABLE_H
#define FORMATS_TABLE_H

#include "formats/source.h"
#include "packet/key_text.h"

/* The key's columns come first, numbered as in enum key_field. */
enum column {
	COLUMN_ACTION = KEY_FIELDS,
	COLUMN_LABEL,
	COLUMN_TTL,
	COLUMN_REASON,
	COLUMN_IP_PROTO,
	COLUMN_IN_PORT,
	COLUMN_TCP_FLAGS,
	COLUMN_LENGTH,
	COLUMN_FRAGMENT,
	COLUMN_MAX_CONN_RATE,
	COLUMN_MAX_SRC_CONN_RATE,
	COLUMN_MAX_SRC_CONNS,
	COLUMN_COUNT,
	COLUMN_OF_RECORDS = COLUMN_COUNT, /* ours, but with no bearing on a flow */
	COLUMN_NOTE, /* for people */
	COLUMN_FOREIGN,
	COLUMN_NAMELESS,
};

#define COLUMN_NAME_SIZE 32
#define CONDITIONS "proto, src, sport, dst, dport, zone, in_port, tcp_flags, length and fragment"
#define LIMITS "max_conn_rate, max_src_conn_rate and max_src_conns"
#define ZONE_PROBLEM "needs zones; give --zone vlan or --zone vni, or remove it"

struct table_row {
	struct place *at;
	bool has_column[COLUMN_NAMELESS + 1];
	const char *values[COLUMN_COUNT]; /* never NULL */
	bool is_zeek;
	bool lacks_key_column; /* the row ends before it */
};

struct table {
	/* The caller sets these four. To stop the reading, `take` gives up at the row's place. */
	void (*take)(void *context, const struct table_row *row);
	void *context;
	bool icmp_types;
	bool is_of_rules;

	struct source *source;
	struct table_row row;

	/* From the latest header. */
	unsigned width;
	unsigned key_width; /* as far as the last of the key's columns */
	unsigned meaningful_width; /* as far as the action, and a rule's last condition or limit */
	unsigned src_place;
	uint8_t columns[ROW_FIELDS_MAX];
	char names[ROW_FIELDS_MAX][COLUMN_NAME_SIZE];

	bool refused_columns[ROW_FIELDS_MAX];
};

/* Any `stream` is read and closed, and the path only names it. */
void table_read(struct table *table, const char *path, FILE *stream, struct problems *problems);

enum column column_named(const char *text);
const char *column_name(enum column column);

/* Reports "COLUMN 'VALUE' PROBLEM" if there is a problem, and tells whether there is none. */
bool cell_is_good(const struct table_row *row, unsigned column, const char *problem);

static inline bool cell_is_any(const char *text)
{
	return *text == '\0' || strcmp(text, "*") == 0 || strcasecmp(text, "any") == 0;
}

/* Whether it is a condition or a limit. */
static inline bool is_cell_of_rules(unsigned column)
{
	return column < KEY_FIELDS || (column >= COLUMN_IN_PORT && column < COLUMN_COUNT);
}

static inline void table_row_clear(struct table_row *row)
{
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		row->values[column] = "";
}

/* The rest is for the readers of the three forms. */

void table_hand_over(struct table *table);
/* What a column of that name is in a flows file. */
unsigned flows_column(const char *name);

/* Reads past any title. This and the next give up if the header will not do. */
void table_find_header(struct table *table);
/* Goes by the latest row from here on, or by the latest line, if that is Zeek's header. */
void table_take_header(struct table *table, bool is_zeek);
/* Whether the latest row is a header, as in files that were joined with cat. */
bool table_header_recurs(const struct table *table);
bool is_zeek_header(const char *line);

void table_read_json(struct table *table);
/* Reads past the comments that open a file, and leaves the line after them to be read again. */
bool table_is_acl(struct source *source);
void table_read_acl(struct table *table);

#endif
