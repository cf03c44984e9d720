/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/pattern_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "packet/parse.h"

#define LIST_PREFIX "list:"
#define SET_SEPARATORS " \t\r\n,|"
#define DIGITS "0123456789"
#define MATCHES_NOTHING "leaves no packet to match; remove the rule, or mend this cell"

/* Reads one value of a set, and adds it with add_range(), unless it is of the other family. */
typedef const char *value_reader(struct pattern_reader *reader, char *text);

static const char *cell(const struct pattern_reader *reader, unsigned column)
{
	return reader->row->values[column];
}

static field_value greatest(const struct pattern_reader *reader)
{
	static const uint32_t maxima[QUERY_FIELDS] = {
		UINT32_MAX,          UINT32_MAX,      UINT16_MAX, UINT16_MAX,    UINT8_MAX,
		CUCKOOFLOW_ZONE_MAX, PORT_NUMBER_MAX, UINT16_MAX, PORTS_OF_ICMP, true};

	return field_is_wide(reader->field, reader->draft.family) ? (field_value)-1
	                                                          : maxima[reader->field];
}

static const char *add_range(struct pattern_reader *reader, field_value low, field_value high)
{
	struct range_set *set = &reader->draft.sets[reader->field];

	set->ranges[set->count++] = (struct range){low, high};
	return low > high ? "runs backwards; put the lower value first" : NULL;
}

static field_value number_of(const struct prefix *prefix)
{
	field_value number = 0;

	query_set_address((uint8_t *)&number, prefix->bytes, prefix->family);
	return number;
}

static const char *read_list(struct pattern_reader *reader, const char *name)
{
	for (size_t i = 0; i < reader->options.list_count; i++) {
		if (strcmp(name, reader->options.list_names[i]) == 0) {
			byte_set_add(&reader->draft.lists[reader->field], i, i);
			return NULL;
		}
	}
	return "names no list that was given; add --list NAME=FILE";
}

static const char *read_address(struct pattern_reader *reader, char *text)
{
	struct address_range range;
	const char *problem;

	if (strncasecmp(text, LIST_PREFIX, strlen(LIST_PREFIX)) == 0)
		return read_list(reader, text + strlen(LIST_PREFIX));
	problem = address_range_parse(text, &range);
	if (problem || range.first.family != reader->draft.family)
		return problem;
	if (range.masked)
		warn_once(reader->row->at, "'%.80s' " PREFIX_MASKED_WARNING, text);
	if (prefix_is_mapped(&range.first))
		warn_once(reader->row->at,
		          "'%.80s' is IPv4-mapped, so it matches IPv6 packets only; for IPv4 "
		          "traffic, write it in IPv4 form",
		          text);
	return add_range(
		reader, number_of(&range.first),
		number_of(&range.last) |
			(prefix_is_host(&range.last) ? 0 : greatest(reader) >> range.last.length));
}

static const char *read_proto(struct pattern_reader *reader, char *text)
{
	uint8_t proto;
	const char *problem = parse_proto(text, reader->draft.family, &proto);

	return problem ? problem : add_range(reader, proto, proto);
}

/* A number, or two with a hyphen or a colon between them. */
static const char *read_numbers(struct pattern_reader *reader, char *text)
{
	static const char *const problems[QUERY_FIELDS] = {
		[FIELD_ZONE] = ("is not a zone; use numbers from 0 to 16777215, which for two VLAN "
	                        "tags are the outer times 4096 plus the inner"),
		[FIELD_IN_PORT] = "is not a port to come in on; use its number, from 0 to 62",
		[FIELD_LENGTH] =
			"is not a length; use bytes from 0 to 65535, or a range such as 1000-1500"};
	const enum field field = reader->field;
	const uint64_t max = greatest(reader) - (field == FIELD_IN_PORT);
	char *second = text;
	uint64_t low;
	uint64_t high;

	strsep(&second, "-:");
	if (parse_number(text, max, &low) && parse_number(second ? second : text, max, &high))
		return add_range(reader, low, high);
	return problems[field] ? problems[field]
	                       : "is not a port; use a number from 0 to 65535, a range such as "
	                         "1024-65535, a name from /etc/services, or any";
}

