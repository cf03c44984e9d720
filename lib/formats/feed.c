/* SPDX-License-Identifier: BSD-3-Clause */
/* What all forms of a feed share: from an entry's text, and the fields beside it, to prefixes. */
#include "formats/feed.h"

#include <ctype.h>
#include <sys/param.h>

#include "text/input.h"

#define ENTRY_SIZE 128U
#define SHORTEST_USUAL_LENGTH 8

/* Splits what follows the # in place. */
static bool choose(struct feed *feed, char *paths)
{
	while (paths && feed->choice_count < FEED_CHOICES_MAX) {
		const char *path = trim(strsep(&paths, ","));

		if (!*path)
			return false;
		feed->choices[feed->choice_count++] = path;
	}
	return !paths;
}

void feed_read(struct feed *feed, const char *given, struct problems *problems)
{
	char paths[PATH_MAX];
	char file[PATH_MAX];
	const char *name = list_file_name(given, file);

	snprintf(paths, sizeof(paths), "%s", given + strlen(name));
	if (*paths && !choose(feed, paths + 1))
		problem_at(problems, given, 0,
		           "a path after the # is empty, or there are more than 64; give "
		           "FILE#PATH[,PATH]");
	else
		feed->source = source_open(name, NULL, problems);
	if (!feed->source)
		return;
	(source_json_opening(feed->source) ? feed_read_json : feed_read_lines)(feed);
	feed->source->at->line = feed->first_doubt;
	if (feed->doubt > 0)
		give_up_at(
			feed->source->at,
			"the numbers beside the addresses look like prefix lengths; put / before "
			"the length, or name their column prefix_length or count");
	source_close(feed->source);
}

/* In lower case, and with nothing between the words of a name. */
static const char *const names[] = {
	[ROLE_ADDRESS] = " ip ips ipv4 ipv6 ipaddr ipaddress ipaddresses address addresses cidrs "
			 "prefixes ipprefix ipv4prefix ipv6prefix iprange srcip dstip ioc "
			 "iocvalue indicator network ",
	[ROLE_PREFIX] = " cidr prefix ",
	[ROLE_REMARK] = " comment comments description note notes reason reference references "
			"tags hostname rdns ptr asname malware reporter version synctoken port "
			"dstport count hits score ",
	[ROLE_TYPE] = " type ioctype indicatortype ",
	[ROLE_LENGTH] =
		" prefixlen prefixlength prefixbits prefixsize pfxlen plen cidrlen cidrlength mask "
		"masklen masklength maskbits netmask networkmask subnetmask wildcard wildcardmask ",
	[ROLE_SIZE] = " len length bits subnet ",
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
	for (unsigned role = ROLE_ADDRESS; role < ARRAY_SIZE(names); role++) {
		if (strstr(names[role], word))
			return role;
	}
	return ROLE_UNKNOWN;
}

void feed_warn_of_type(struct feed *feed, const char *type)
{
	warn_once(feed->source->at,
	          "'%.80s' is not a type of address to list, so entries like this one are left "
	          "out; a feed of addresses alone avoids this warning",
	          type);
}

bool feed_has_other_type(struct feed *feed)
{
	static const char *const words[] = {"domain", "hostname", "url",  "hash",
	                                    "md5",    "sha",      "mail", "envelope"};

	for (unsigned i = 0; i < feed->field_count; i++) {
		for (size_t k = 0; feed->roles[i] == ROLE_TYPE && k < ARRAY_SIZE(words); k++) {
			if (strcasestr(feed->fields[i], words[k])) {
				feed_warn_of_type(feed, feed->fields[i]);
				return true;
			}
		}
	}
	return false;
}

static bool parse_mask(const char *text, uint64_t *length)
{
	struct prefix mask;

	if (parse_address(text, &mask))
		return false;
	*length = 0;
	for (size_t i = 0; i < sizeof(mask.bytes); i++)
		*length += (unsigned)__builtin_popcount(mask.bytes[i]);
	return !prefix_shorten(&mask, (unsigned)*length);
}

bool is_netmask(const char *text)
{
	uint64_t length;

	return strncmp(text, "255.", 4) == 0 && parse_mask(text, &length) && length < 32;
}

static bool is_meant_as_length(const char *text, enum field_role role, const struct prefix *host)
{
	uint64_t length;

	/* A host may leave its length empty, but what ends in 0 is more likely a network. */
	if (role == ROLE_LENGTH)
		return *text || host->bytes[host->length / 8 - 1] == 0;
	return is_netmask(text) || ((*text == '/' || role == ROLE_SIZE || role == ROLE_PREFIX) &&
	                            parse_number(text + (*text == '/'), host->length, &length));
}

