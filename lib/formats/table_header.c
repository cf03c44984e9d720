/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/table_header.h"

#include <ctype.h>

#include "formats/prefix_text.h"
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
	{"packets", COLUMN_OF_RECORDS},
	{"bytes", COLUMN_OF_RECORDS},
	{"first", COLUMN_OF_RECORDS},
	{"last", COLUMN_OF_RECORDS},
	{"community_id", COLUMN_OF_RECORDS},
	{"rev_packets", COLUMN_OF_RECORDS},
	{"rev_bytes", COLUMN_OF_RECORDS},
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

enum column column_named(char *text)
{
	text = trim(text);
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
	struct action action;
	struct prefix prefix;
	bool masked;

	return !prefix_parse(text, &prefix, &masked) ||
	       !action_parse(text, ACTION_ANY_PORT, &action);
}

/* Tries each separator. A header leaves its fields and its separator in the splitter. */
static enum line_role role_of(struct row_splitter *splitter, const char *line)
{
	enum line_role role = LINE_TITLE;

	for (const char *separator = SEPARATORS; *separator; separator++) {
		unsigned key_names = 0;
		unsigned values = 0;

		row_splitter_reset(splitter, *separator);
		if (row_splitter_feed(splitter, line, "\n") != ROW_COMPLETE)
			continue;
		for (unsigned i = 0; i < splitter->count; i++) {
			key_names += (unsigned)column_named(splitter->fields[i]) < TUPLE_FIELDS;
			values += is_value(trim(splitter->fields[i]));
		}
		if (key_names >= 2)
			return LINE_HEADER;
		if (values > 0 && splitter->count >= TUPLE_FIELDS)
			role = LINE_DATA;
	}
	return role;
}

static void warn_of_foreign_columns(const struct table_header *header,
                                    const struct line_reader *lines, char *const fields[])
{
	char list[2048] = "";
	size_t used = 0;
	bool has_zone = false;

	for (unsigned i = 0; i < header->width && used < sizeof(list); i++) {
		has_zone |= header->columns[i] == COLUMN_FOREIGN &&
		            (unsigned)column_named(fields[i]) == KEY_ZONE;
		if (header->columns[i] == COLUMN_FOREIGN)
			used += (size_t)snprintf(list + used, sizeof(list) - used, "%s%s",
			                         used ? ", " : "", trim(fields[i]));
	}
	if (used)
		warn_at(lines->problems, lines->path, lines->number,
		        "ignoring unknown columns: %s%s%s", list,
		        has_zone ? " (zone needs --zone)" : "",
		        header->is_of_rules ? "; " MATCHES_MORE : "");
}

static bool take_columns(struct table_header *header, const struct line_reader *lines,
                         const struct row_splitter *splitter)
{
	*header = (struct table_header){header->ignored, header->is_of_rules, splitter->count};
	for (unsigned i = 0; i < header->width; i++) {
		unsigned column = column_named(splitter->fields[i]);

		if (column == COLUMN_TCP_FLAGS && !header->is_of_rules)
			column = COLUMN_OF_RECORDS;
		if (header->ignored >> column & 1)
			column = COLUMN_FOREIGN;
		if (column < COLUMN_COUNT && header->has_column[column]) {
			problem_at(lines->problems, lines->path, lines->number,
			           "column '%s' is a second %s column; remove or rename one",
			           splitter->fields[i], column_name(column));
			return false;
		}
		header->columns[i] = (uint8_t)column;
		header->has_column[column] = true;
		if (column < KEY_FIELDS)
			header->key_width = i + 1;
		if (column == KEY_SRC)
			header->src_place = i;
		if (column == COLUMN_ACTION)
			header->action_place = i;
	}
	for (unsigned column = 0; column < TUPLE_FIELDS; column++) {
		if (!header->has_column[column]) {
			problem_at(
				lines->problems, lines->path, lines->number,
				"the header has no %s column; it needs proto,src,sport,dst,dport",
				column_name(column));
			return false;
		}
	}
	return true;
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
		warn_of_foreign_columns(header, lines, splitter->fields);
	return good;
}

bool table_header_recurs(const struct table_header *header, const struct row_splitter *splitter)
{
	unsigned key_names = 0;

	if (splitter->count > header->src_place &&
	    isdigit((unsigned char)*splitter->fields[header->src_place]))
		return false;
	/* Not the label, which naming it would trim. */
	for (unsigned i = 0; i < splitter->count; i++)
		key_names += (i >= header->width || header->columns[i] != COLUMN_LABEL) &&
		             (unsigned)column_named(splitter->fields[i]) < TUPLE_FIELDS;
	return key_names >= TUPLE_FIELDS - 1;
}

bool table_header_take_again(struct table_header *header, struct line_reader *lines,
                             struct row_splitter *splitter)
{
	const struct table_header before = *header;

	if (!take_columns(header, lines, splitter))
		return false;
	if (header->width != before.width ||
	    memcmp(header->columns, before.columns, before.width) != 0)
		warn_of_foreign_columns(header, lines, splitter->fields);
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
		role = role_of(splitter, line);
		if (role == LINE_HEADER)
			return accept_header(header, lines, splitter);
		if (titles++ == 0 || role == LINE_DATA)
			first_text = lines->number;
		if (role == LINE_DATA)
			break;
	}
	if (!lines->gave_up && lines->bytes > 0)
		problem_at(lines->problems, lines->path, first_text,
		           "%s; start the file with proto,src,sport,dst,dport "
		           "(separated by commas, semicolons or tabs, and with no # before it)",
		           role == LINE_DATA ? "there is no header above this line"
		                             : "there is no header");
	return false;
}
