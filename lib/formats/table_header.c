/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a table's header and separator, and knows the columns under other tools' names too. */
#include <ctype.h>

#include "formats/table.h"

#define TITLE_LINES_MAX 100U
#define ZEEK_HEADER "#fields"
#define TUPLE "proto,src,sport,dst,dport"

enum line_role {
	LINE_TITLE,
	LINE_HEADER,
	LINE_DATA
};

/* Ours is the first. The key's are also Zeek's, Suricata's, and nfdump's before and from 1.7.5. */
static const char *const names[][9] = {
	[KEY_PROTO] = {"proto", "protocol", "pr"},
	[KEY_SRC] = {"src", "id.orig_h", "src_ip", "sa", "srcaddr"},
	[KEY_SPORT] = {"sport", "id.orig_p", "src_port", "sp", "srcport"},
	[KEY_DST] = {"dst", "id.resp_h", "dest_ip", "dst_ip", "da", "dstaddr"},
	[KEY_DPORT] = {"dport", "id.resp_p", "dest_port", "dst_port", "dp", "dstport"},
	[KEY_ZONE] = {"zone"},
	[COLUMN_ACTION] = {"action"},
	[COLUMN_LABEL] = {"label"},
	[COLUMN_TTL] = {"ttl"},
	[COLUMN_REASON] = {"reason"},
	[COLUMN_IP_PROTO] = {"ip_proto"}, /* Zeek's */
	[COLUMN_IN_PORT] = {"in_port"},
	[COLUMN_TCP_FLAGS] = {"tcp_flags"},
	[COLUMN_LENGTH] = {"length"},
	[COLUMN_FRAGMENT] = {"fragment"},
	[COLUMN_MAX_CONN_RATE] = {"max_conn_rate"},
	[COLUMN_MAX_SRC_CONN_RATE] = {"max_src_conn_rate"},
	[COLUMN_MAX_SRC_CONNS] = {"max_src_conns"},
	[COLUMN_OF_RECORDS] = {"packets", "bytes", "first", "last", "community_id", "rev_packets",
                               "rev_bytes", "state"},
	[COLUMN_NOTE] = {"comment", "comments", "description", "remark", "remarks"},
};

/* Letter case does not matter, and a space or hyphen may stand for an underscore. */
static bool same_name(const char *text, const char *name)
{
	for (; *text && *name; text++, name++) {
		if (tolower((unsigned char)*text) != *name &&
		    !(*name == '_' && (*text == ' ' || *text == '-')))
			return false;
	}
	return *text == *name;
}

enum column column_named(const char *given)
{
	char copy[2 * COLUMN_NAME_SIZE];
	const char *text;

	/* Every row is tried as a header, so its usual cells leave quickly. */
	if (isdigit((unsigned char)*given))
		return COLUMN_FOREIGN;
	*(char *)mempcpy(copy, given, strnlen(given, sizeof(copy) - 1)) = '\0';
	text = trim(copy);
	if (strncasecmp(text, "note", strlen("note")) == 0)
		return COLUMN_NOTE;
	for (unsigned column = 0; column < ARRAY_SIZE(names); column++) {
		for (const char *const *name = names[column]; *name; name++) {
			if (same_name(text, *name))
				return column;
		}
	}
	return *text ? COLUMN_FOREIGN : COLUMN_NAMELESS;
}

const char *column_name(enum column column)
{
	return names[column][0];
}

bool is_zeek_header(const char *line)
{
	return strncmp(line, ZEEK_HEADER, strlen(ZEEK_HEADER)) == 0 &&
	       strspn(line + strlen(ZEEK_HEADER), SEPARATORS) > 0;
}

static bool is_value(const char *text)
{
	struct cuckooflow_action action;
	struct prefix prefix;
	bool masked;

	return !prefix_parse(text, &prefix, &masked) ||
	       !cuckooflow_action_parse(text, CUCKOOFLOW_ALL_PORTS, &action);
}

/* A header of rules may be as short as "src,action". Only that of flows needs `key_names`. */
static bool is_header(const struct table *table, unsigned key_names)
{
	unsigned keys = 0;
	unsigned others = 0;
	bool has_action = false;

	for (unsigned i = 0; i < table->source->count; i++) {
		const unsigned column = column_named(table->source->fields[i]);

		keys += column < TUPLE_FIELDS;
		has_action |= column == COLUMN_ACTION;
		others += column != COLUMN_ACTION &&
		          (table->width ? column < COLUMN_COUNT : column != COLUMN_NAMELESS);
	}
	return keys >= key_names || (table->is_of_rules && has_action && others > 0);
}

bool table_header_recurs(const struct table *table)
{
	return !(table->source->count > table->src_place &&
	         isdigit((unsigned char)*table->source->fields[table->src_place])) &&
	       is_header(table, TUPLE_FIELDS - 1);
}

/* Tries each separator. A header is left as the row, with its separator. */
static enum line_role role_of_line(const struct table *table)
{
	struct source *source = table->source;
	enum line_role role = LINE_TITLE;

	for (const char *separator = SEPARATORS; *separator; separator++) {
		if (!source_split(source, source->lines.text, *separator))
			continue;
		if (is_header(table, 2))
			return LINE_HEADER;
		for (unsigned i = 0; i < source->count; i++) {
			if (source->count >= (table->is_of_rules ? 2 : TUPLE_FIELDS) &&
			    is_value(trim(source->fields[i])))
				role = LINE_DATA;
		}
	}
	return role;
}

