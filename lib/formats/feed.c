/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed.h"

#define ENTRY_SIZE 128U

static void warn(struct feed *feed, bool *warned, const char *text, const char *warning)
{
	warn_once_at(feed->lines.problems, warned, feed->lines.path, feed->line, "'%.80s' %s", text,
	             warning);
}

static const char *parse_range(const char *text, const char *dash, struct feed_entry *entry)
{
	static const char *const malformed =
		"is not a range; give two whole addresses of one family, as in 192.0.2.1-192.0.2.9";
	char first[ENTRY_SIZE];
	bool masked;

	snprintf(first, sizeof(first), "%.*s", (int)(dash - text), text);
	if (prefix_parse(trim(first), &entry->first, &masked))
		return prefix_parse(text, &entry->first, &masked);
	if (strchr(text, '/') ||
	    prefix_parse(dash + 1 + strspn(dash + 1, BLANKS), &entry->last, &masked) ||
	    entry->first.family != entry->last.family)
		return malformed;
	entry->is_range = true;
	return prefix_order(&entry->first, entry->last.bytes) < 0
	               ? "runs backwards; put the lower address first"
	               : NULL;
}

const char *feed_entry_parse(const char *text, struct feed_entry *entry)
{
	const char *dash = strchr(text, '-');

	*entry = (struct feed_entry){.is_bare = !dash && !strchr(text, '/')};
	return dash ? parse_range(text, dash, entry)
	            : prefix_parse(text, &entry->first, &entry->masked);
}

static void add_prefix(struct feed *feed, struct prefix prefix, const char *text)
{
	if (prefix.length == 0)
		warn(feed, &feed->warned_of_everything, text,
		     "covers every address of its family; remove it unless that is meant");
	if (prefix_is_mapped(&prefix)) {
		warn(feed, &feed->warned_of_mapped, text,
		     "is IPv4-mapped; taking it as IPv4, here and in lines like it");
		prefix = prefix_unmapped(&prefix);
	}
	if (!feed->lines.gave_up && !feed->add(feed->context, &prefix, feed->line))
		feed->lines.gave_up = true;
}

/* Adds the fewest prefixes that make up the part of the range that lies in `block`. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as an address has bits */
static void add_range(struct feed *feed, const struct feed_entry *range, struct prefix block,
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
	const char *ending = feed->lines.ending; /* JSON has none */

	feed->entries++;
	if (entry->masked && ending && *ending == '\0')
		feed->cut_line = feed->line;
	else if (entry->masked)
		warn(feed, &feed->warned_of_masking, text, PREFIX_MASKED_WARNING);
	if (entry->is_range)
		add_range(feed, entry, (struct prefix){.family = entry->first.family}, text);
	else
		add_prefix(feed, entry->first, text);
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

	if (problem)
		problem_at(feed->lines.problems, feed->lines.path, feed->line, "'%.80s' %s", text,
		           problem);
	return !problem;
}

void feed_skip_other_type(struct feed *feed, const char *type)
{
	warn(feed, &feed->warned_of_other_types, type,
	     "is not a type of address to list, so entries like this one are left out; "
	     "a feed of addresses alone avoids this warning");
}

void feed_refuse(struct feed *feed, const char *format, ...)
{
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (!feed->lines.gave_up)
		problem_at(feed->lines.problems, feed->lines.path, feed->line, "%s", message);
	feed->lines.gave_up = true;
}
