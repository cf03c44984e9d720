/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/names.h"

#include <ctype.h>
#include <netdb.h>

#include "packet/parse.h"
#include "text/text.h"

int service_port(const char *name)
{
	struct servent *found = NULL;
	struct servent service;
	char lower[64] = "";
	char room[1024];

	for (size_t i = 0; name[i] && i < sizeof(lower) - 1; i++)
		lower[i] = (char)tolower((unsigned char)name[i]);
	getservbyname_r(lower, NULL, &service, room, sizeof(room), &found);
	return found ? ntohs(found->s_port) : -1;
}

int icmp_type_named(const char *name, bool is_icmpv6)
{
	/* As nftables has them. */
	static const struct {
		const char *name;
		int types[2];
	} names[] = {
		{"echo-reply", {0, 129}},
		{"destination-unreachable", {3, 1}},
		{"source-quench", {4, -1}},
		{"redirect", {5, -1}},
		{"echo-request", {8, 128}},
		{"router-advertisement", {9, -1}},
		{"router-solicitation", {10, -1}},
		{"time-exceeded", {11, 3}},
		{"parameter-problem", {12, 4}},
		{"timestamp-request", {13, -1}},
		{"timestamp-reply", {14, -1}},
		{"info-request", {15, -1}},
		{"info-reply", {16, -1}},
		{"address-mask-request", {17, -1}},
		{"address-mask-reply", {18, -1}},
		{"packet-too-big", {-1, 2}},
		{"mld-listener-query", {-1, 130}},
		{"mld-listener-report", {-1, 131}},
		{"mld-listener-done", {-1, 132}},
		{"mld-listener-reduction", {-1, 132}},
		{"nd-router-solicit", {-1, 133}},
		{"nd-router-advert", {-1, 134}},
		{"nd-neighbor-solicit", {-1, 135}},
		{"nd-neighbor-advert", {-1, 136}},
		{"nd-redirect", {-1, 137}},
		{"router-renumbering", {-1, 138}},
		{"ind-neighbor-solicit", {-1, 141}},
		{"ind-neighbor-advert", {-1, 142}},
		{"mld2-listener-report", {-1, 143}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(name, names[i].name) == 0)
			return names[i].types[is_icmpv6];
	}
	return -1;
}

int read_yes_or_no(const char *word)
{
	if (strcasecmp(word, "yes") == 0 || strcasecmp(word, "true") == 0)
		return true;
	return strcasecmp(word, "no") == 0 || strcasecmp(word, "false") == 0 ? false : -1;
}

const char *read_tcp_flags(const char *text, uint8_t *flags)
{
	static const char *const names[] = {"fin", "syn", "rst", "psh", "ack",
	                                    "urg", "ece", "cwr", "all", "none"};
	static const char letters[] = TCP_FLAG_LETTERS;

	for (*flags = 0; *(text += strspn(text, " ,")); text++) {
		const char *letter = strchr(letters, toupper((unsigned char)*text));
		size_t i = 0;

		while (i < ARRAY_SIZE(names) &&
		       (strcspn(text, " ,/") != strlen(names[i]) ||
		        strncasecmp(text, names[i], strlen(names[i])) != 0))
			i++;
		if (i < ARRAY_SIZE(names)) {
			*flags |= i == 8 ? UINT8_MAX : 1U << i;
			text += strlen(names[i]) - 1;
		} else if (letter) {
			*flags |= 1U << (letter - letters);
		} else {
			break;
		}
	}
	return text;
}
