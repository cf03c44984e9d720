/* SPDX-License-Identifier: BSD-3-Clause */
/* The ACL files of DPDK's l3fwd, and ClassBench's filter sets, as the rows of a rules file. */
#include "formats/table.h"

#define CELL_SIZE 48
#define FORM \
	"write @SRC/LEN DST/LEN LOW : HIGH LOW : HIGH PROTO/MASK to drop, or the same after R " \
	"and with a port at its end to forward"

/* Numbers are in any of C's bases, as l3fwd reads them. */
struct acl_rule {
	char kind;
	char src[100];
	char dst[100];
	long sports[2];
	long dports[2];
	long proto[2]; /* and its mask */
	long flags[2]; /* likewise; only ClassBench has them */
	long port;
};

static bool is_blank_or_comment(const char *line)
{
	line += strspn(line, BLANKS);
	return *line == '\0' || *line == '#';
}

bool table_is_acl(struct source *source)
{
	struct line_reader *lines = &source->lines;

	while (line_reader_next(lines)) {
		const char *text = lines->text + strspn(lines->text, BLANKS);

		lines->repeats = !is_blank_or_comment(text) || is_zeek_header(text);
		if (lines->repeats)
			return (*text == '@' || *text == 'R') && resembles_address(text + 1) &&
			       strchr(text, '/') && strchr(text, ':');
	}
	return false;
}

/* It moves `*at` only past a whole pair. */
static bool read_pair(const char **at, char between, unsigned long max, long pair[2])
{
	char found;
	int size;

	if (sscanf(*at, "%li %c%li%n", &pair[0], &found, &pair[1], &size) != 3 ||
	    found != between || (unsigned long)(pair[0] | pair[1]) > max ||
	    !strchr(BLANKS "#", (*at)[size]))
		return false;
	*at += size;
	return true;
}

/* Returns NULL, or the part that is wrong. */
static const char *parse_rule(const char *at, struct acl_rule *rule)
{
	int size = 0;
	const int words = sscanf(at, " %c%99s %99s%n", &rule->kind, rule->src, rule->dst, &size);

	at += size;
	if (rule->kind != '@' && rule->kind != 'R')
		return "first character";
	if (words != 3)
		return "destination";
	if (!read_pair(&at, ':', UINT16_MAX, rule->sports))
		return "range of source ports";
	if (!read_pair(&at, ':', UINT16_MAX, rule->dports))
		return "range of destination ports";
	if (!read_pair(&at, '/', UINT8_MAX, rule->proto))
		return "protocol";
	if (!read_pair(&at, '/', UINT16_MAX, rule->flags))
		rule->flags[1] = 0;
	size = 0;
	if (rule->kind == 'R' && sscanf(at, "%li%n", &rule->port, &size) != 1)
		return "port to forward to";
	return is_blank_or_comment(at + size) ? NULL : "end";
}

/* A full range is empty, so that it also matches protocols without ports, as it does in l3fwd. */
static const char *format_ports(char text[CELL_SIZE], const long ports[2])
{
	snprintf(text, CELL_SIZE, "%ld-%ld", ports[0], ports[1]);
	return ports[0] == 0 && ports[1] == UINT16_MAX ? "" : text;
}

static void hand_over(struct table *table, const struct acl_rule *rule)
{
	const uint8_t named = (uint8_t)rule->proto[0];
	const uint8_t mask = (uint8_t)rule->proto[1];
	const char **values = table->row.values;
	char *protos = table->source->scratch;
	char cells[COLUMN_COUNT][CELL_SIZE];
	bool has_ports;

	table_row_clear(&table->row);
	values[KEY_SRC] = rule->src;
	values[KEY_DST] = rule->dst;
	values[KEY_SPORT] = format_ports(cells[KEY_SPORT], rule->sports);
	values[KEY_DPORT] = format_ports(cells[KEY_DPORT], rule->dports);
	has_ports = *values[KEY_SPORT] || *values[KEY_DPORT];
	snprintf(cells[COLUMN_ACTION], CELL_SIZE, "forward:%ld", rule->port);
	values[COLUMN_ACTION] = rule->kind == 'R' ? cells[COLUMN_ACTION] : "drop";

	/* ClassBench draws ports for every protocol. */
	if (mask == UINT8_MAX && has_ports && !proto_has_ports(named) &&
	    !(table->icmp_types && proto_is_icmp(named))) {
		warn_once(table->row.at,
		          "this protocol has no ports; ignoring them here and in rules "
		          "like it (for ICMP's type and code, add --icmp-types)");
		values[KEY_SPORT] = values[KEY_DPORT] = "";
	}
	for (unsigned proto = named & mask; mask != 0 && proto <= (named | (uint8_t)~mask);
	     proto++) {
		if (!((proto ^ named) & mask) &&
		    (mask == UINT8_MAX || !has_ports || proto_has_ports((uint8_t)proto))) {
			protos = stpcpy(append_number(protos, proto), "|");
			values[KEY_PROTO] = table->source->scratch;
		}
	}
	if (mask == 0 || *values[KEY_PROTO])
		table_hand_over(table);
}

void table_read_acl(struct table *table)
{
	struct line_reader *lines = &table->source->lines;

	while (line_reader_next(lines)) {
		struct acl_rule rule = {0};
		const char *bad_part;

		if (is_blank_or_comment(lines->text))
			continue;
		bad_part = parse_rule(lines->text, &rule);
		if (bad_part) {
			refuse_at(&lines->at, "this ACL rule's %s is missing or wrong; " FORM,
			          bad_part);
			continue;
		}
		if (line_is_unended(lines) && rule.kind == '@' && rule.proto[0] != 0 &&
		    rule.proto[1] != UINT8_MAX)
			refuse_at(&lines->at,
			          "the file ends in a mask that lets other protocols through, as "
			          "if cut short; fetch it again, or end the line if it is whole");
		if (rule.flags[1] != 0)
			warn_once(&lines->at,
			          "ignoring ClassBench's flags field, as l3fwd does; to match TCP "
			          "flags, use a table with a tcp_flags column");
		hand_over(table, &rule);
	}
}