/* The length that a number or mask gives, if the address has no bit set past it. Otherwise -1. */
static int fitting_length(const char *text, struct prefix host)
{
	uint64_t length;

	if (!parse_number(text + (*text == '/'), UINT32_MAX, &length) && !parse_mask(text, &length))
		return -1;
	return length <= host.length && !prefix_shorten(&host, (unsigned)length) ? (int)length : -1;
}

/* For an address that `own` gives alone. Returns false having reported why. */
static bool take_length(struct feed *feed, struct prefix *entry, const char *own)
{
	const struct prefix host = *entry;
	char address[PREFIX_TEXT_SIZE];
	bool has_length = false;
	bool has_number = false;
	int shortest = INT_MAX; /* of the unnamed numbers that could be its length */

	for (unsigned i = 0; i < feed->field_count; i++) {
		const char *text = feed->fields[i];
		int length;

		if (text == own || feed->roles[i] == ROLE_REMARK)
			continue;
		if (is_meant_as_length(text, feed->roles[i], &host)) {
			length = fitting_length(text, host);
			if (length < 0 || (has_length && length != entry->length))
				return refuse_at(
					feed->source->at,
					"'%.80s' does not fit %s as its prefix length or mask; "
					"mend it, or if it means something else, rename or remove "
					"that field",
					text, prefix_format(address, &host));
			entry->length = (uint8_t)length;
			has_length = true;
		} else if (parse_number(text, UINT32_MAX, &(uint64_t){0})) {
			length = fitting_length(text, host);
			shortest =
				length < SHORTEST_USUAL_LENGTH ? shortest : MIN(shortest, length);
			has_number = true;
		}
	}
	if (has_number && !has_length)
		feed->doubt += (shortest < host.length) - (shortest > host.length);
	if (feed->doubt > 0 && !feed->first_doubt)
		feed->first_doubt = feed->source->at->line;
	return true;
}

static void add_prefix(struct feed *feed, struct prefix prefix, const char *text)
{
	struct place *at = feed->source->at;

	if (prefix.length == 0)
		warn_once(at,
		          "'%.80s' covers every address of its family; remove it unless that is "
		          "meant",
		          text);
	if (prefix_unmap(&prefix))
		warn_once(at,
		          "'%.80s' is IPv4-mapped; taking it as IPv4, here and in lines like it",
		          text);
	if (!at->gave_up)
		feed->add(feed->context, &prefix, at);
}

/* Adds the fewest prefixes that make up the part of the range that lies in `block`. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as an address has bits */
static void add_range(struct feed *feed, const struct address_range *range, struct prefix block,
                      const char *text)
{
	size_t size = address_size(block.family);
	uint8_t end[sizeof(block.bytes)];
	unsigned bit = block.length;

	for (unsigned i = 0; i < size; i++)
		end[i] = block.bytes[i] |
		         (i < bit / 8 ? 0 : UINT8_MAX >> (i == bit / 8 ? bit % 8 : 0));
	if (memcmp(end, range->first.bytes, size) < 0 ||
	    memcmp(block.bytes, range->last.bytes, size) > 0)
		return;
	if (memcmp(block.bytes, range->first.bytes, size) >= 0 &&
	    memcmp(end, range->last.bytes, size) <= 0) {
		add_prefix(feed, block, text);
		return;
	}
	block.length++;
	add_range(feed, range, block, text);
	block.bytes[bit / 8] |= 0x80U >> bit % 8;
	add_range(feed, range, block, text);
}

void feed_add(struct feed *feed, struct address_range *range, const char *text)
{
	if (!strpbrk(text, "-/") && !take_length(feed, &range->first, text))
		return;
	feed->entries++;
	if (range->masked && line_is_unended(&feed->source->lines))
		refuse_at(feed->source->at, "the last line has no end and a prefix with host bits "
		                            "set, as when a download is cut short; fetch the file "
		                            "again, or end the line if it is whole");
	else if (range->masked)
		warn_once(feed->source->at, "'%.80s' " PREFIX_MASKED_WARNING, text);
	if (range->has_two_ends)
		add_range(feed, range, (struct prefix){.family = range->first.family}, text);
	else
		add_prefix(feed, range->first, text);
}

/* As in 192.0.2.1:443 and [2001:db8::1]:443. */
static char *without_port(char *text)
{
	char *colon = strrchr(text, ':');
	uint64_t port;

	if (!colon || !parse_number(colon + 1, UINT16_MAX, &port))
		return text;
	if (*text == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		return text + 1;
	}
	if (strchr(text, ':') == colon)
		*colon = '\0';
	return text;
}

void feed_add_field(struct feed *feed, const char *text)
{
	char copy[ENTRY_SIZE];
	struct address_range range;
	const bool fits = memccpy(copy, text, '\0', sizeof(copy));
	const char *problem = address_range_parse(fits ? without_port(trim(copy)) : text, &range);

	if (problem)
		refuse_at(feed->source->at, "'%.80s' %s", text, problem);
	else
		feed_add(feed, &range, text);
}
