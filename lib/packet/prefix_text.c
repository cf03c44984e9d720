/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses, prefixes and ranges as text. */
#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>

#include "packet/key_text.h"
#include "text/text.h"

static bool has_padded_octet(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (*at == '0' && (at == text || at[-1] == '.') && at[1] >= '0' && at[1] <= '9')
			return !strchr(text, ':');
	}
	return false;
}

const char *parse_address(const char *text, struct prefix *address)
{
	const enum ip_family family = strchr(text, ':') ? FAMILY_IPV6 : FAMILY_IPV4;

	*address = (struct prefix){.length = 8 * address_size(family), .family = family};
	if (inet_pton(family == FAMILY_IPV6 ? AF_INET6 : AF_INET, text, address->bytes) == 1)
		return NULL;
	if (strlen(text) > 6 && !strchr(text, '.') && text[strspn(text, "0123456789,E+")] == '\0')
		return "is a number, as a spreadsheet can make of an address; " FORMAT_AS_TEXT;
	if (has_padded_octet(text))
		return "has a leading zero, which some tools read as octal; remove the zero";
	if (strchr(text, '/'))
		return "is a prefix, but a flow is exact; give one address, or use --rules";
	if (strcasecmp(text, "any") == 0)
		return "is not an address; give one, as only --rules has wildcards";
	return "is not an IP address; write it as 192.0.2.1 or 2001:db8::1";
}

/* Parses the first `size` bytes of `text`. */
static const char *parse_leading_address(const char *text, size_t size, struct prefix *address)
{
	char copy[ADDRESS_TEXT_SIZE] = "";

	if (size < sizeof(copy))
		memcpy(copy, text, size);
	return parse_address(copy, address);
}

const char *prefix_parse(const char *text, struct prefix *prefix, bool *masked)
{
	const char *slash = strchrnul(text, '/');
	const char *problem = parse_leading_address(text, (size_t)(slash - text), prefix);
	uint64_t length = prefix->length;

	/* Forms that other tools accept have remedies of their own. */
	if (problem && strchr(text, '-') &&
	    !parse_leading_address(text, strcspn(text, " \t-"), prefix))
		return "is a range; write it as prefixes, such as 192.0.2.0/25";
	if (problem && strchr(text, ':') &&
	    !parse_leading_address(text, strcspn(text, ":"), prefix))
		return "has a port; give the address alone";
	if (problem)
		return problem;
	if (strchr(slash, '.'))
		return "has a netmask; give the length instead, as in 192.0.2.0/24";
	if (*slash && !parse_number(slash + 1, prefix->length, &length))
		return prefix->family == FAMILY_IPV4
		               ? "needs a length from 0 to 32, as in 192.0.2.0/24"
		               : "needs a length from 0 to 128, as in 2001:db8::/32";
	*masked = prefix_shorten(prefix, (unsigned)length);
	return NULL;
}

const char *address_range_parse(const char *text, struct address_range *range)
{
	const char *dash = strchr(text, '-');
	char first[2 * PREFIX_TEXT_SIZE];
	const char *problem;

	*range = (struct address_range){.has_two_ends = dash != NULL};
	if (dash)
		snprintf(first, sizeof(first), "%.*s", (int)(dash - text), text);
	problem = prefix_parse(dash ? trim(first) : text, &range->first, &range->masked);
	range->last = range->first;
	if (problem || !dash)
		return problem;
	if (prefix_parse(dash + 1 + strspn(dash + 1, BLANKS), &range->last, &range->masked) ||
	    range->first.family != range->last.family || !prefix_is_host(&range->first) ||
	    !prefix_is_host(&range->last))
		return "is not a range; give two whole addresses of one family, as in "
		       "192.0.2.1-192.0.2.9";
	return prefix_order(&range->first, range->last.bytes) < 0
	               ? "runs backwards; put the lower address first"
	               : NULL;
}

bool resembles_address(const char *text)
{
	struct prefix address;
	unsigned dots = 0;
	size_t size;

	text += strspn(text, " \t[");
	size = strspn(text, "0123456789.");
	for (size_t i = 0; i < size; i++)
		dots += text[i] == '.';
	if (dots == 3 && text[size - 1] != '.' && !isalpha((unsigned char)text[size]))
		return true;
	size = strcspn(text, "/-] \t");
	return memchr(text, ':', size) && !parse_leading_address(text, size, &address);
}

char *append_address(char *at, enum ip_family family, const uint8_t *bytes)
{
	static const uint8_t zeros[12];

	if (family == FAMILY_IPV4) {
		const uint8_t octets[] = {bytes[0], bytes[1], bytes[2], bytes[3]};

		/* inet_ntop() goes through sprintf(), which would dominate an export. */
		for (unsigned i = 0; i < 4; i++) {
			const uint32_t octet = octets[i];
			const uint32_t digits =
				octet / 100 | octet / 10 % 10 << 8 | octet % 10 << 16;
			const unsigned skipped = (octet < 100) + (octet < 10);

			/* "000." without the leading zeros, and without a branch. */
			memcpy(at, &(uint32_t){htole32((digits | 0x2e303030) >> 8 * skipped)}, 4);
			at += 4 - skipped;
		}
		return at - 1;
	}
	/* inet_ntop() gives these a dotted form that has been deprecated. */
	if (memcmp(bytes, zeros, sizeof(zeros)) == 0 && (bytes[12] || bytes[13]))
		return at + snprintf(at, ADDRESS_TEXT_SIZE, "::%x:%x", bytes[12] << 8 | bytes[13],
		                     bytes[14] << 8 | bytes[15]);
	return at + strlen(inet_ntop(AF_INET6, bytes, at, ADDRESS_TEXT_SIZE));
}

const char *format_address(char text[ADDRESS_TEXT_SIZE], enum ip_family family,
                           const uint8_t *bytes)
{
	*append_address(text, family, bytes) = '\0';
	return text;
}

const char *prefix_format(char text[PREFIX_TEXT_SIZE], const struct prefix *prefix)
{
	char *at = append_address(text, prefix->family, prefix->bytes);

	*(prefix_is_host(prefix) ? at : append_number(stpcpy(at, "/"), prefix->length)) = '\0';
	return text;
}
