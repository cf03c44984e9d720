/* SPDX-License-Identifier: BSD-3-Clause */
/* What all forms of a feed share: from an entry's text, and the fields beside it, to prefixes. */
#include "formats/feed.h"

#include <ctype.h>

#include "text/list_path.h"

#define ENTRY_SIZE 128U
#define SHORTEST_USUAL_LENGTH 8U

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
	if (*paths && !choose(feed, paths + 1)) {
		problem_at(problems, given, 0,
		           "a path after the # is empty, or there are more than 64; give "
		           "FILE#PATH[,PATH]");
	} else if ((feed->source = source_open(name, NULL, problems))) {
		(source_json_opening(feed->source) ? feed_read_json : feed_read_lines)(feed);
		source_close(feed->source);
	}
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

void feed_skip_other_type(struct feed *feed, const char *type)
{
	warn_once(&feed->source->at,
	          "'%.80s' is not a type of address to list, so entries like this one are left "
	          "out; a feed of addresses alone avoids this warning",
	          type);
}

const char *feed_entry_parse(const char *text, struct feed_entry *entry)
{
	*entry = (struct feed_entry){.is_bare = !strpbrk(text, "-/")};
	return address_range_parse(text, &entry->range);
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

bool feed_parse_field(struct feed *feed, const char *text, struct feed_entry *entry)
{
	char copy[ENTRY_SIZE];
	bool fits = (size_t)snprintf(copy, sizeof(copy), "%s", text) < sizeof(copy);
	const char *problem = feed_entry_parse(fits ? without_port(trim(copy)) : text, entry);

	return !problem || refuse_at(&feed->source->at, "'%.80s' %s", text, problem);
}

static void add_prefix(struct feed *feed, struct prefix prefix, const char *text)
{
	struct source *source = feed->source;

	if (prefix.length == 0)
		warn_once(&source->at,
		          "'%.80s' covers every address of its family; remove it unless that is "
		          "meant",
		          text);
	if (prefix_unmap(&prefix))
		warn_once(&source->at,
		          "'%.80s' is IPv4-mapped; taking it as IPv4, here and in lines like it",
		          text);
	if (!source->lines.gave_up && !feed->add(feed->context, &prefix, source->at.line))
		source->lines.gave_up = true;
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

void feed_add(struct feed *feed, const struct feed_entry *entry, const char *text)
{
	const struct address_range *range = &entry->range;

	feed->entries++;
	if (range->masked && source_line_is_unended(feed->source))
		refuse_at(&feed->source->at, "the last line has no end and a prefix with host bits "
		                             "set, as when a download is cut short; fetch the file "
		                             "again, or end the line if it is whole");
	else if (range->masked)
		warn_once(&feed->source->at, "'%.80s' " PREFIX_MASKED_WARNING, text);
	if (range->has_two_ends)
		add_range(feed, range, (struct prefix){.family = range->first.family}, text);
	else
		add_prefix(feed, range->first, text);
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

bool feed_take_length(struct feed *feed, struct feed_entry *entry, enum field_role role,
                      const char *text)
{
	unsigned bits = 8 * address_size(entry->range.first.family);
	char address[PREFIX_TEXT_SIZE];
	struct prefix prefix = entry->range.first;
	uint64_t length = 0;
	bool is_number;

	if (!entry->is_bare || role == ROLE_REMARK)
		return true;
	/* A host may leave its length empty, but what ends in 0 is more likely a network. */
	if (!*text && prefix.bytes[bits / 8 - 1] != 0)
		return true;
	is_number = parse_number(text + (*text == '/'), bits, &length);
	if (role != ROLE_LENGTH && !is_netmask(text) &&
	    !(is_number && (*text == '/' || role == ROLE_SIZE || role == ROLE_PREFIX)))
		return true;
	if ((is_number || parse_mask(text, &length)) && length <= bits &&
	    (!entry->has_length || length == prefix.length) &&
	    !prefix_shorten(&prefix, (unsigned)length)) {
		entry->range.first = prefix;
		entry->has_length = true;
		return true;
	}
	return refuse_at(&feed->source->at,
	                 "'%.80s' does not fit %s as its prefix length or mask; mend it, or if it "
	                 "means something else, rename or remove that field",
	                 text, prefix_format(address, &entry->range.first));
}

void feed_weigh_number(const struct feed *feed, struct length_doubt *doubt,
                       const struct feed_entry *entry, const char *text)
{
	struct prefix prefix = entry->range.first;
	uint64_t length;

	if (!entry->is_bare || entry->has_length || !parse_number(text, UINT32_MAX, &length) ||
	    length == prefix.length)
		return;
	if (length < SHORTEST_USUAL_LENGTH || length > prefix.length ||
	    prefix_shorten(&prefix, (unsigned)length)) {
		doubt->weight--;
		return;
	}
	doubt->weight++;
	doubt->line = doubt->line ? doubt->line : feed->source->at.line;
}

void feed_settle_doubt(struct feed *feed, const struct length_doubt *doubt)
{
	if (doubt->weight <= 0)
		return;
	feed->source->at.line = doubt->line;
	source_give_up(
		feed->source,
		"the numbers beside the addresses look like prefix lengths; put / before the "
		"length, or give a header that names their column prefix_length or count");
}
