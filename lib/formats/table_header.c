/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/table_header.h"

#include <ctype.h>

#include "packet/prefix_text.h"
#include "policy/action.h"

#define TITLE_LINES_MAX 100U
#define ZEEK_HEADER "#fields"

enum line_role {
	LINE_TITLE,
	LINE_HEADER,
	LINE_DATA
};

/* Ours come first, in the order of the columns. */
static const struct {
	const char *name;
	unsigned column;
} names[] = {
	{"proto", KEY_PROTO},
	{"src", KEY_SRC},
	{"sport", KEY_SPORT},
	{"dst", KEY_DST},
	{"dport", KEY_DPORT},
	{"zone", KEY_ZONE},
	{"action", COLUMN_ACTION},
	{"label", COLUMN_LABEL},
	{"ttl", COLUMN_TTL},
	{"reason", COLUMN_REASON},
	{"ip_proto", COLUMN_IP_PROTO}, /* Zeek's */
	{"in_port", COLUMN_IN_PORT},
	{"tcp_flags", COLUMN_TCP_FLAGS},
	{"length", COLUMN_LENGTH},
	{"fragment", COLUMN_FRAGMENT},
	{"max_conn_rate", COLUMN_MAX_CONN_RATE},
	{"max_src_conn_rate", COLUMN_MAX_SRC_CONN_RATE},
	{"max_src_conns", COLUMN_MAX_SRC_CONNS},
	{"comment", COLUMN_NOTE},
	{"comments", COLUMN_NOTE},
	{"description", COLUMN_NOTE},
	{"remark", COLUMN_NOTE},
	{"remarks", COLUMN_NOTE},
	{"packets", COLUMN_OF_RECORDS},
	{"bytes", COLUMN_OF_RECORDS},
	{"first", COLUMN_OF_RECORDS},
	{"last", COLUMN_OF_RECORDS},
	{"community_id", COLUMN_OF_RECORDS},
	{"rev_packets", COLUMN_OF_RECORDS},
	{"rev_bytes", COLUMN_OF_RECORDS},
	{"state", COLUMN_OF_RECORDS},
	/* Zeek */
	{"id.orig_h", KEY_SRC},
	{"id.orig_p", KEY_SPORT},
	{"id.resp_h", KEY_DST},
	{"id.resp_p", KEY_DPORT},
	/* Suricata, and names like it */
	{"src_ip", KEY_SRC},
	{"src_port", KEY_SPORT},
	{"dest_ip", KEY_DST},
	{"dest_port", KEY_DPORT},
	{"protocol", KEY_PROTO},
	{"dst_ip", KEY_DST},
	{"dst_port", KEY_DPORT},
	/* nfdump */
	{"pr", KEY_PROTO},
	{"sa", KEY_SRC},
	{"sp", KEY_SPORT},
	{"da", KEY_DST},
	{"dp", KEY_DPORT},
	/* nfdump from 1.7.5 */
	{"srcaddr", KEY_SRC},
	{"srcport", KEY_SPORT},
	{"dstaddr", KEY_DST},
	{"dstport", KEY_DPORT},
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
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (same_name(text, names[i].name))
			return names[i].column;
	}
	return *text ? COLUMN_FOREIGN : COLUMN_NAMELESS;
}