static const char *read_port(struct pattern_reader *reader, char *text)
{
	const int port = isalpha((unsigned char)*text) ? service_port(text) : -1;

	return port < 0 ? read_numbers(reader, text) : add_range(reader, port, port);
}

static bool has_proto(const struct pattern_reader *reader, uint8_t proto)
{
	const struct range_set *protos = &reader->draft.sets[FIELD_PROTO];
	bool found = protos->count == 0;

	for (size_t i = 0; i < protos->count; i++)
		found |= protos->ranges[i].low <= proto && proto <= protos->ranges[i].high;
	return found;
}

static const char *read_icmp_type(struct pattern_reader *reader, char *text)
{
	const bool is_v6 =
		has_proto(reader, IPPROTO_ICMPV6) &&
		(reader->draft.family == FAMILY_IPV6 || !has_proto(reader, IPPROTO_ICMP));
	const int type = icmp_type_named(text, is_v6);
	struct range_set *set = &reader->draft.sets[reader->field];

	if (reader->field == FIELD_SPORT && (type >= 0 || icmp_type_named(text, !is_v6) >= 0))
		return type < 0 ? NULL : add_range(reader, type, type);
	/* 0-65535 is how tables that are made by programs say any. */
	if (strcmp(text, "0-65535") == 0)
		return add_range(reader, 0, UINT16_MAX);
	return read_numbers(reader, text) || set->ranges[set->count - 1].high > UINT8_MAX
	               ? ICMP_NUMBER_PROBLEM
	               : NULL;
}

static const char *read_fragment(struct pattern_reader *reader, char *text)
{
	const int yes = read_yes_or_no(text);

	return yes < 0 ? "is neither yes nor no; use one of those, or any"
	               : add_range(reader, yes, yes);
}

/* Copies a cell without its !, its braces, and the spaces within a range or after "list:". */
static char *bare_cell(struct pattern_reader *reader, bool *negated)
{
	const char *joiners = reader->field <= FIELD_DST ? "-" : "-:";
	const char *from = cell(reader, reader->column);
	char *to = reader->text;
	bool joins = false;

	*negated = *from == '!';
	for (from += *negated; *from; from++) {
		if (*from == ' ' && (joins || strspn(from + strspn(from, " "), joiners) > 0))
			continue;
		*to++ = *from;
		joins = strchr(joiners, *from) ||
		        (to - reader->text >= 5 && strncasecmp(to - 5, LIST_PREFIX, 5) == 0);
	}
	*to = '\0';
	to = trim(reader->text);
	if (*to != '{' || to[strlen(to) - 1] != '}')
		return to;
	to[strlen(to) - 1] = '\0';
	return to + 1;
}

/* A spreadsheet writes 50312 as 50,312, 1024 as 1 024, and in much of the world 443.0 as 443,0. */
static const char *ambiguity(const char *text, uint64_t max)
{
	const size_t lead = strspn(text, DIGITS);
	const char *rest = text + lead + 1;

	if (lead == 0 || text[lead] == '\0' || !strchr(", ", text[lead]) ||
	    rest[strspn(rest, DIGITS ", ")])
		return NULL;
	if ((*rest == '0' && (text[lead] == ',' || isdigit((unsigned char)rest[1]))) ||
	    (text[lead] == ',' && lead <= 3 && strspn(rest, DIGITS) == 3 && !rest[3] &&
	     1000 * strtoul(text, NULL, 10) + strtoul(rest, NULL, 10) <= max))
		return "may be a set, or one number as a spreadsheet writes it; separate two "
		       "numbers by a space, as in 50 312, or give the one in digits alone";
	return NULL;
}

