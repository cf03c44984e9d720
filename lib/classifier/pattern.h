/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets of one family that a rule matches: a set of values for each field. */
#ifndef CLASSIFIER_PATTERN_H
#define CLASSIFIER_PATTERN_H

#include "classifier/query.h"

enum field {
	FIELD_SRC,
	FIELD_DST,
	FIELD_SPORT,
	FIELD_DPORT,
	FIELD_PROTO,
	FIELD_ZONE,
	FIELD_IN_PORT,
	FIELD_LENGTH,
	FIELD_PORT_KIND,
	FIELD_FRAGMENT,
	QUERY_FIELDS,
	FIELD_LISTS = QUERY_FIELDS, /* for each end, the numbers of the lists that it names */
	FIELDS = FIELD_LISTS + ENDS,
};

typedef __uint128_t field_value;

struct range {
	field_value low;
	field_value high;
};

/* One block, in which equal patterns have equal bytes. */
struct pattern {
	struct byte_set flags; /* empty if it asks for none */
	uint8_t family;
	/* Otherwise an address that is in a list matches whatever the ranges are. */
	bool excludes_lists[ENDS];
	uint8_t zero;
	uint32_t starts[FIELDS + 1]; /* of each field's ranges in `words`; none means any */
	uint32_t words[];
};

struct range_set {
	struct range *ranges;
	size_t count;
};

/* Sorts the ranges, and joins those that touch. */
void range_set_merge(struct range_set *set);
/* Leaves the other values up to `max`. The set is merged, and has room for one more range. */
void range_set_invert(struct range_set *set, field_value max);

/* What a pattern is made from. */
struct pattern_draft {
	enum ip_family family;
	struct range_set sets[QUERY_FIELDS]; /* merged */
	struct byte_set flags;
	struct byte_set lists[ENDS];
	bool excludes_lists[ENDS];
	bool is_void; /* no packet of the family can match */
};

/* Free it. NULL when out of memory. */
struct pattern *pattern_create(const struct pattern_draft *draft);

static inline bool pattern_allows_flags(const struct pattern *pattern, unsigned tcp_flags)
{
	return byte_set_is_empty(&pattern->flags) ||
	       (tcp_flags && byte_set_has(&pattern->flags, (uint8_t)tcp_flags));
}

static inline size_t pattern_size(const struct pattern *pattern)
{
	return sizeof(*pattern) + pattern->starts[FIELDS] * sizeof(*pattern->words);
}

static inline bool field_is_wide(enum field field, enum ip_family family)
{
	return field <= FIELD_DST && family == FAMILY_IPV6;
}

static inline size_t pattern_count(const struct pattern *pattern, enum field field)
{
	return (pattern->starts[field + 1] - pattern->starts[field]) >>
	       (field_is_wide(field, pattern->family) ? 3 : 1);
}

static inline struct range pattern_range(const struct pattern *pattern, enum field field, size_t i)
{
	const uint32_t *words = pattern->words + pattern->starts[field];
	struct range range;

	if (!field_is_wide(field, pattern->family))
		return (struct range){words[2 * i], words[2 * i + 1]};
	memcpy(&range, words + 8 * i, sizeof(range));
	return range;
}

/* From the least of its values to the greatest. It must have some. */
static inline struct range pattern_hull(const struct pattern *pattern, enum field field)
{
	return (struct range){
		pattern_range(pattern, field, 0).low,
		pattern_range(pattern, field, pattern_count(pattern, field) - 1).high};
}

static inline uint8_t pattern_list(const struct pattern *pattern, enum tuple_end end, size_t i)
{
	return pattern_range(pattern, FIELD_LISTS + end, i).low;
}

/* How many of a field's ranges a packet must lie in one of: none where a list may do instead. */
static inline size_t pattern_needs(const struct pattern *pattern, enum field field)
{
	return field <= FIELD_DST && !pattern->excludes_lists[field] &&
	                       pattern_count(pattern, FIELD_LISTS + field)
	               ? 0
	               : pattern_count(pattern, field);
}

/* Where a query has a field. */
struct field_place {
	unsigned offset;
	unsigned size;
};

struct field_place field_place(enum field field, enum ip_family family);

bool pattern_matches(const struct pattern *pattern, const struct query *query);
/* True only if `wide` matches all that `narrow` does, whatever the lists hold. */
bool pattern_covers(const struct pattern *wide, const struct pattern *narrow);
/* A packet that it matches, with the least or the greatest value in every field. */
void pattern_example(const struct pattern *pattern, bool greatest, struct query *query);

#endif
