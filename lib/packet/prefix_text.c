/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/prefix_text.h"

#include "text/text.h"

/* Parses the first `size` bytes of `text`. */
static const char *parse_leading_address(const char *text, size_t size, struct address *address)
{
	char copy[ADDRESS_TEXT_SIZE] = "";

	if (size < sizeof(copy))
		memcpy(copy, text, size);
	return parse_address(copy, address);
}

/* Recognises the forms that other tools accept, to give each its own remedy. */
static const char *foreign_form(const char *text)
{
	struct address address;

	if (strchr(text, '-') && !parse_leading_address(text, strcspn(text, " \t-"), &address))
		return "is a range; write it as prefixes, such as 192.0.2.0/25";
	if (strchr(text, ':') && !parse_leading_address(text, strcspn(text, ":"), &address))
		return "has a port; give the address alone";
	return NULL;
}

static const char *parse_length(const char *text, enum ip_family family, uint64_t *length)
{
	if (strchr(text, '.'))
		return "has a netmask; give the length instead, as in 192.0.2.0/24";
	if (parse_number(text, 8 * address_size(family), length))
		return NULL;
	return family == FAMILY_IPV4 ? "needs a length from 0 to 32, as in 192.0.2.0/24"
	                             : "needs a length from 0 to 128, as in 2001:db8::/32";
}

const char *prefix_parse(const char *text, struct prefix *prefix, bool *masked)
{
	size_t size = strcspn(text, "/");
	struct address address;
	const char *problem = parse_leading_address(text, size, &address);
	uint64_t length = 8 * address_size(address.family);

	if (problem) {
		const char *closer = foreign_form(text);

		return closer ? closer : problem;
	}
	if (text[size] == '/')
		problem = parse_length(text + size + 1, address.family, &length);
	if (problem)
		return problem;
	prefix->family = (uint8_t)address.family;
	memcpy(prefix->bytes, address.bytes, sizeof(prefix->bytes));
	*masked = prefix_shorten(prefix, (unsigned)length);
	return NULL;
}

const char *prefix_format(char text[PREFIX_TEXT_SIZE], const struct prefix *prefix)
{
	char *at = append_address(text, prefix->family, prefix->bytes);

	*(prefix_is_host(prefix) ? at : append_number(stpcpy(at, "/"), prefix->length)) = '\0';
	return text;
}
