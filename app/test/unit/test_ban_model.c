/* SPDX-License-Identifier: BSD-3-Clause */
/* Bans that come and go: ban_set_match() and ban_set_covering() against a linear search. */
#include "policy/ban_set.h"
#include "policy_support.h"

#define BURST 64U
#define MODEL_SIZE 1500U

static struct prefix model[MODEL_SIZE];

/* The length of the longest that covers either address, or -1. */
static int model_length(size_t count, const struct flow_key *key)
{
	int length = -1;

	for (size_t i = 0; i < count; i++) {
		if (model[i].length > length && (model_contains(&model[i], flow_key_src(key)) ||
		                                 model_contains(&model[i], flow_key_dst(key))))
			length = model[i].length;
	}
	return length;
}

/* Half of the packets are near the `newest`, whose ban may just have renewed the hints. */
static void compare_burst(const struct ban_set *set, size_t count, const struct prefix *newest)
{
	const enum ip_family family = newest->family;
	const uint64_t some = 0x7f00ff0f35a6c9e1U;
	uint8_t keys[BURST * sizeof(struct flow_key)];
	uint64_t expected = 0;

	for (unsigned i = 0; i < BURST; i++) {
		uint8_t ends[2][16] = {0};
		const struct ban *ban;
		struct flow_key key;
		int length;

		random_address_near(i % 4 < 2 ? newest : &model[random_below(count)], ends[i % 2]);
		flow_key_set(&key, family, IPPROTO_TCP, ends[0], 1, ends[1], 2);
		memcpy(keys + i * flow_key_size(family), &key, flow_key_size(family));
		length = model_length(count, &key);
		expected |= (uint64_t)(length >= 0) << i;
		ban = ban_set_covering(set, &key);
		assert_int_equal(ban ? ban_set_prefix(set, family, ban).length : -1, length);
	}
	assert_int_equal(ban_set_match(set, family, keys, UINT64_MAX), expected);
	assert_int_equal(ban_set_match(set, family, keys, some), expected & some);
}

/* Fills the model, and then replaces each of its bans twice. */
static void churn(enum ip_family family, size_t size, unsigned shared_bits, unsigned shortest)
{
	struct ban_set set = {0};

	assert_true(ban_set_init(&set));
	for (size_t turn = 0; turn < 3 * size; turn++) {
		struct prefix *prefix = &model[turn % size];
		const size_t bytes = ban_set_bytes(&set);
		struct ban *ban;

		if (turn >= size)
			ban_set_end(&set, family, ban_set_find(&set, prefix, NULL), NULL,
			            BAN_DUE_ANYWAY);
		do
			*prefix = random_prefix(family, shared_bits, shortest,
			                        8 * address_size(family));
		while (ban_set_find(&set, prefix, NULL));
		assert_int_equal(ban_set_add(&set, prefix, "", &ban, NULL), 0);
		if (turn % 200 < 3 || ban_set_bytes(&set) != bytes)
			compare_burst(&set, turn < size ? turn + 1 : size, prefix);
		if (turn % 500 == 0)
			ban_set_reclaim(&set);
	}
	ban_set_free(&set);
}

TEST(bans_of_every_length_match_the_model)
{
	for (enum ip_family family = 0; family < FAMILY_COUNT; family++) {
		churn(family, 200, 0, 0);
		churn(family, MODEL_SIZE, 0, 12);
		churn(family, MODEL_SIZE, 8 * address_size(family) - 16,
		      8 * address_size(family) - 7);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(bans_of_every_length_match_the_model)};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
