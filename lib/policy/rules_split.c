/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/rules_split.h"

#include <stdlib.h>

#include "policy/rules_cover.h"

/* So few rules are not worth a context for each shape. */
#define FEW_RULES 48U
/* Found by trial: with these, 10,000 random rules of any mix compile in about two seconds. */
#define PART_RULES_MAX 8192U
#define PART_TANGLE_MAX (6000 * TANGLE_PAST_ADDRESSES)
/* Rules that overlap only in their sources repeat little, and real lists have many such pairs. */
#define TANGLE_PAST_ADDRESSES 64U
#define TANGLE_PER_FIELD 4U
/* Only this many early rules are tried as a cover for each later one, which bounds the work. */
#define COVERS_TRIED 1024U

/* A part is asked only about the packets that are in its lists, so all its rules name the same. */
static unsigned lists_of(const struct rule_pattern *pattern)
{
	return (unsigned)pattern->lists[END_SRC] << 8 | pattern->lists[END_DST];
}

/* Rules with any source and rules with any destination would multiply each other. */
static unsigned shape_of(const struct rule_pattern *pattern)
{
	return 4 * lists_of(pattern) + (pattern->addresses[END_SRC].length == 0 ? 2U : 0U) +
	       (pattern->addresses[END_DST].length == 0 ? 1U : 0U);
}

struct grouping {
	const struct rule_pattern *patterns;
	unsigned (*group_of)(const struct rule_pattern *pattern);
};

static int compare_by_group(const void *left, const void *right, void *context)
{
	const struct grouping *grouping = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	int order = (int)grouping->group_of(&grouping->patterns[a]) -
	            (int)grouping->group_of(&grouping->patterns[b]);

	return order ? order : (a > b) - (a < b);
}

size_t rules_select(const struct rule_pattern *patterns, size_t count, enum ip_family family,
                    uint32_t *numbers)
{
	size_t selected = 0;

	for (uint32_t number = 0; number < count; number++) {
		bool needed = patterns[number].in_family[family];

		for (size_t i = 0; needed && i < selected && i < COVERS_TRIED; i++)
			needed = !rule_pattern_covers(&patterns[numbers[i]], &patterns[number],
			                              family);
		if (needed)
			numbers[selected++] = number;
	}
	qsort_r(numbers, selected, sizeof(*numbers), compare_by_group,
	        &(struct grouping){patterns, selected > FEW_RULES ? shape_of : lists_of});
	return selected;
}

static bool prefixes_overlap(const struct prefix *a, const struct prefix *b)
{
	return a->length < b->length ? prefix_contains(a, b->bytes) : prefix_contains(b, a->bytes);
}

/* For a field past the addresses, in which two rules overlap but are not the same. */
static unsigned deepened(unsigned tangle)
{
	return tangle ? tangle * TANGLE_PER_FIELD : TANGLE_PAST_ADDRESSES;
}

/* A score for how much of the trie two rules make each other repeat. */
static unsigned tangle_of(const struct rule_pattern *a, const struct rule_pattern *b)
{
	unsigned tangle = 0;

	for (unsigned end = 0; end < ENDS; end++) {
		if (!prefixes_overlap(&a->addresses[end], &b->addresses[end]))
			return tangle;
		if (a->addresses[end].length != b->addresses[end].length)
			tangle = tangle ? tangle * TANGLE_PER_FIELD : 1;
	}
	tangle *= TANGLE_PAST_ADDRESSES;
	if ((a->context ^ b->context) & a->context_mask & b->context_mask)
		return tangle;
	if (a->context_mask != b->context_mask)
		tangle = deepened(tangle);
	if (a->has_zone != b->has_zone)
		tangle = deepened(tangle);
	else if (a->zone != b->zone)
		return tangle;
	for (unsigned end = 0; end < ENDS; end++) {
		struct port_range ours = a->ports[end];
		struct port_range theirs = b->ports[end];

		if (ours.high < theirs.low || theirs.high < ours.low)
			return tangle;
		if (ours.low != theirs.low || ours.high != theirs.high)
			tangle = deepened(tangle);
	}
	return tangle;
}

size_t rules_next_part(const struct rule_pattern *patterns, const uint32_t *numbers, size_t count)
{
	size_t tangle = 0;
	size_t size;

	for (size = 1; size < count && size < PART_RULES_MAX; size++) {
		const struct rule_pattern *next = &patterns[numbers[size]];

		if (numbers[size] < numbers[size - 1] ||
		    lists_of(next) != lists_of(&patterns[numbers[0]]) ||
		    (count > FEW_RULES && shape_of(next) != shape_of(&patterns[numbers[0]])))
			break;
		for (size_t i = 0; i < size; i++)
			tangle += tangle_of(&patterns[numbers[i]], next);
		if (tangle > PART_TANGLE_MAX)
			break;
	}
	return size;
}
