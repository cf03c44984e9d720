/* SPDX-License-Identifier: BSD-3-Clause */
/* Rules files. At the corners of each accepted rule, the classifier must agree with a scan. */
#include "formats/rules_file.h"
#include "support.h"

static void check_corners(const struct rules *rules, enum ip_family family, uint32_t rule)
{
	struct pattern *const *patterns = rules->patterns[family];
	struct query_batch batch = {.rules = {NO_RULE, NO_RULE}, .count = 2};

	for (unsigned i = 0; i < batch.count; i++)
		pattern_example(patterns[rule], i, &batch.queries[i]);
	classifier_match(rules->classifiers[family], &batch);
	for (unsigned i = 0; i < batch.count; i++) {
		uint32_t first = 0;

		while (first < rule &&
		       !(patterns[first] && pattern_matches(patterns[first], &batch.queries[i])))
			first++;
		require(batch.rules[i] == first);
	}
}

void fuzz(const uint8_t *data, size_t size)
{
	const struct rules_options options = {
		FUZZ_PORTS,
		{{CUCKOOFLOW_ZONE_VLAN, true}, (const char *[]){"a", "b"}, 2},
		true,
		-1,
		.is_stateful = true};
	struct memory_file input = memory_file_of(data, size);
	struct rules rules = {0};
	const bool good = rules_load(&rules, input.path, &options, NULL);

	require(good || has_reported());
	for (uint32_t rule = 0; good && rule < rules.count; rule++) {
		const uint32_t cover = rules_find_cover(&rules, rule);

		require(!cuckooflow_action_check(&rules.list[rule].action, FUZZ_PORTS));
		require(cover < rule || cover == NO_RULE);
		for (unsigned family = 0; family < FAMILY_COUNT; family++) {
			if (rules.patterns[family][rule])
				check_corners(&rules, family, rule);
		}
	}
	rules_free(&rules);
	fclose(input.stream);
}
