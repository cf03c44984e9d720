/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_lengths.h"

#define SHORTEST_USUAL_LENGTH 8U

static bool parse_mask(const char *text, uint64_t *length)
{
	struct prefix mask = {0};
	struct address address;

	if (parse_address(text, &address))
		return false;
	mask.family = (uint8_t)address.family;
	memcpy(mask.bytes, address.bytes, sizeof(mask.bytes));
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
	unsigned bits = 8 * address_size(entry->first.family);
	char address[PREFIX_TEXT_SIZE];
	struct prefix prefix = entry->first;
	uint64_t length = 0;
	bool is_number;

	if (!entry->is_bare || role == FIELD_REMARK)
		return true;
	/* A host may leave its length empty, but an address that ends in 0 is more likely a
	 * network. */
	if (!*text && prefix.bytes[bits / 8 - 1] != 0)
		return true;
	is_number = parse_number(text + (*text == '/'), bits, &length);
	if (role != FIELD_LENGTH && !is_netmask(text) &&
	    !(is_number && (*text == '/' || role == FIELD_SIZE || role == FIELD_PREFIX)))
		return true;
	if ((is_number || parse_mask(text, &length)) && length <= bits &&
	    (!entry->has_length || length == prefix.length) &&
	    !prefix_shorten(&prefix, (unsigned)length)) {
		entry->first = prefix;
		entry->has_length = true;
		return true;
	}
	problem_at(feed->lines.problems, feed->lines.path, feed->line,
	           "'%.80s' does not fit %s as its prefix length or mask; mend it, or if it means "
	           "something else, rename or remove that field",
	           text, prefix_format(address, &entry->first));
	return false;
}

void feed_weigh_number(const struct feed *feed, struct length_doubt *doubt,
                       const struct feed_entry *entry, const char *text)
{
	struct prefix prefix = entry->first;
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
	doubt->line = doubt->line ? doubt->line : feed->line;
}

void feed_settle_doubt(struct feed *feed, const struct length_doubt *doubt)
{
	if (doubt->weight <= 0)
		return;
	feed->line = doubt->line;
	feed_refuse(feed,
	            "the numbers beside the addresses look like prefix lengths; put / before "
	            "the length, or give a header that names their column prefix_length or count");
}
