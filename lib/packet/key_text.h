/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flow keys, their parts and prefixes to and from text. A parser returns NULL, or what is wrong, in
 * words that follow the quoted value in a message: "sport '70000' is not a port; ...".
 */
#ifndef PACKET_KEY_TEXT_H
#define PACKET_KEY_TEXT_H

#include "packet/prefix.h"

#define ADDRESS_TEXT_SIZE INET6_ADDRSTRLEN
#define PREFIX_TEXT_SIZE (ADDRESS_TEXT_SIZE + sizeof("/128"))
#define KEY_DISPLAY_SIZE 160
#define COMMUNITY_ID_SIZE 31
#define ICMP_NUMBER_PROBLEM \
	"is not an ICMP type or code; give the type as sport and the code as dport, from 0 to 255"
#define PREFIX_MASKED_WARNING \
	"has host bits set; taking the whole prefix, here and in lines like it (for one host, " \
	"leave out the length)"
#define FORMAT_AS_TEXT "format the column as text, and enter the value again"
#define ZEEK_OTHER_PROTO "unknown_transport"

enum key_field {
	KEY_PROTO,
	KEY_SRC,
	KEY_SPORT,
	KEY_DST,
	KEY_DPORT,
	TUPLE_FIELDS,
	KEY_ZONE = TUPLE_FIELDS, /* it may be left out */
	KEY_FIELDS,
};

extern const char *const key_field_names[KEY_FIELDS];

struct key_notes {
	enum key_field bad_field;
	bool ports_ignored; /* ports were given for a protocol that has none */
};

/* An address, a prefix, or two addresses with a hyphen between them. */
struct address_range {
	struct prefix first;
	struct prefix last; /* the same, unless it has two ends */
	bool has_two_ends;
	bool masked;
};

/* It gives a prefix of full length. */
const char *parse_address(const char *text, struct prefix *address);
/* Also takes a bare address. `masked` tells whether bits past the length had to be cleared. */
const char *prefix_parse(const char *text, struct prefix *prefix, bool *masked);
const char *address_range_parse(const char *text, struct address_range *range);
/* Also true for an address with a flaw, so that it is refused and not passed over. */
bool resembles_address(const char *text);

/* The name "icmp" means ICMPv6 beside IPv6 addresses, as it does in Zeek's logs. */
const char *parse_proto(const char *text, enum ip_family family, uint8_t *proto);
const char *parse_port(const char *text, uint16_t *port);
/* What a spreadsheet has done to a port or a range, if it shows. */
const char *port_damage(const char *text);
/* Whether it says more than "no port", as an ICMP type and code do. */
bool names_a_port(const char *text);

/* Without zones, that field is not read. */
const char *flow_key_parse(const char *const fields[KEY_FIELDS], struct key_options options,
                           struct flow_key *key, struct key_notes *notes);

/* These three take any letter case, and return -1 for a name that they do not know. */
int service_port(const char *name);
int icmp_type_named(const char *name, bool is_icmpv6);
int read_yes_or_no(const char *word);

/* Letters of FSRPAUEC, or names such as SYN, with commas or spaces between. Returns their end. */
const char *read_tcp_flags(const char *text, uint8_t *flags);

/* NULL for a protocol that is known only by its number. */
const char *proto_name(uint8_t proto);
/* In RFC 5952 form, with no terminator. Returns the end. */
char *append_address(char *at, enum ip_family family, const uint8_t *bytes);
/* The same as a string. Returns `text`. */
const char *format_address(char text[ADDRESS_TEXT_SIZE], enum ip_family family,
                           const uint8_t *bytes);
/* A host has no length. Returns `text`. */
const char *prefix_format(char text[PREFIX_TEXT_SIZE], const struct prefix *prefix);
/* For people: tcp 192.0.2.1:40000 > 198.51.100.7:443. Returns `text`. */
const char *flow_key_display(char text[KEY_DISPLAY_SIZE], const struct flow_key *key,
                             bool both_ways);
/* Community ID version 1 with seed 0. Empty for ICMP, unless the key has its type. */
const char *format_community_id(char text[COMMUNITY_ID_SIZE], const struct flow_key *key);

#endif
