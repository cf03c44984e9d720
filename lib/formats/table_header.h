/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a table's header and separator, and knows the columns under other tools' names too. */
#ifndef FORMATS_TABLE_HEADER_H
#define FORMATS_TABLE_HEADER_H

#include "formats/row_splitter.h"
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

struct table_header {
	bool is_of_rules; /* the caller sets this */

	unsigned width;
	unsigned key_width; /* as far as the last of the key's columns */
	unsigned src_place;
	unsigned meaningful_width; /* as far as the action, and a rule's last condition or limit */
	uint8_t columns[ROW_FIELDS_MAX];
	bool has_column[COLUMN_NAMELESS + 1];
	bool is_zeek;
	char names[ROW_FIELDS_MAX][COLUMN_NAME_SIZE]; /* of the foreign columns */
};

/*
 * Reads past any title, and sets the splitter up for the rows. Returns false, having reported why
 * unless the file has no bytes at all.
 */
bool table_header_find(struct table_header *header, struct line_reader *lines,
                       struct row_splitter *splitter);
/* The same for the current line, which is_zeek_header(). */
bool table_header_take_zeek(struct table_header *header, struct line_reader *lines,
                            struct row_splitter *splitter);
bool is_zeek_header(const char *line);

/* Whether the row in the splitter is a header, as in files that were joined with cat. */
bool table_header_recurs(const struct table_header *header, const struct row_splitter *splitter);
/* Goes by that header from here on. Returns false, having reported why, if it is bad. */
bool table_header_take_again(struct table_header *header, struct line_reader *lines,
                             struct row_splitter *splitter);

enum column column_named(const char *text);
const char *column_name(enum column column);

#endif