unsigned flows_column(const char *name)
{
	const unsigned column = column_named(name);

	if (column == COLUMN_TCP_FLAGS)
		return COLUMN_OF_RECORDS;
	return column >= COLUMN_LENGTH && column < COLUMN_COUNT ? COLUMN_FOREIGN : column;
}

static unsigned rules_column(const char *name, bool is_of_records)
{
	const unsigned column = column_named(name);

	if (column == COLUMN_OF_RECORDS || column == COLUMN_REASON)
		return is_of_records ? COLUMN_OF_RECORDS : COLUMN_FOREIGN;
	return column == COLUMN_TCP_FLAGS && is_of_records ? COLUMN_OF_RECORDS : column;
}

static void check_header(struct table *table)
{
	const struct table_row *row = &table->row;
	bool has_condition = false;

	for (unsigned column = 0; column <= COLUMN_FRAGMENT; column++) {
		has_condition |= row->has_column[column] && is_cell_of_rules(column);
		if (!row->has_column[column] &&
		    (table->is_of_rules ? column == COLUMN_ACTION : column < TUPLE_FIELDS))
			give_up_at(row->at, "the header has no %s column; %s", column_name(column),
			           table->is_of_rules ? "add it" : "it needs " TUPLE);
	}
	if (!has_condition)
		give_up_at(row->at, "the header has no condition; name some of " CONDITIONS);
}

/* Returns whether they differ from those before. */
static bool take_columns(struct table *table)
{
	char *const *fields = table->source->fields;
	bool changed = table->width != table->source->count;
	bool is_of_records = false;

	table->width = table->source->count;
	table->key_width = table->meaningful_width = table->src_place = 0;
	for (unsigned i = 0; i < table->width; i++)
		is_of_records |= same_name(trim(fields[i]), "community_id");
	for (unsigned i = 0; i < table->width; i++) {
		const unsigned column = table->is_of_rules ? rules_column(fields[i], is_of_records)
		                                           : flows_column(fields[i]);

		if (column < COLUMN_COUNT && table->row.has_column[column])
			give_up_at(table->row.at,
			           "column '%s' is a second %s column; remove or rename one",
			           fields[i], column_name(column));
		changed |= table->columns[i] != column;
		table->columns[i] = (uint8_t)column;
		table->row.has_column[column] = true;
		snprintf(table->names[i], COLUMN_NAME_SIZE, "%s", trim(fields[i]));
		if (column < KEY_FIELDS)
			table->key_width = i + 1;
		if (column == KEY_SRC)
			table->src_place = i;
		if (column == COLUMN_ACTION || (table->is_of_rules && is_cell_of_rules(column)))
			table->meaningful_width = i + 1;
	}
	return changed;
}

void table_take_header(struct table *table, bool is_zeek)
{
	struct source *source = table->source;
	struct place *at = source->at;
	/* Rules refuse values in unknown columns, and Zeek's joined logs get one warning. */
	bool warns = !table->is_of_rules && !(is_zeek && table->row.is_zeek);
	char unknown[LIST_TEXT_SIZE] = "";

	if (is_zeek) {
		const char *separator = source->lines.text + strlen(ZEEK_HEADER);

		source->never_quoted = true;
		source_split(source, separator + 1, *separator);
	}
	table->row = (struct table_row){at, .is_zeek = is_zeek};
	warns &= take_columns(table);
	check_header(table);
	if (at->gave_up)
		return;
	for (unsigned i = 0; warns && i < table->width; i++) {
		if (table->columns[i] == COLUMN_FOREIGN)
			list_text_add(unknown, table->names[i]);
	}
	if (*unknown)
		warn_at(at->problems, at->path, at->line, "ignoring unknown columns: %s", unknown);
	if (table->row.has_column[COLUMN_REASON] && !table->row.has_column[COLUMN_OF_RECORDS])
		warn_once(at, "a reason column marks a records file, where a flow's last row wins; "
		              "if this is none, rename the column to label");
}

void table_find_header(struct table *table)
{
	struct source *source = table->source;
	const char *line = source->lines.text;
	enum line_role role = LINE_TITLE;
	uint32_t first_text = 0;
	unsigned titles = 0;

	while (role == LINE_TITLE && titles < TITLE_LINES_MAX && line_reader_next(&source->lines)) {
		if (is_zeek_header(line))
			role = LINE_HEADER;
		else if (starts_comment(line) || line[strspn(line, " " SEPARATORS)] == '\0')
			continue;
		else
			role = role_of_line(table);
		if (titles++ == 0 || role != LINE_TITLE)
			first_text = source->at->line;
	}
	source->at->line = first_text;
	if (role == LINE_HEADER)
		table_take_header(table, is_zeek_header(line));
	else
		give_up_at(source->at,
		           "there is no header%s; start the file with %s (separated by commas, "
		           "semicolons or tabs, and with no # before it)",
		           role == LINE_DATA ? " above this line" : "",
		           table->is_of_rules ? "its columns, such as proto,src,dst,dport,action"
		                              : TUPLE);
}