static const char *read_values(struct pattern_reader *reader, value_reader *read, char *text)
{
	const bool is_number = reader->field > FIELD_DST;
	const char *problem = is_number ? ambiguity(text, greatest(reader)) : NULL;
	const char *damage;
	unsigned count = 0;

	for (char *rest, *value;
	     !problem && (value = strtok_r(count ? NULL : text, SET_SEPARATORS, &rest)); count++) {
		if (strchr(value, '!') == value)
			return "has a ! inside a set; put one ! before the whole cell";
		problem = read(reader, value);
		damage = problem && is_number ? port_damage(cell(reader, reader->column)) : NULL;
		problem = damage ? damage : problem;
	}
	return problem || count ? problem : "names no value; give one, or any";
}

/* A field whose cell has only values of the other family makes the draft `is_void`. */
static const char *read_cell(struct pattern_reader *reader, value_reader *read)
{
	const enum field field = reader->field;
	struct pattern_draft *draft = &reader->draft;
	struct range_set *set = &draft->sets[field];
	const char *problem;
	bool has_lists;
	bool negated;

	*set = (struct range_set){reader->free_range};
	if (cell_is_any(cell(reader, reader->column)))
		return NULL;
	problem = read_values(reader, read, bare_cell(reader, &negated));
	if (problem)
		return problem;
	has_lists = field <= FIELD_DST && !byte_set_is_empty(&draft->lists[field]);
	range_set_merge(set);
	if (negated && (set->count > 0 || has_lists || field > FIELD_DST))
		range_set_invert(set, greatest(reader));
	if (has_lists)
		draft->excludes_lists[field] = negated;
	if (set->count == 0 && (negated || !has_lists))
		draft->is_void = true;
	if (!has_lists && set->count == 1 && set->ranges->low == 0 &&
	    set->ranges->high == greatest(reader))
		set->count = 0;
	reader->free_range += set->count;
	return NULL;
}

static void set_only(struct pattern_reader *reader, enum field field, unsigned value)
{
	reader->draft.sets[field] = (struct range_set){reader->free_range, 1};
	*reader->free_range++ = (struct range){value, value};
}

/* Whether the rule names protocols that pass the test, and no others. */
static bool names_only(const struct pattern_reader *reader, bool (*test)(uint8_t proto),
                       bool passes)
{
	const struct range_set *protos = &reader->draft.sets[FIELD_PROTO];

	for (size_t i = 0; i < protos->count; i++) {
		for (unsigned proto = protos->ranges[i].low; proto <= protos->ranges[i].high;
		     proto++) {
			if (test(proto) != passes)
				return false;
		}
	}
	return protos->count > 0;
}

static const char *read_ports(struct pattern_reader *reader)
{
	const char *protos = cell(reader, KEY_PROTO);
	const char *text = cell(reader, reader->column);
	const bool is_icmp = names_only(reader, proto_is_icmp, true);

	if (cell_is_any(text))
		return NULL;
	if (is_icmp && reader->options.key_options.icmp_types) {
		set_only(reader, FIELD_PORT_KIND, PORTS_OF_ICMP);
		return read_cell(reader, read_icmp_type);
	}
	if (names_only(reader, proto_has_ports, false)) {
		if (!names_a_port(text) || strcmp(text, "0-65535") == 0)
			return NULL;
	} else if (cell_is_any(protos) || *protos == '!' ||
	           names_only(reader, proto_has_ports, true)) {
		set_only(reader, FIELD_PORT_KIND, PORTS_OF_TRANSPORT);
		return read_cell(reader, read_port);
	}
	return is_icmp ? "would be ignored, as ICMP has no ports; to match the type in sport and "
	                 "the code in dport, add --icmp-types"
	               : "is given for a protocol that has no ports; make it any, or give that "
	                 "protocol a rule of its own";
}

