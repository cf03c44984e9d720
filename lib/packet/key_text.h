/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flow keys to and from text. A parser returns NULL, or what is wrong, in words that follow the
 * quoted value in a message: "sport '70000' is not a port; ...".
 */
#ifndef PACKET_KEY_TEXT_H
#define PACKET_KEY_TEXT_H

#include "packet/key.h"

#define ADDRESS_TEXT_SIZE INET6_ADDRSTRLEN
#define COMMUNITY_ID_SIZE 31
#define ICMP_NUMBER_PROBLEM \
	"is not an ICMP type or code; give the type as sport and the code as dport, from 0 to 255"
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

struct address {
	enum ip_family family;
	uint8_t bytes[16];
};

struct key_notes {
	enum key_field bad_field;
	bool ports_ignored; /* ports were given for a protocol that has none */
};

/* The name "icmp" means ICMPv6 beside IPv6 addresses, as it does in Zeek's logs. */
const char *parse_proto(const char *text, enum ip_family family, uint8_t *proto);
const char *parse_address(const char *text, struct address *address);
const char *parse_port(const char *text, uint16_t *port);
/* What a spreadsheet has done to a port or a range, if it shows. */
const char *port_damage(const char *text);
/* Whether it says more than "no port", as an ICMP type and code do. */
bool names_a_port(const char *text);

/* Without zones, that field is not read. */
const char *flow_key_parse(const char *const fields[KEY_FIELDS], struct key_options options,
                           struct flow_key *key, struct key_notes *notes);

/* NULL for a protocol that is known only by its number. */
const char *proto_name(uint8_t proto);
/* In RFC 5952 form, with no terminator. Returns the end. */
char *append_address(char *at, enum ip_family family, const uint8_t *bytes);
/* The same as a string. Returns `text`. */
const char *format_address(char text[ADDRESS_TEXT_SIZE], enum ip_family family,
                           const uint8_t *bytes);
/* Community ID version 1 with seed 0. Empty for ICMP, unless the key has its type. */
const char *format_community_id(char text[COMMUNITY_ID_SIZE], const struct flow_key *key);

#endif