const char *column_name(enum column column)
{
	return names[column].name;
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
static bool is_header(const struct table_header *header, const struct row_splitter *splitter,
                      unsigned key_names)
{
	unsigned keys = 0;
	unsigned others = 0;
	bool has_action = false;

	for (unsigned i = 0; i < splitter->count; i++) {
		const unsigned column = column_named(splitter->fields[i]);

		keys += column < TUPLE_FIELDS;
		has_action |= column == COLUMN_ACTION;
		others += column != COLUMN_ACTION &&
		          (header->width ? column < COLUMN_COUNT : column != COLUMN_NAMELESS);
	}
	return keys >= key_names || (header->is_of_rules && has_action && others > 0);
}

/* Tries each separator. A header leaves its fields and its separator in the splitter. */
static enum line_role role_of(const struct table_header *header, struct row_splitter *splitter,
                              const char *line)
{
	enum line_role role = LINE_TITLE;

	for (const char *separator = SEPARATORS; *separator; separator++) {
		row_splitter_reset(splitter, *separator);
		if (row_splitter_feed(splitter, line, "\n") != ROW_COMPLETE)
			continue;
		if (is_header(header, splitter, 2))
			return LINE_HEADER;
		for (unsigned i = 0; i < splitter->count; i++) {
			if (splitter->count >= (header->is_of_rules ? 2 : TUPLE_FIELDS) &&
			    is_value(trim(splitter->fields[i])))
				role = LINE_DATA;
		}
	}
	return role;
}

/* In rules, a value in such a column is an error. */
static void warn_of_foreign_columns(const struct table_header *header,
                                    const struct line_reader *lines)
{
	char list[2048] = "";
	size_t used = 0;

	for (unsigned i = 0; !header->is_of_rules && i < header->width && used < sizeof(list);
	     i++) {
		if (header->columns[i] == COLUMN_FOREIGN)
			used += (size_t)snprintf(list + used, sizeof(list) - used, "%s%s",
			                         used ? ", " : "", header->names[i]);
	}
	if (used)
		warn_at(lines->problems, lines->path, lines->number, "ignoring unknown columns: %s",
		        list);
}

static bool is_condition(unsigned column)
{
	return column < KEY_FIELDS || (column >= COLUMN_IN_PORT && column <= COLUMN_FRAGMENT);
}

static bool is_limit(unsigned column)
{
	return column >= COLUMN_MAX_CONN_RATE && column <= COLUMN_MAX_SRC_CONNS;
}

/* What a column of that name is in this kind of file. */
static unsigned role_of_column(unsigned column, bool is_of_rules, bool is_of_records)
{
	if (!is_of_rules && is_limit(column))
		return COLUMN_FOREIGN;
	if (!is_of_rules)
		return column == COLUMN_TCP_FLAGS                             ? COLUMN_OF_RECORDS
		       : column == COLUMN_LENGTH || column == COLUMN_FRAGMENT ? COLUMN_FOREIGN
		                                                              : column;
	if (column == COLUMN_OF_RECORDS || column == COLUMN_REASON)
		return is_of_records ? COLUMN_OF_RECORDS : COLUMN_FOREIGN;
	return column == COLUMN_TCP_FLAGS && is_of_records ? COLUMN_OF_RECORDS : column;
}

static bool has_what_it_needs(const struct table_header *header, const struct line_reader *lines)
{
	bool has_condition = false;

	for (unsigned column = 0; column < COLUMN_COUNT; column++) {
		has_condition |= header->has_column[column] && is_condition(column);
		if (header->has_column[column] ||
		    (header->is_of_rules ? column != COLUMN_ACTION : column >= TUPLE_FIELDS))
			continue;
		problem_at(lines->problems, lines->path, lines->number,
		           "the header has no %s column; %s", column_name(column),
		           header->is_of_rules ? "add it" : "it needs proto,src,sport,dst,dport");
		return false;
	}
	if (!has_condition)
		problem_at(lines->problems, lines->path, lines->number,
		           "the header has no condition; name some of " CONDITIONS);
	return has_condition;
}

static bool take_columns(struct table_header *header, const struct line_reader *lines,
                         const struct row_splitter *splitter)
{
	bool is_of_records = false;

	*header = (struct table_header){header->is_of_rules, splitter->count};
	for (unsigned i = 0; i < header->width; i++)
		is_of_records |= same_name(trim(splitter->fields[i]), "community_id");
	for (unsigned i = 0; i < header->width; i++) {
		const unsigned column = role_of_column(column_named(splitter->fields[i]),
		                                       header->is_of_rules, is_of_records);

		if (column < COLUMN_COUNT && header->has_column[column]) {
			problem_at(lines->problems, lines->path, lines->number,
			           "column '%s' is a second %s column; remove or rename one",
			           splitter->fields[i], column_name(column));
			return false;
		}
		header->columns[i] = (uint8_t)column;
		header->has_column[column] = true;
		snprintf(header->names[i], COLUMN_NAME_SIZE, "%s", trim(splitter->fields[i]));
		if (column < KEY_FIELDS)
			header->key_width = i + 1;
		if (column == KEY_SRC)
			header->src_place = i;
		if (column == COLUMN_ACTION || is_limit(column) ||
		    (header->is_of_rules && is_condition(column)))
			header->meaningful_width = i + 1;
	}
	return has_what_it_needs(header, lines);
}

bool table_header_take_zeek(struct table_header *header, struct line_reader *lines,
                            struct row_splitter *splitter)
{
	const char *separator = lines->text + strlen(ZEEK_HEADER);

	splitter->never_quoted = true;
	row_splitter_reset(splitter, *separator);
	row_splitter_feed(splitter, separator + 1, "\n");
	header->is_zeek = take_columns(header, lines, splitter);
	return header->is_zeek;
}

static bool accept_header(struct table_header *header, struct line_reader *lines,
                          struct row_splitter *splitter)
{
	bool good = is_zeek_header(lines->text) ? table_header_take_zeek(header, lines, splitter)
	                                        : take_columns(header, lines, splitter);

	if (good)
		warn_of_foreign_columns(header, lines);
	return good;
}

bool table_header_recurs(const struct table_header *header, const struct row_splitter *splitter)
{
	return !(splitter->count > header->src_place &&
	         isdigit((unsigned char)*splitter->fields[header->src_place])) &&
	       is_header(header, splitter, TUPLE_FIELDS - 1);
}

bool table_header_take_again(struct table_header *header, struct line_reader *lines,
                             struct row_splitter *splitter)
{
	const struct table_header before = *header;

	if (!take_columns(header, lines, splitter))
		return false;
	if (header->width != before.width ||
	    memcmp(header->columns, before.columns, before.width) != 0)
		warn_of_foreign_columns(header, lines);
	return true;
}

bool table_header_find(struct table_header *header, struct line_reader *lines,
                       struct row_splitter *splitter)
{
	uint32_t first_text = 0;
	enum line_role role = LINE_TITLE;
	unsigned titles = 0;

	while (titles < TITLE_LINES_MAX && line_reader_next(lines)) {
		const char *line = lines->text;

		if (is_zeek_header(line))
			return accept_header(header, lines, splitter);
		if (starts_comment(line) || line[strspn(line, " " SEPARATORS)] == '\0')
			continue;
		role = role_of(header, splitter, line);
		if (role == LINE_HEADER)
			return accept_header(header, lines, splitter);
		if (titles++ == 0 || role == LINE_DATA)
			first_text = lines->number;
		if (role == LINE_DATA)
			break;
	}
	if (!lines->gave_up && lines->bytes > 0)
		problem_at(lines->problems, lines->path, first_text,
		           "%s; start the file with %s "
		           "(separated by commas, semicolons or tabs, and with no # before it)",
		           role == LINE_DATA ? "there is no header above this line"
		                             : "there is no header",
		           header->is_of_rules ? "its columns, such as proto,src,dst,dport,action"
		                               : "proto,src,sport,dst,dport");
	return false;
}
