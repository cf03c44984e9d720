/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/pattern_text.h"

#include <ctype.h>
#include <strings.h>

#include "packet/parse.h"
#include "text/text.h"

#define LIST_PREFIX "list:"

static bool is_any(const char *text)
{
	return *text == '\0' || strcmp(text, "*") == 0 || strcasecmp(text, "any") == 0;
}

static const char *parse_list(const char *name, const struct pattern_options *options,
                              uint8_t *list)
{
	for (size_t i = 0; i < options->list_count; i++) {
		if (strcmp(name + strspn(name, " "), options->list_names[i]) == 0) {
			*list = (uint8_t)(i + 1);
			return NULL;
		}
	}
	return "names no list that was given; add --list NAME=FILE";
}

static const char *parse_end_address(const char *text, enum tuple_end end,
                                     const struct pattern_options *options,
                                     struct rule_pattern *pattern, struct pattern_notes *notes)
{
	struct prefix *prefix = &pattern->addresses[end];
	const char *problem;

	if (is_any(text))
		return NULL;
	if (strncasecmp(text, LIST_PREFIX, strlen(LIST_PREFIX)) == 0)
		return parse_list(text + strlen(LIST_PREFIX), options, &pattern->lists[end]);
	problem = prefix_parse(text, prefix, &notes->masked[end]);
	if (problem)
		return problem;
	if (!pattern->in_family[prefix->family])
		return "is not of the same family as src; write one rule for IPv4 and one for IPv6";
	pattern->in_family[prefix->family == FAMILY_IPV4 ? FAMILY_IPV6 : FAMILY_IPV4] = false;
	if (prefix->length == 0)
		*prefix = (struct prefix){0};
	return NULL;
}

static const char *parse_protos(const char *text, struct rule_pattern *pattern)
{
	const char *problem = NULL;

	pattern->any_proto = is_any(text);
	for (unsigned family = 0; family < FAMILY_COUNT && !pattern->any_proto; family++) {
		if (pattern->in_family[family])
			problem = parse_proto(text, family, &pattern->protos[family]);
	}
	return problem;
}

/* What the rule would need if it gave ports. */
static enum port_need port_need_of(const struct rule_pattern *pattern, struct key_options options)
{
	uint8_t proto = rule_pattern_proto(pattern);

	if (pattern->any_proto || proto_has_ports(proto))
		return NEEDS_PORTS;
	return options.icmp_types && proto_is_icmp(proto) ? NEEDS_ICMP_TYPE : NEEDS_NOTHING;
}

static const char *parse_port_range(const char *text, struct port_range *range)
{
	static const char *const malformed = "is not a port; use a number from 0 to 65535, "
					     "a range such as 1024-65535, or any";
	char low[32];
	char *high;

	if (strlen(text) >= sizeof(low))
		return malformed;
	stpcpy(low, text);
	high = strchr(low, '-');
	if (high)
		*high++ = '\0';
	if (parse_port(trim(low), &range->low) || parse_port(trim(high ? high : low), &range->high))
		return port_damage(text) ? port_damage(text) : malformed;
	return range->low > range->high ? "runs backwards; put the lower port first" : NULL;
}

static const char *parse_end_ports(const char *text, enum tuple_end end, enum port_need need,
                                   struct rule_pattern *pattern, struct pattern_notes *notes)
{
	const char *problem;

	pattern->ports[end] = (struct port_range){0, UINT16_MAX};
	if (is_any(text))
		return NULL;
	if (need == NEEDS_NOTHING) {
		notes->ports_ignored |= names_a_port(text);
		return NULL;
	}
	pattern->port_need = need;
	problem = parse_port_range(text, &pattern->ports[end]);
	/* 0-65535 is how tables that are made by programs say any. */
	if (need == NEEDS_ICMP_TYPE &&
	    (problem || (pattern->ports[end].high > UINT8_MAX && strcmp(text, "0-65535") != 0)))
		return ICMP_NUMBER_PROBLEM;
	return problem;
}

const char *rule_pattern_parse(const char *const fields[KEY_FIELDS],
                               const struct pattern_options *options, struct rule_pattern *pattern,
                               struct pattern_notes *notes)
{
	const char *problem = NULL;

	*pattern = (struct rule_pattern){.in_family = {true, true}};
	*notes = (struct pattern_notes){0};
	for (unsigned end = 0; end < ENDS && !problem; end++) {
		notes->bad_field = address_field(end);
		problem = parse_end_address(fields[notes->bad_field], end, options, pattern, notes);
	}
	if (problem)
		return problem;
	notes->bad_field = KEY_PROTO;
	problem = parse_protos(fields[KEY_PROTO], pattern);
	for (unsigned end = 0; end < ENDS && !problem; end++) {
		notes->bad_field = end == END_SRC ? KEY_SPORT : KEY_DPORT;
		problem = parse_end_ports(fields[notes->bad_field], end,
		                          port_need_of(pattern, options->key_options), pattern,
		                          notes);
	}
	if (problem || !options->key_options.zone || is_any(fields[KEY_ZONE]))
		return problem;
	notes->bad_field = KEY_ZONE;
	pattern->has_zone = true;
	return parse_zone(fields[KEY_ZONE], &pattern->zone);
}

bool rule_pattern_add_port(struct rule_pattern *pattern, const char *text)
{
	uint64_t port;

	if (!parse_number(text, PORT_NUMBER_MAX - 1, &port))
		return is_any(text);
	pattern->context |= rule_context((uint8_t)port, 0, false);
	pattern->context_mask |= rule_context(UINT8_MAX, 0, false);
	return true;
}

const char *read_tcp_flags(const char *text, uint8_t *flags)
{
	static const char letters[] = TCP_FLAG_LETTERS;
	const char *letter;

	for (*flags = 0; *text && (letter = strchr(letters, toupper((unsigned char)*text))); text++)
		*flags |= 1U << (letter - letters);
	return text;
}

bool rule_pattern_add_flags(struct rule_pattern *pattern, const char *text)
{
	uint8_t set;
	const char *end = read_tcp_flags(text, &set);
	uint8_t asked = set;

	if (is_any(text))
		return true;
	if (*end == '/')
		end = read_tcp_flags(end + 1, &asked);
	if (*end || asked == 0 || set & ~asked)
		return false;
	pattern->context |= rule_context(0, set, true);
	pattern->context_mask |= rule_context(0, asked, true);
	return true;
}
