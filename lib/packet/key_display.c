/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/key_display.h"

#include <stdio.h>

#include "packet/key_text.h"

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
