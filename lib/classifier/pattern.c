/* SPDX-License-Identifier: BSD-3-Clause */
#include "classifier/pattern.h"

#include <cuckoo/common.h>
#include <stdlib.h>

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return (a->low > b->low) - (a->low < b->low);
}

void range_set_merge(struct range_set *set)
{
	struct range *last = set->ranges;

	if (set->count < 2)
		return;
	qsort(set->ranges, set->count, sizeof(*set->ranges), compare_ranges);
	for (const struct range *next = last + 1; next < set->ranges + set->count; next++) {
		if (next->low > last->high && next->low - 1 > last->high)
			*++last = *next;
		else if (next->high > last->high)
			last->high = next->high;
	}
	set->count = (size_t)(last + 1 - set->ranges);
}

void range_set_invert(struct range_set *set, field_value max)
{
	const bool ends_early = set->count == 0 || set->ranges[set->count - 1].high < max;
	field_value start = 0;
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++) {
		const struct range range = set->ranges[i];

		if (range.low > 0)
			set->ranges[count++] = (struct range){start, range.low - 1};
		start = range.high + 1;
	}
	if (ends_early)
		set->ranges[count++] = (struct range){start, max};
	set->count = count;
}

static struct range_set ranges_of(const struct byte_set *numbers, struct range ranges[])
{
	struct range_set set = {ranges};

	for (unsigned word = 0; word < BYTE_SET_WORDS; word++) {
		CUCKOO_FOR_EACH_BIT(i, numbers->bits[word])
			ranges[set.count++] = (struct range){64 * word + i, 64 * word + i};
	}
	return set;
}

struct pattern *pattern_create(const struct pattern_draft *draft)
{
	struct pattern head = {draft->flags,
	                       draft->family,
	                       {draft->excludes_lists[END_SRC], draft->excludes_lists[END_DST]}};
	struct range lists[ENDS][RULE_LISTS_MAX];
	struct range_set sets[FIELDS];
	struct pattern *pattern;

	for (unsigned field = 0; field < FIELDS; field++) {
		sets[field] = field < FIELD_LISTS ? draft->sets[field]
		                                  : ranges_of(&draft->lists[field - FIELD_LISTS],
		                                              lists[field - FIELD_LISTS]);
		head.starts[field + 1] =
			head.starts[field] +
			sets[field].count * (field_is_wide(field, head.family) ? 8 : 2);
	}
	pattern = malloc(pattern_size(&head));
	if (!pattern)
		return NULL;
	*pattern = head;
	for (unsigned field = 0; field < FIELDS; field++) {
		const size_t size = field_is_wide(field, head.family) ? sizeof(field_value) : 4;
		char *at = (char *)(pattern->words + pattern->starts[field]);

		for (size_t i = 0; i < sets[field].count; i++)
			at = mempcpy(mempcpy(at, &sets[field].ranges[i].low, size),
			             &sets[field].ranges[i].high, size);
	}
	return pattern;
}

#define PLACE_OF(member) \
	{ \
		offsetof(struct query, member), sizeof(((struct query *)0)->member) \
	}

struct field_place field_place(enum field field, enum ip_family family)
{
	static const struct field_place places[QUERY_FIELDS] = {
		[FIELD_SPORT] = PLACE_OF(sport),         [FIELD_DPORT] = PLACE_OF(dport),
		[FIELD_PROTO] = PLACE_OF(proto),         [FIELD_ZONE] = PLACE_OF(zone),
		[FIELD_IN_PORT] = PLACE_OF(in_port),     [FIELD_LENGTH] = PLACE_OF(length),
		[FIELD_PORT_KIND] = PLACE_OF(port_kind), [FIELD_FRAGMENT] = PLACE_OF(is_fragment)};
	const unsigned size = address_size(family);

	return field > FIELD_DST ? places[field]
	                         : (struct field_place){
					   offsetof(struct query, addresses) + field * size, size};
}

static field_value value_of(const struct query *query, enum field field, enum ip_family family)
{
	const struct field_place place = field_place(field, family);
	const char *at = (const char *)query + place.offset;
	field_value wide;
	uint32_t word;

	if (place.size > sizeof(word))
		return memcpy(&wide, at, sizeof(wide)), wide;
	memcpy(&word, at, sizeof(word));
	return place.size < sizeof(word) ? (uint16_t)word : word;
}

