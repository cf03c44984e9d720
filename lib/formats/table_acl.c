/* SPDX-License-Identifier: BSD-3-Clause */
/* The ACL files of DPDK's l3fwd, and ClassBench's filter sets, as the rows of a rules file. */
#include <ctype.h>
#include <stdlib.h>

#include "formats/table.h"

#define CELL_SIZE 24
#define FORM \
	"write @SRC/LEN DST/LEN LOW : HIGH LOW : HIGH PROTO/MASK to drop, or the same after R " \
	"and with a port at its end to forward"

struct number_pair {
	unsigned long first;
	unsigned long second;
};

struct acl_rule {
	bool forwards;
	const char *src;
	const char *dst;
	struct number_pair sports;
	struct number_pair dports;
	struct number_pair proto; /* and its mask */
	struct number_pair flags; /* likewise; only ClassBench has them */
	unsigned long port;
};

static bool is_blank_or_comment(const char *line)
{
	line += strspn(line, BLANKS);
	return *line == '\0' || *line == '#';
}

bool table_is_acl(struct source *source)
{
	struct line_reader *lines = &source->lines;

	while (source_next_line(source)) {
		const char *text = lines->text + strspn(lines->text, BLANKS);

		lines->repeats = !is_blank_or_comment(text) || is_zeek_header(text);
		if (lines->repeats)
			return (*text == '@' || *text == 'R') && resembles_address(text + 1) &&
			       strchr(text, '/') && strchr(text, ':');
	}
	return false;
}

/* In any of C's bases, as l3fwd reads them. */
static bool read_number(char **at, unsigned long max, unsigned long *number)
{
	*at += strspn(*at, BLANKS);
	if (!isdigit((unsigned char)**at))
		return false;
	*number = strtoul(*at, at, 0);
	return *number <= max && strchr(BLANKS ":/", **at);
}

/* It moves `*at` only past a whole pair. */
static bool read_pair(char **at, char between, unsigned long max, struct number_pair *pair)
{
	char *end = *at;

	if (!read_number(&end, max, &pair->first))
		return false;
	end += strspn(end, BLANKS);
	if (*end++ != between || !read_number(&end, max, &pair->second))
		return false;
	*at = end;
	return true;
}

/* Returns NULL, or the part that is wrong. */
static const char *parse_rule(char *line, struct acl_rule *rule)
{
	char *at = line + strspn(line, BLANKS);

	*strchrnul(line, '#') = '\0';
	*rule = (struct acl_rule){.forwards = *at == 'R'};
	if (*at != '@' && *at != 'R')
		return "first character";
	rule->src = strtok_r(at + 1, BLANKS, &at);
	rule->dst = rule->src ? strtok_r(NULL, BLANKS, &at) : NULL;
	if (!rule->dst || !at)
		return "destination";
	if (!read_pair(&at, ':', UINT16_MAX, &rule->sports))
		return "range of source ports";
	if (!read_pair(&at, ':', UINT16_MAX, &rule->dports))
		return "range of destination ports";
	if (!read_pair(&at, '/', UINT8_MAX, &rule->proto))
		return "protocol";
	if (!read_pair(&at, '/', UINT16_MAX, &rule->flags))
		rule->flags = (struct number_pair){0};
	if (rule->forwards && !read_number(&at, UINT32_MAX, &rule->port))
		return "port to forward to";
	return at[strspn(at, BLANKS)] ? "end" : NULL;
}

/* A full range is empty, so that it also matches protocols without ports, as it does in l3fwd. */
static const char *format_ports(char text[CELL_SIZE], struct number_pair ports)
{
	snprintf(text, CELL_SIZE, "%lu-%lu", ports.first, ports.second);
	return ports.first == 0 && ports.second == UINT16_MAX ? "" : text;
}

static bool has_ports(const struct table_row *row)
{
	return *row->values[KEY_SPORT] || *row->values[KEY_DPORT];
}

/* A mask that is neither 0 nor full makes a row for each protocol that it lets through. */
static bool hand_over(struct table *table, const struct acl_rule *rule)
{
	const unsigned long mask = rule->proto.second;
	const uint8_t named = (uint8_t)rule->proto.first;
	struct table_row *row = &table->row;
	char cells[COLUMN_COUNT][CELL_SIZE];

	table_row_clear(row);
	row->values[KEY_SRC] = rule->src;
	row->values[KEY_DST] = rule->dst;
	row->values[KEY_SPORT] = format_ports(cells[KEY_SPORT], rule->sports);
	row->values[KEY_DPORT] = format_ports(cells[KEY_DPORT], rule->dports);
	snprintf(cells[COLUMN_ACTION], CELL_SIZE, "forward:%lu", rule->port);
	row->values[COLUMN_ACTION] = rule->forwards ? cells[COLUMN_ACTION] : "drop";
	if (mask == 0)
		return table_hand_over(table);

	/* ClassBench draws ports for every protocol. */
	if (mask == UINT8_MAX && has_ports(row) && !proto_has_ports(named) &&
	    !(table->handler->key_options.icmp_types && proto_is_icmp(named))) {
		warn_once(row->at, "this protocol has no ports; ignoring them here and in rules "
		                   "like it (for ICMP's type and code, add --icmp-types)");
		row->values[KEY_SPORT] = row->values[KEY_DPORT] = "";
	}
	row->values[KEY_PROTO] = cells[KEY_PROTO];
	for (unsigned proto = 0; proto <= UINT8_MAX; proto++) {
		if ((proto ^ named) & mask ||
		    (mask != UINT8_MAX && has_ports(row) && !proto_has_ports((uint8_t)proto)))
			continue;
		*append_number(cells[KEY_PROTO], proto) = '\0';
		if (!table_hand_over(table))
			return false;
	}
	return true;
}

void table_read_acl(struct table *table)
{
	struct source *source = table->source;

	while (source_next_line(source)) {
		struct acl_rule rule;
		const char *bad_part;

		if (is_blank_or_comment(source->lines.text))
			continue;
		bad_part = parse_rule(source->lines.text, &rule);
		if (bad_part) {
			refuse_at(&source->at, "this ACL rule's %s is missing or wrong; " FORM,
			          bad_part);
			continue;
		}
		if (source_line_is_unended(source) && !rule.forwards && rule.proto.first != 0 &&
		    rule.proto.second != UINT8_MAX)
			refuse_at(&source->at,
			          "the file ends in a mask that lets other protocols through, as "
			          "if cut short; fetch it again, or end the line if it is whole");
		if (rule.flags.second != 0)
			warn_once(&source->at,
			          "ignoring ClassBench's flags field, as l3fwd does; to match TCP "
			          "flags, use a table with a tcp_flags column");
		if (!hand_over(table, &rule))
			return;
	}
}
