/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_fields.h"

#include <ctype.h>

#include "packet/key_text.h"
#include "text/text.h"

/* In lower case, and with nothing between the words of a name. */
static const char *const names[] = {
	[FIELD_ADDRESS] = " ip ips ipv4 ipv6 ipaddr ipaddress ipaddresses address addresses cidrs "
			  "prefixes ipprefix ipv4prefix ipv6prefix iprange srcip dstip ioc "
			  "iocvalue indicator network ",
	[FIELD_PREFIX] = " cidr prefix ",
	[FIELD_REMARK] = " comment comments description note notes reason reference references "
			 "tags hostname rdns ptr asname malware reporter version synctoken port "
			 "dstport count hits score ",
	[FIELD_TYPE] = " type ioctype indicatortype ",
	[FIELD_LENGTH] = " prefixlen prefixlength prefixbits prefixsize pfxlen plen cidrlen "
			 "cidrlength mask masklen masklength maskbits netmask networkmask "
			 "subnetmask wildcard wildcardmask ",
	[FIELD_SIZE] = " len length bits subnet ",
};

enum field_role field_role(const char *name)
{
	char word[24] = " ";
	size_t length = 1;

	for (; *name && length < sizeof(word) - 2; name++) {
		if (isalnum((unsigned char)*name))
			word[length++] = (char)tolower((unsigned char)*name);
	}
	word[length] = ' ';
	for (unsigned role = FIELD_ADDRESS; role < ARRAY_SIZE(names); role++) {
		if (strstr(names[role], word))
			return role;
	}
	return FIELD_UNKNOWN;
}

bool resembles_address(const char *text)
{
	char head[ADDRESS_TEXT_SIZE];
	struct address address;
	unsigned dots = 0;
	size_t size;

	text += strspn(text, " \t[");
	size = strspn(text, "0123456789.");
	for (size_t i = 0; i < size; i++)
		dots += text[i] == '.';
	if (dots == 3 && text[size - 1] != '.' && !isalpha((unsigned char)text[size]))
		return true;
	size = strcspn(text, "/-] \t");
	if (size >= sizeof(head) || !memchr(text, ':', size))
		return false;
	*(char *)mempcpy(head, text, size) = '\0';
	return !parse_address(head, &address);
}

bool is_other_type(const char *type)
{
	static const char *const words[] = {"domain", "hostname", "url",  "hash",
	                                    "md5",    "sha",      "mail", "envelope"};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasestr(type, words[i]))
			return true;
	}
	return false;
}