/* Whether one of the field's ranges holds all of this one. */
static inline bool holds(const struct pattern *pattern, enum field field, struct range wanted)
{
	size_t count = pattern_count(pattern, field);
	size_t first = 0;

	if (count == 0)
		return false;
	for (; count > 1; count -= count / 2)
		first += pattern_range(pattern, field, first + count / 2).low <= wanted.low
		                 ? count / 2
		                 : 0;
	return pattern_range(pattern, field, first).low <= wanted.low &&
	       pattern_range(pattern, field, first).high >= wanted.high;
}

static bool is_listed(const struct pattern *pattern, enum tuple_end end, const struct query *query)
{
	for (size_t i = 0; i < pattern_count(pattern, FIELD_LISTS + end); i++) {
		if (byte_set_has(&query->lists[end], pattern_list(pattern, end, i)))
			return true;
	}
	return false;
}

bool pattern_matches(const struct pattern *pattern, const struct query *query)
{
#pragma GCC unroll 16
	for (unsigned field = 0; field < QUERY_FIELDS; field++) {
		const field_value value = value_of(query, field, pattern->family);
		bool has_lists = field <= FIELD_DST && pattern_count(pattern, FIELD_LISTS + field);

		if (has_lists && is_listed(pattern, field, query)) {
			if (pattern->excludes_lists[field])
				return false;
		} else if ((has_lists || pattern_count(pattern, field)) &&
		           !holds(pattern, field, (struct range){value, value})) {
			return false;
		}
	}
	return pattern_allows_flags(pattern, query->tcp_flags);
}

static bool holds_all(const struct pattern *outer, const struct pattern *inner, enum field field)
{
	for (size_t i = 0; i < pattern_count(inner, field); i++) {
		if (!holds(outer, field, pattern_range(inner, field, i)))
			return false;
	}
	return true;
}

static bool covers_field(const struct pattern *wide, const struct pattern *narrow, enum field field)
{
	const enum field lists = FIELD_LISTS + field;
	const bool wide_has_lists = field <= FIELD_DST && pattern_count(wide, lists);
	const bool narrow_has_lists = field <= FIELD_DST && pattern_count(narrow, lists);

	if (!wide_has_lists && !pattern_count(wide, field))
		return true;
	if ((!narrow_has_lists && !pattern_count(narrow, field)) || !holds_all(wide, narrow, field))
		return false;
	if (wide_has_lists && wide->excludes_lists[field])
		return narrow->excludes_lists[field] && holds_all(narrow, wide, lists);
	return !narrow_has_lists || narrow->excludes_lists[field] || holds_all(wide, narrow, lists);
}

bool pattern_covers(const struct pattern *wide, const struct pattern *narrow)
{
	uint64_t other_flags = 0;

	for (unsigned field = 0; field < QUERY_FIELDS; field++) {
		if (!covers_field(wide, narrow, field))
			return false;
	}
	for (unsigned word = 0; word < BYTE_SET_WORDS; word++)
		other_flags |= narrow->flags.bits[word] & ~wide->flags.bits[word];
	return byte_set_is_empty(&wide->flags) ||
	       (!byte_set_is_empty(&narrow->flags) && !other_flags);
}

void pattern_example(const struct pattern *pattern, bool greatest, struct query *query)
{
	*query = (struct query){.tcp_flags = QUERY_HAS_FLAGS};
	while (!pattern_allows_flags(pattern, query->tcp_flags))
		query->tcp_flags++;
	for (unsigned field = 0; field < QUERY_FIELDS; field++) {
		const struct field_place place = field_place(field, pattern->family);
		const size_t count = pattern_count(pattern, field);
		const struct range range =
			count ? pattern_range(pattern, field, greatest * (count - 1))
			      : (struct range){0, -1};

		memcpy((char *)query + place.offset, greatest ? &range.high : &range.low,
		       place.size);
	}
	for (unsigned end = 0; end < ENDS; end++) {
		if (pattern_count(pattern, FIELD_LISTS + end) && !pattern->excludes_lists[end]) {
			uint8_t list = pattern_list(pattern, end, 0);

			byte_set_add(&query->lists[end], list, list);
		}
	}
}
