/* SPDX-License-Identifier: BSD-3-Clause */
/* Random lists and packets: blocklist_match() and blocklist_find() against a linear search. */
#include "formats/blocklist_file.h"
#include "policy_support.h"

#define BURST 64U

static struct prefix model[60000];

static bool holds_either(const struct prefix *prefix, const struct flow_key *key)
{
	return prefix->family == key->family && (model_contains(prefix, flow_key_src(key)) ||
	                                         model_contains(prefix, flow_key_dst(key)));
}

static bool model_lists(size_t count, const struct flow_key *key)
{
	for (size_t i = 0; i < count; i++) {
		if (holds_either(&model[i], key))
			return true;
	}
	return false;
}

/* Returns the mask of the packets that were listed. */
static uint64_t compare_burst(const struct blocklist *list, size_t count, enum ip_family family)
{
	struct flow_key keys[BURST];
	const void *sources[BURST];
	const void *destinations[BURST];
	uint64_t expected = 0;

	for (unsigned i = 0; i < BURST; i++) {
		uint8_t ends[2][16] = {0};
		struct flow_key *key = &keys[i];
		const struct listing *listing;

		random_address_near(&model[random_below(count)], ends[i % 2]);
		flow_key_set(key, family, IPPROTO_TCP, ends[0], 1, ends[1], 2);
		sources[i] = flow_key_src(key);
		destinations[i] = flow_key_dst(key);
		expected |= (uint64_t)model_lists(count, key) << i;
		listing = blocklist_find(list, key);
		assert_int_equal(listing != NULL, expected >> i);
		assert_int_equal(blocklist_has(list, key), expected >> i);
		if (listing)
			assert_true(holds_either(&model[listing->line - 1], key));
	}
	assert_int_equal(
		blocklist_match(list, family, sources, destinations, BURST, (uint32_t[64]){0}),
		expected);
	assert_int_equal(blocklist_match(list, family, sources, destinations, 5, (uint32_t[64]){0}),
	                 expected % 32);
	return expected;
}

/* A quarter of the entries are hosts. */
static void compare(enum ip_family family, size_t count, unsigned shared_bits, unsigned shortest,
                    unsigned longest)
{
	unsigned bits = 8 * address_size(family);
	struct input input;
	const char *const paths[] = {input.path};
	struct blocklist *list;
	unsigned listed = 0;

	input_open(&input, "");
	for (size_t i = 0; i < count; i++) {
		model[i] = i % 4 ? random_prefix(family, shared_bits, shortest, longest)
		                 : random_prefix(family, shared_bits, bits, bits);
		write_prefix(input.out, &model[i]);
		fputc('\n', input.out);
	}
	fflush(input.out);
	list = load_list(paths, 1);
	fclose(input.out);
	assert_non_null(list);
	for (unsigned i = 0; i < 10; i++)
		listed += __builtin_popcountll(compare_burst(list, count, family));
	assert_in_range(listed, 1, 10 * BURST - 1);
	assert_int_equal(compare_burst(list, count, FAMILY_IPV4 + FAMILY_IPV6 - family), 0);
	blocklist_free(list);
}

TEST(lists_too_short_for_a_fib)
{
	compare(FAMILY_IPV4, 60, 1, 6, 32);
	compare(FAMILY_IPV6, 60, 1, 6, 128);
}

TEST(lists_round_the_size_where_fib_entries_widen)
{
	for (size_t count = 164; count < 174; count++)
		compare(FAMILY_IPV4, count, 1, 25, 31);
}

TEST(prefixes_inside_one_another)
{
	compare(FAMILY_IPV4, 3000, 8, 17, 32);
	compare(FAMILY_IPV6, 3000, 12, 21, 70);
	compare(FAMILY_IPV6, 3000, 56, 64, 128);
}

TEST(more_long_prefixes_than_the_fib_has_groups)
{
	compare(FAMILY_IPV4, ARRAY_SIZE(model), 1, 23, 31);
	compare(FAMILY_IPV6, ARRAY_SIZE(model), 1, 23, 128);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_too_short_for_a_fib),
		cmocka_unit_test(lists_round_the_size_where_fib_entries_widen),
		cmocka_unit_test(prefixes_inside_one_another),
		cmocka_unit_test(more_long_prefixes_than_the_fib_has_groups),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
