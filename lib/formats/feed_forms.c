/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_forms.h"

#include <stdio.h>

#include "packet/prefix_text.h"
#include "text/text.h"

#define TOR_ADDRESS "ExitAddress "
#define OCTETS "%3[0-9].%3[0-9].%3[0-9].%3[0-9]"

static bool starts_with(const char *line, const char *start)
{
	return strncmp(line, start, strlen(start)) == 0;
}

static bool holds_no_entry(const char *line)
{
	static const char *const starts[] = {"ExitNode ",       "Published ",  "LastStatus ",
	                                     "@type tordnsel ", "Downloaded ", "Start\tEnd\t"};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (starts_with(line, starts[i]))
			return true;
	}
	return false;
}

/* DShield has padded its octets with zeros, and means them as decimal. */
static bool read_dshield_address(const char **text, uint32_t *address)
{
	char octets[4][4];
	uint64_t octet;
	int size = 0;

	if (sscanf(*text, OCTETS "%*1[\t]%n", octets[0], octets[1], octets[2], octets[3], &size) !=
	            4 ||
	    size == 0)
		return false;
	*text += size;
	*address = 0;
	for (size_t i = 0; i < ARRAY_SIZE(octets); i++) {
		if (!parse_number(octets[i], UINT8_MAX, &octet))
			return false;
		*address = *address << 8 | (uint32_t)octet;
	}
	return true;
}

/* A row starts with the first address, the last and the length, which must all agree. */
static void shorten_dshield_row(char *line)
{
	const char *tab = strchr(line, '\t');
	const char *rest = line;
	char text[ADDRESS_TEXT_SIZE];
	char digits[4];
	uint64_t length;
	uint32_t first;
	uint32_t last;
	uint32_t host_bits;

	if (!tab || !strchr(tab, '.') || !read_dshield_address(&rest, &first) ||
	    !read_dshield_address(&rest, &last) || sscanf(rest, "%3[^\t]", digits) != 1 ||
	    !parse_number(digits, 32, &length))
		return;
	host_bits = (uint32_t)((uint64_t)UINT32_MAX >> length);
	if ((first & host_bits) != 0 || last != (first | host_bits))
		return;
	first = htonl(first);
	format_address(text, FAMILY_IPV4, (const uint8_t *)&first);
	*append_number(stpcpy(stpcpy(line, text), "/"), length) = '\0';
}

char *feed_entry_of(char *line)
{
	if (*line >= '0' && *line <= '9') {
		shorten_dshield_row(line);
	} else if (holds_no_entry(line)) {
		*line = '\0';
	} else if (starts_with(line, TOR_ADDRESS)) {
		char *address = trim(line + strlen(TOR_ADDRESS));

		return strsep(&address, " ");
	}
	return line;
}

/* As in "64496 | NAME | 192.0.2.1 | 2026-01-01 10:00:00 | sshpwauth". The number may be NA. */
char *feed_dataplane_entry(char *copy, const char *line)
{
	const char *bar = line + strspn(line, "0123456789NA ");

	for (bar = *bar == '|' ? bar : NULL; bar; bar = strchr(bar + 1, '|')) {
		int size = 0;

		if (sscanf(bar, "| %63[^| ] | %*4[0-9]-%*2[0-9]-%n", copy, &size) == 1 && size > 0)
			return copy;
	}
	return NULL;
}
