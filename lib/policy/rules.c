/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/rules.h"

#include <stdlib.h>

#include "sketch/scramble.h"

#define CATCH_ALLS_MAX 16U

static bool make_room(struct rules *rules)
{
	const size_t allocated = 2 * rules->allocated + 16;
	struct rule *list = reallocarray(rules->list, allocated, sizeof(*list));

	if (!list)
		return false;
	rules->list = list;
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct pattern **patterns =
			reallocarray(rules->patterns[family], allocated, sizeof(void *));

		if (!patterns)
			return false;
		rules->patterns[family] = patterns;
	}
	rules->allocated = allocated;
	return true;
}

static void note_lists(struct rules *rules, const struct pattern *pattern)
{
	for (unsigned end = 0; end < ENDS; end++) {
		for (size_t i = 0; i < pattern_count(pattern, FIELD_LISTS + end); i++)
			byte_set_add(&rules->lists_named[end], pattern_list(pattern, end, i),
			             pattern_list(pattern, end, i));
	}
}

bool rules_append(struct rules *rules, struct rule rule, struct pattern *patterns[FAMILY_COUNT])
{
	const bool good = (rules->count < rules->allocated || make_room(rules)) &&
	                  (rule.label = strdup(rule.label));

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct pattern *pattern = patterns[family];

		if (!good) {
			free(pattern);
			continue;
		}
		rules->patterns[family][rules->count] = pattern;
		if (pattern) {
			rule.fingerprint =
				scramble_bytes(~rule.fingerprint, pattern, pattern_size(pattern));
			rules->bytes += pattern_size(pattern);
			note_lists(rules, pattern);
		}
	}
	if (good) {
		rules->bytes += strlen(rule.label) + 1;
		rules->limiting += rule_has_limits(&rule);
		rules->list[rules->count++] = rule;
	}
	return good;
}

static bool covers(const struct rules *rules, uint32_t wide, uint32_t narrow)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct pattern *const *patterns = rules->patterns[family];

		if (patterns[narrow] &&
		    !(patterns[wide] && pattern_covers(patterns[wide], patterns[narrow])))
			return false;
	}
	return true;
}

static const struct pattern *either_pattern(const struct rules *rules, uint32_t rule)
{
	return rules
	        ->patterns[rules->patterns[FAMILY_IPV4][rule] ? FAMILY_IPV4 : FAMILY_IPV6][rule];
}

/* Leaves out what lies behind a catch-all, as in joined files. Returns how many are left. */
static size_t select_reachable(const struct rules *rules, uint32_t reachable[])
{
	uint32_t catch_alls[CATCH_ALLS_MAX];
	size_t catch_all_count = 0;
	size_t count = 0;

	for (uint32_t rule = 0; rule < rules->count; rule++) {
		const uint32_t *starts = either_pattern(rules, rule)->starts;
		size_t i = 0;

		while (i < catch_all_count && !covers(rules, catch_alls[i], rule))
			i++;
		if (i < catch_all_count)
			continue;
		reachable[count++] = rule;
		/* It asks for a protocol at most. */
		if (starts[FIELD_PROTO] == 0 && starts[FIELD_PROTO + 1] == starts[FIELDS] &&
		    i < CATCH_ALLS_MAX)
			catch_alls[catch_all_count++] = rule;
	}
	return count;
}

bool rules_compile(struct rules *rules, const struct classifier_path *path, int node)
{
	uint32_t *reachable = calloc(rules->count + 1, sizeof(*reachable));
	const size_t count = reachable ? select_reachable(rules, reachable) : 0;
	bool good = reachable != NULL;

	for (unsigned family = 0; good && family < FAMILY_COUNT; family++) {
		classifier_free(rules->classifiers[family]);
		rules->classifiers[family] = classifier_create(rules->patterns[family], reachable,
		                                               count, family, path, node);
		good = rules->classifiers[family] != NULL;
	}
	free(reachable);
	return good;
}

void rules_free(struct rules *rules)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		classifier_free(rules->classifiers[family]);
		for (size_t i = 0; i < rules->count; i++)
			free(rules->patterns[family][i]);
		free(rules->patterns[family]);
	}
	for (size_t i = 0; i < rules->count; i++)
		free((void *)rules->list[i].label);
	free(rules->list);
	*rules = (struct rules){0};
}

static void ask_lists(const struct byte_set *named, struct blocklist *const lists[],
                      enum ip_family family, const void *const addresses[], enum tuple_end end,
                      struct query_batch *batch)
{
	if (byte_set_is_empty(named))
		return;
	for (unsigned i = 0; i < batch->count; i++)
		batch->queries[i].lists[end] = (struct byte_set){0};
	for (unsigned word = 0; word < BYTE_SET_WORDS; word++) {
		CUCKOO_FOR_EACH_BIT(bit, named->bits[word]) {
			uint32_t files[CUCKOO_BURST_MAX];

			CUCKOO_FOR_EACH_BIT(i, blocklist_match_addresses(lists[64 * word + bit],
			                                                 family, addresses,
			                                                 batch->count, files))
				batch->queries[i].lists[end].bits[word] |= (uint64_t)1 << bit;
		}
	}
}

void rules_match(const struct rules *rules, struct blocklist *const lists[], enum ip_family family,
                 const void *const *const addresses[ENDS], struct query_batch *batch)
{
	for (unsigned end = 0; end < ENDS; end++)
		ask_lists(&rules->lists_named[end], lists, family, addresses[end], end, batch);
	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
		batch->rules[i] = NO_RULE;
	batch->accepts = NULL;
	classifier_match(rules->classifiers[family], batch);
}

struct cover_search {
	struct query_batch batch;
	const struct rules *rules;
	uint32_t rule;
};

static bool is_cover(const struct query_batch *batch, uint32_t wide)
{
	const struct cover_search *search = (const struct cover_search *)batch;

	return covers(search->rules, wide, search->rule);
}

/* A cover matches every example of the rule, so the classifier knows which rules to try. */
uint32_t rules_find_cover(const struct rules *rules, uint32_t rule)
{
	const enum ip_family family =
		rules->patterns[FAMILY_IPV4][rule] ? FAMILY_IPV4 : FAMILY_IPV6;
	struct cover_search search;
	struct query_batch *batch = &search.batch;

	search.rules = rules;
	search.rule = rule;
	batch->accepts = NULL;
	batch->count = 2;
	for (unsigned i = 0; i < batch->count; i++) {
		pattern_example(rules->patterns[family][rule], i, &batch->queries[i]);
		batch->rules[i] = rule;
	}
	classifier_match(rules->classifiers[family], batch);
	if (batch->rules[0] == rule || batch->rules[1] == rule)
		return NO_RULE;
	batch->accepts = is_cover;
	batch->count = 1;
	batch->rules[0] = rule;
	classifier_match(rules->classifiers[family], batch);
	return batch->rules[0] < rule ? batch->rules[0] : NO_RULE;
}

bool rules_allow_flags(const struct rules *rules, uint32_t rule, unsigned tcp_flags)
{
	return pattern_allows_flags(either_pattern(rules, rule), tcp_flags);
}

size_t rules_bytes(const struct rules *rules)
{
	size_t bytes = rules->bytes +
	               rules->allocated * (sizeof(struct rule) + FAMILY_COUNT * sizeof(void *));

	for (unsigned family = 0; rules->count > 0 && family < FAMILY_COUNT; family++)
		bytes += classifier_bytes(rules->classifiers[family]);
	return bytes;
}
