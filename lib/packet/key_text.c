/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/key_text.h"

#include <fnmatch.h>
#include <nettle/base64.h>
#include <nettle/sha1.h>

#include "text/text.h"

const char *const key_field_names[KEY_FIELDS] = {"proto", "src", "sport", "dst", "dport", "zone"};

static bool matches(const char *text, const char *pattern)
{
	/* Matching backtracks, and no damaged port is longer. */
	return strlen(text) <= sizeof("2000-01-01 00:00:00") &&
	       fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

const char *port_damage(const char *text)
{
	if (matches(text, "?([0-9])[0-9]@([,.' ]|\u00a0|\u202f)[0-9][0-9][0-9]"))
		return "has a thousands separator, or is a list; give one port, in digits alone";
	if (matches(text, "[0-9][.,]+([0-9])[Ee]+*"))
		return "has an exponent, which may hide digits; " FORMAT_AS_TEXT;
	if (matches(text, "+([0-9])[-/.]+([0-9])[-/.]+([0-9])*") ||
	    matches(text, "+([0-9])@(-|. )[A-Z][a-z][a-z]") ||
	    matches(text, "[A-Z][a-z][a-z][- ]+([0-9])"))
		return "is a date, as a spreadsheet makes of a range; " FORMAT_AS_TEXT;
	return NULL;
}

const char *parse_port(const char *text, uint16_t *port)
{
	const char *damage;
	uint64_t number;

	if (parse_number(text, UINT16_MAX, &number)) {
		*port = (uint16_t)number;
		return NULL;
	}
	damage = port_damage(text);
	return damage ? damage : "is not a port; use a number from 0 to 65535";
}

bool names_a_port(const char *text)
{
	return text[strspn(text, "0.-")] != '\0';
}

static const char *parse_flow_port(const char *text, const struct flow_key *key, uint16_t *port,
                                   struct key_notes *notes)
{
	if (proto_has_ports(key->proto))
		return parse_port(text, port);
	if (key->has_icmp_type)
		return parse_port(text, port) || *port > UINT8_MAX ? ICMP_NUMBER_PROBLEM : NULL;
	notes->ports_ignored |= names_a_port(text);
	return NULL;
}

/* nfdump has 0 for sport, and for dport 256 * type + code, or in later releases type.code. */
static bool parse_nfdump_icmp(const char *const fields[KEY_FIELDS], struct flow_key *key)
{
	const char *dport = fields[KEY_DPORT];
	char parts[2][4];
	uint64_t type = 0;
	uint64_t code;

	if (strcmp(fields[KEY_SPORT], "0") != 0 ||
	    !(sscanf(dport, "%3[0-9].%3[0-9]%c", parts[0], parts[1], &(char){0}) == 2
	              ? parse_number(parts[0], UINT8_MAX, &type) &&
	                        parse_number(parts[1], UINT8_MAX, &code)
	              : parse_number(dport, UINT16_MAX, &code)))
		return false;
	key->sport = (uint16_t)(type | code >> 8);
	key->dport = (uint8_t)code;
	return true;
}

/* Notes the field that a problem would be about. */
static const char *take(const char *const fields[], enum key_field field, struct key_notes *notes)
{
	notes->bad_field = field;
	return fields[field];
}

const char *flow_key_parse(const char *const fields[KEY_FIELDS], struct key_options options,
                           struct flow_key *key, struct key_notes *notes)
{
	struct prefix src;
	struct prefix dst;
	const char *problem;
	uint64_t zone = 0;
	uint8_t proto;

	notes->ports_ignored = false;
	if ((problem = parse_address(take(fields, KEY_SRC, notes), &src)) ||
	    (problem = parse_address(take(fields, KEY_DST, notes), &dst)))
		return problem;
	if (src.family != dst.family)
		return "is not of the same family as src; give two IPv4 or two IPv6 addresses";
	if ((problem = parse_proto(take(fields, KEY_PROTO, notes), src.family, &proto)))
		return problem;
	if (options.zone && *take(fields, KEY_ZONE, notes) &&
	    !parse_number(fields[KEY_ZONE], CUCKOOFLOW_ZONE_MAX, &zone))
		return "is not a zone; use a number from 0 to 16777215, which for two VLAN tags is "
		       "the outer times 4096 plus the inner";
	flow_key_set(key, src.family, proto, src.bytes, 0, dst.bytes, 0);
	flow_key_qualify(key, options, (uint32_t)zone);

	if (key->has_icmp_type && parse_nfdump_icmp(fields, key))
		return NULL;
	if ((problem = parse_flow_port(take(fields, KEY_SPORT, notes), key, &key->sport, notes)))
		return problem;
	notes->bad_field = KEY_DPORT;
	if (key->has_icmp_type && strchr(fields[KEY_DPORT], '.') && !strchr(fields[KEY_SPORT], '.'))
		return ICMP_NUMBER_PROBLEM; /* 8.0 could be type 8, or code 8 */
	return parse_flow_port(fields[KEY_DPORT], key, &key->dport, notes);
}

static char *format_endpoint(char *at, const struct flow_key *key, const uint8_t *address,
                             uint16_t port)
{
	char text[ADDRESS_TEXT_SIZE];

	format_address(text, key->family, address);
	if (!proto_has_ports(key->proto))
		return stpcpy(at, text);
	return at + sprintf(at, key->family == FAMILY_IPV6 ? "[%s]:%u" : "%s:%u", text, port);
}

const char *flow_key_display(char text[KEY_DISPLAY_SIZE], const struct flow_key *key,
                             bool both_ways)
{
	const char *name = proto_name(key->proto);
	char *at = text + (name ? sprintf(text, "%s ", name) : sprintf(text, "%u ", key->proto));

	at = stpcpy(format_endpoint(at, key, flow_key_src(key), key->sport),
	            both_ways ? " <> " : " > ");
	at = format_endpoint(at, key, flow_key_dst(key), key->dport);
	if (key->has_icmp_type)
		at += sprintf(at, " type %u code %u", key->sport, key->dport);
	if (key->zone)
		sprintf(at, " zone %u", key->zone);
	return text;
}

const char *format_community_id(char text[COMMUNITY_ID_SIZE], const struct flow_key *key)
{
	struct flow_key ordered = flow_key_canonical(key);
	int counterpart = key->has_icmp_type ? icmp_counterpart(key->proto, ordered.sport) : -1;
	uint16_t dport = counterpart < 0 ? ordered.dport : (uint16_t)counterpart;
	const uint8_t tail[] = {key->proto,
	                        0,
	                        (uint8_t)(ordered.sport >> 8),
	                        (uint8_t)ordered.sport,
	                        (uint8_t)(dport >> 8),
	                        (uint8_t)dport};
	/* The specification leaves out the ports of DCCP and UDP-Lite. */
	bool with_ports = key->proto == IPPROTO_TCP || key->proto == IPPROTO_UDP ||
	                  key->proto == IPPROTO_SCTP || key->has_icmp_type;
	uint8_t block[SHA1_BLOCK_SIZE] = {0};
	uint8_t *end = block + 2; /* the seed */
	struct sha1_ctx sha1;

	memset(text, 0, COMMUNITY_ID_SIZE);
	if (proto_is_icmp(key->proto) && !key->has_icmp_type)
		return text;
	/* It all fits one block, which is quicker to pad here than through sha1_digest(). */
	end = mempcpy(end, ordered.addresses, 2 * address_size(key->family));
	end = with_ports ? mempcpy(end, tail, sizeof(tail)) : mempcpy(end, tail, 2);
	*end = 0x80;
	memcpy(block + sizeof(block) - 2, &(uint16_t){htons((uint16_t)(8 * (end - block)))}, 2);
	sha1_init(&sha1);
	nettle_sha1_compress(sha1.state, block);
	for (size_t i = 0; i < ARRAY_SIZE(sha1.state); i++)
		sha1.state[i] = htonl(sha1.state[i]);
	base64_encode_raw(stpcpy(text, "1:"), SHA1_DIGEST_SIZE, (const uint8_t *)sha1.state);
	return text;
}