static const char *read_flags(struct pattern_reader *reader)
{
	const char *text = cell(reader, COLUMN_TCP_FLAGS);
	const bool negated = *text == '!';
	const struct range_set *protos = &reader->draft.sets[FIELD_PROTO];
	const char *end;
	uint8_t asked;
	uint8_t set;

	if (cell_is_any(text))
		return NULL;
	end = read_tcp_flags(text + negated, &set);
	asked = set;
	if (*end == '/')
		end = read_tcp_flags(end + 1, &asked);
	if (*end || asked == 0 || set & ~asked)
		return "are not flags; use letters of FSRPAUEC or names, as in SYN for a set flag, "
		       "or S/SA for SYN without ACK";
	if (!has_proto(reader, IPPROTO_TCP) ||
	    (*cell(reader, KEY_PROTO) != '!' && protos->count > 0 &&
	     protos->ranges[0].low != protos->ranges[protos->count - 1].high))
		return "can match only TCP; make the proto tcp, or leave the flags out";
	set_only(reader, FIELD_PROTO, IPPROTO_TCP);
	for (unsigned flags = 0; flags <= UINT8_MAX; flags++)
		reader->draft.flags.bits[flags / 64] |=
			(uint64_t)(((flags & asked) == set) != negated) << flags % 64;
	return NULL;
}

static const char *read_zone(struct pattern_reader *reader)
{
	const char *problem = read_cell(reader, read_numbers);
	struct range_set *zones = &reader->draft.sets[FIELD_ZONE];

	if (problem || reader->options.key_options.zone)
		return problem;
	if (zones->count > 0 && zones->ranges[zones->count - 1].high > 0)
		return ZONE_PROBLEM;
	zones->count = 0;
	return NULL;
}

/* Addresses tell if the family applies, and then the protocol what ports and flags mean. */
static const struct condition {
	unsigned column;
	enum field field;
	value_reader *read_value; /* of a plain set */
	const char *(*read)(struct pattern_reader *reader); /* of any other cell */
} conditions[] = {
	{KEY_SRC, FIELD_SRC, read_address},
	{KEY_DST, FIELD_DST, read_address},
	{KEY_PROTO, FIELD_PROTO, read_proto},
	{KEY_SPORT, FIELD_SPORT, .read = read_ports},
	{KEY_DPORT, FIELD_DPORT, .read = read_ports},
	{KEY_ZONE, FIELD_ZONE, .read = read_zone},
	{COLUMN_IN_PORT, FIELD_IN_PORT, read_numbers},
	{COLUMN_LENGTH, FIELD_LENGTH, read_numbers},
	{COLUMN_FRAGMENT, FIELD_FRAGMENT, read_fragment},
	{COLUMN_TCP_FLAGS, .read = read_flags},
};

static const char *parse_family(struct pattern_reader *reader, enum ip_family family,
                                struct pattern **pattern)
{
	reader->draft = (struct pattern_draft){family};
	reader->free_range = reader->ranges;
	for (const struct condition *condition = conditions;
	     condition < conditions + ARRAY_SIZE(conditions); condition++) {
		const char *problem;

		reader->column = condition->column;
		reader->field = condition->field;
		problem = condition->read ? condition->read(reader)
		                          : read_cell(reader, condition->read_value);
		if (problem || reader->draft.is_void)
			return problem;
	}
	*pattern = pattern_create(&reader->draft);
	return *pattern ? NULL : "cannot be kept: " OUT_OF_MEMORY;
}

bool patterns_parse(struct pattern_reader *reader, const struct table_row *row,
                    struct pattern *patterns[FAMILY_COUNT])
{
	const char *problem;
	unsigned column;

	reader->row = row;
	patterns[FAMILY_IPV4] = patterns[FAMILY_IPV6] = NULL;
	problem = parse_family(reader, FAMILY_IPV4, &patterns[FAMILY_IPV4]);
	column = reader->column;
	problem = problem ? problem : parse_family(reader, FAMILY_IPV6, &patterns[FAMILY_IPV6]);
	if (problem)
		free(patterns[FAMILY_IPV4]);
	if (problem || patterns[FAMILY_IPV4] || patterns[FAMILY_IPV6])
		return cell_is_good(row, reader->column, problem);
	/* Blame the cell at which the family that got further failed. */
	if (column == KEY_SRC || (reader->column != KEY_SRC && reader->column != KEY_DST))
		column = reader->column;
	return cell_is_good(row, column,
	                    column == KEY_DST && *row->values[KEY_DST] != '!'
	                            ? "is not of the same family as src; write one rule for IPv4 "
	                              "and one for IPv6"
	                            : MATCHES_NOTHING);
}
