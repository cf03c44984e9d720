/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_checks.h"

#include "packet/prefix_text.h"

/* In a shorter file, an ordinary edit may remove a large share. */
#define SHRINK_JUDGED_FROM 100U

static const struct prefix private_ranges[] = {
	{{10}, 8, FAMILY_IPV4},       {{100, 64}, 10, FAMILY_IPV4},
	{{172, 16}, 12, FAMILY_IPV4}, {{192, 168}, 16, FAMILY_IPV4},
	{{0xfd}, 8, FAMILY_IPV6},     {{0xfe, 0x80}, 10, FAMILY_IPV6},
};

unsigned private_ranges_in(const struct prefix *prefix)
{
	unsigned mask = 0;

	/* A prefix of length 0 has a warning of its own. */
	for (unsigned i = 0; prefix->length > 0 && i < ARRAY_SIZE(private_ranges); i++) {
		const struct prefix *range = &private_ranges[i];

		if (prefix->length <= range->length && prefix->family == range->family &&
		    prefix_contains(prefix, range->bytes))
			mask |= 1U << i;
	}
	return mask;
}

void feed_check_whole(const struct blocklist_facts *facts, struct problems *problems)
{
	if (facts->cut_line)
		problem_at(problems, facts->path, facts->cut_line,
		           "the last line has no end and a prefix with host bits set, as when a "
		           "download is cut short; fetch the file again, or end the line if it is "
		           "whole");
}

void file_check_shrinkage(const char *path, uint64_t before, uint64_t after, unsigned least_kept,
                          struct problems *problems)
{
	char counts[2][COUNT_TEXT_SIZE];

	if (after == 0 ? before > 0
	               : before >= SHRINK_JUDGED_FROM && 100 * after < least_kept * before)
		problem_at(
			problems, path, 0,
			"its entries went from %s to %s%s; fetch or write it again, or if that is "
			"meant, use reload --force",
			format_count(counts[0], before), format_count(counts[1], after),
			after ? ", which is a greater loss than --max-shrink allows" : "");
}

void feed_warn_of_private_ranges(const struct blocklist_facts *facts, struct problems *problems)
{
	char list[ARRAY_SIZE(private_ranges) * PREFIX_TEXT_SIZE];
	char text[PREFIX_TEXT_SIZE];
	char *end = list;

	for (unsigned i = 0; i < ARRAY_SIZE(private_ranges); i++) {
		if (facts->private_ranges >> i & 1)
			end = stpcpy(stpcpy(end, end > list ? ", " : ""),
			             prefix_format(text, &private_ranges[i]));
	}
	/* A cut prefix covers them by accident, and has its own message. */
	if (end > list && !facts->cut_line)
		warn_at(problems, facts->path, 0,
		        "it covers private addresses (%s), so a LAN that uses them is blocked too; "
		        "give it as --list NAME=FILE instead, with a rule that drops list:NAME as "
		        "src on the outside's in_port",
		        list);
}
