/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A rule is a range in each field, and a cover's range must start no later and end no earlier. For
 * each of those bounds, the rules are ranked into levels, and a bitmap for each level holds the
 * rules at or below it. The AND of a rule's bitmaps leaves few to be tried, 64 rules to a word.
 */
#include "policy/rules_cover.h"

#include <cuckoo/common.h>
#include <stdlib.h>

#define LEVELS 128U

enum field {
	FIELD_ADDRESS,
	FIELD_PORT = FIELD_ADDRESS + ENDS,
	FIELD_LIST = FIELD_PORT + ENDS,
	FIELD_PROTO = FIELD_LIST + ENDS,
	FIELD_FAMILY,
	FIELD_ZONE,
	FIELD_IN_PORT,
	FIELDS
};

#define BOUNDS_A_RULE (2U * FIELDS)

/* Big-endian. An upper bound is inverted, so that a cover's is the lesser in both cases. */
struct rule_bound {
	uint8_t bytes[16];
	uint32_t rule;
};

struct index {
	size_t words; /* in a bitmap */
	uint64_t *bitmaps; /* by bound, and then by level */
	uint8_t (*levels)[BOUNDS_A_RULE]; /* by rule */
};

bool rule_pattern_covers(const struct rule_pattern *wide, const struct rule_pattern *narrow,
                         enum ip_family family)
{
	for (unsigned end = 0; end < ENDS; end++) {
		if ((wide->lists[end] && wide->lists[end] != narrow->lists[end]) ||
		    wide->addresses[end].length > narrow->addresses[end].length ||
		    wide->ports[end].low > narrow->ports[end].low ||
		    wide->ports[end].high < narrow->ports[end].high ||
		    !prefix_contains(&wide->addresses[end], narrow->addresses[end].bytes))
			return false;
	}
	return (!wide->port_need || wide->port_need == narrow->port_need) &&
	       !(wide->context_mask & ~narrow->context_mask) &&
	       (narrow->context & wide->context_mask) == wide->context &&
	       (!wide->has_zone || (narrow->has_zone && wide->zone == narrow->zone)) &&
	       (wide->any_proto ||
	        (!narrow->any_proto && wide->protos[family] == narrow->protos[family]));
}

static uint32_t bound_of_value(bool is_given, uint32_t value, bool is_upper)
{
	return !is_given ? 0 : is_upper ? ~value : value;
}

static uint32_t bound_of_number(const struct rule_pattern *rule, enum field field, bool is_upper)
{
	const uint32_t in_port = rule_context(UINT8_MAX, 0, false);
	const uint8_t proto = rule_pattern_proto(rule);

	if (field < FIELD_LIST)
		return is_upper ? ~(uint32_t)rule->ports[field - FIELD_PORT].high
		                : rule->ports[field - FIELD_PORT].low;
	if (field < FIELD_PROTO)
		return bound_of_value(rule->lists[field - FIELD_LIST] != 0,
		                      rule->lists[field - FIELD_LIST], is_upper);
	if (field == FIELD_PROTO) /* the name "icmp" stands for both */
		return bound_of_value(!rule->any_proto, proto_is_icmp(proto) ? IPPROTO_ICMP : proto,
		                      is_upper);
	if (field == FIELD_FAMILY)
		return !rule->in_family[is_upper ? FAMILY_IPV6 : FAMILY_IPV4];
	if (field == FIELD_ZONE)
		return bound_of_value(rule->has_zone, rule->zone, is_upper);
	return bound_of_value(rule->context_mask & in_port, rule->context & in_port, is_upper);
}

static struct rule_bound bound_of(const struct rule_pattern *patterns, uint32_t rule,
                                  unsigned which)
{
	const enum field field = which / 2;
	const bool is_upper = which % 2;
	struct rule_bound bound = {.rule = rule};

	if (field < FIELD_PORT) {
		struct prefix prefix = patterns[rule].addresses[field - FIELD_ADDRESS];

		for (unsigned i = 0; is_upper && i < sizeof(prefix.bytes); i++)
			prefix.bytes[i] = (uint8_t)~prefix.bytes[i];
		prefix_shorten(&prefix, prefix.length);
		memcpy(bound.bytes, prefix.bytes, prefix.length ? address_size(prefix.family) : 0);
	} else {
		uint32_t number = htonl(bound_of_number(&patterns[rule], field, is_upper));

		memcpy(bound.bytes, &number, sizeof(number));
	}
	return bound;
}

static int compare_bounds(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct rule_bound, rule));
}

static uint64_t *bitmap_of(const struct index *index, unsigned which, unsigned level)
{
	return index->bitmaps + ((size_t)which * LEVELS + level) * index->words;
}

static void index_bound(const struct index *index, unsigned which, struct rule_bound bounds[],
                        size_t count)
{
	uint64_t *bitmaps = bitmap_of(index, which, 0);
	uint8_t level = 0;

	qsort(bounds, count, sizeof(*bounds), compare_bounds);
	for (size_t i = 0; i < count; i++) {
		uint32_t rule = bounds[i].rule;

		if (i > 0 && compare_bounds(&bounds[i - 1], &bounds[i]) != 0)
			level = (uint8_t)(i * LEVELS / count);
		index->levels[rule][which] = level;
		bitmap_of(index, which, level)[rule / 64] |= (uint64_t)1 << rule % 64;
	}
	for (size_t i = index->words; i < LEVELS * index->words; i++)
		bitmaps[i] |= bitmaps[i - index->words];
}

static bool covers_wholly(const struct rule_pattern *wide, const struct rule_pattern *narrow)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		if (narrow->in_family[family] &&
		    !(wide->in_family[family] && rule_pattern_covers(wide, narrow, family)))
			return false;
	}
	return true;
}

static uint32_t find_cover(const struct index *index, const struct rule_pattern *patterns,
                           uint32_t rule)
{
	const uint64_t *bitmaps[BOUNDS_A_RULE];

	for (unsigned which = 0; which < BOUNDS_A_RULE; which++)
		bitmaps[which] = bitmap_of(index, which, index->levels[rule][which]);
	for (uint32_t word = 0; word <= rule / 64; word++) {
		uint64_t left = word < rule / 64 ? UINT64_MAX : ((uint64_t)1 << rule % 64) - 1;

		for (unsigned which = 0; which < BOUNDS_A_RULE && left; which++)
			left &= bitmaps[which][word];
		CUCKOO_FOR_EACH_BIT(i, left) {
			if (covers_wholly(&patterns[64 * word + i], &patterns[rule]))
				return 64 * word + i;
		}
	}
	return NOT_COVERED;
}

uint32_t *rules_find_covers(const struct rule_pattern *patterns, size_t count)
{
	const size_t words = count / 64 + 1;
	const struct index index = {words, calloc(words * BOUNDS_A_RULE * LEVELS, sizeof(uint64_t)),
	                            calloc(count + 1, sizeof(*index.levels))};
	struct rule_bound *bounds = calloc(count + 1, sizeof(*bounds));
	uint32_t *covers =
		index.bitmaps && index.levels && bounds ? calloc(count + 1, sizeof(*covers)) : NULL;

	for (unsigned which = 0; covers && which < BOUNDS_A_RULE; which++) {
		for (uint32_t rule = 0; rule < count; rule++)
			bounds[rule] = bound_of(patterns, rule, which);
		index_bound(&index, which, bounds, count);
	}
	for (uint32_t rule = 0; covers && rule < count; rule++)
		covers[rule] = find_cover(&index, patterns, rule);
	free(bounds);
	free(index.levels);
	free(index.bitmaps);
	return covers;
}
