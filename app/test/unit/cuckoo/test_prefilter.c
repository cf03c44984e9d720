/* SPDX-License-Identifier: BSD-3-Clause */
/* A table's prefilter never denies a member, and goes on denying strangers. */
#include "prefilter.h"
#include "support.h"

#define MEMBERS 20000U

static struct cuckoo_memory memory;

static struct prefilter new_prefilter(size_t capacity)
{
	struct prefilter filter;

	assert_int_equal(cuckoo_memory_init(&memory, &(struct cuckoo_allocator){0}), 0);
	assert_int_equal(prefilter_init(&filter, capacity, &memory), 0);
	return filter;
}

/* A hash with one of the first `fingerprints` multiples of 37, which spread over the pairs. */
static uint64_t random_hash(uint64_t *random, unsigned fingerprints)
{
	uint8_t fingerprint = (uint8_t)(37 * (1 + random_below(random, fingerprints)));

	return (scramble(++*random) & ~((uint64_t)0xff << FILTER_TAG_SHIFT)) |
	       (uint64_t)fingerprint << FILTER_TAG_SHIFT;
}

/* One line goes from empty to far past full and back. Few fingerprints give most keys twins. */
static void a_line_agrees_with_the_model(void **state)
{
	uint64_t random = TEST_SEED;

	(void)state;
	for (unsigned fingerprints = 1; fingerprints <= UINT8_MAX;
	     fingerprints = 2 * fingerprints + 1) {
		struct prefilter filter = new_prefilter(0);
		uint64_t members[120];
		size_t count = 0;

		assert_int_equal(filter.line_count, 1);
		for (unsigned step = 0; step < 6000 || count > 0; step++) {
			bool rising = step < 6000 && step / 500 % 2 == 0;

			if (count < COUNT_OF(members) &&
			    random_below(&random, 4) < (rising ? 3U : 1U)) {
				members[count] = random_hash(&random, fingerprints);
				prefilter_add(&filter, members[count++]);
			} else if (count > 0) {
				uint64_t *leaving = &members[random_below(&random, count)];

				prefilter_remove(&filter, *leaving);
				*leaving = members[--count];
			}
			for (size_t i = 0; i < count; i++)
				assert_true(prefilter_may_hold(&filter, members[i]));
		}
		assert_prefilter_empty(&filter);
		prefilter_free(&filter, &memory);
	}
}

static void an_overflow_count_does_not_wrap(void **state)
{
	struct prefilter filter = new_prefilter(0);
	uint64_t random = TEST_SEED;
	uint64_t members[1000];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(members); i++) {
		prefilter_add(&filter, members[i] = random_hash(&random, UINT8_MAX));
		assert_true(prefilter_may_hold(&filter, members[i]));
	}
	for (size_t i = 0; i < COUNT_OF(members); i++) {
		assert_true(prefilter_may_hold(&filter, members[i]));
		prefilter_remove(&filter, members[i]);
	}
	prefilter_free(&filter, &memory);
}

static void the_error_rate_stays_low_after_churn(void **state)
{
	struct prefilter filter = new_prefilter(MEMBERS);
	static uint64_t members[MEMBERS];
	uint64_t random = TEST_SEED;
	unsigned errors = 0;

	(void)state;
	for (size_t i = 0; i < MEMBERS; i++)
		prefilter_add(&filter, members[i] = random_hash(&random, UINT8_MAX));
	for (size_t step = 0; step < 10 * MEMBERS; step++) {
		uint64_t *member = &members[random_below(&random, MEMBERS)];

		prefilter_remove(&filter, *member);
		prefilter_add(&filter, *member = random_hash(&random, UINT8_MAX));
	}
	for (unsigned i = 0; i < 100000; i++)
		errors += prefilter_may_hold(&filter, random_hash(&random, UINT8_MAX));
	assert_in_range(errors, 1, 2500);
	assert_in_range(prefilter_bytes(&filter), 1, MEMBERS * 19 / 10);
	prefilter_free(&filter, &memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_agrees_with_the_model),
		cmocka_unit_test(an_overflow_count_does_not_wrap),
		cmocka_unit_test(the_error_rate_stays_low_after_churn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
