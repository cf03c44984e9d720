/* SPDX-License-Identifier: BSD-3-Clause */
/* The budgets and counts of sources, in a full table and among threads. */
#include <pthread.h>

#include "policy/source_table.h"
#include "sketch/scramble.h"
#include "unit.h"

#define NOW 1700000000000000ULL
#define THREADS 4U
#define SOURCES 20000U
#define MOST 3U

static const struct cuckooflow_rate hourly = {1, 3600};
static struct source_table table;

static int create(void **state __attribute__((unused)))
{
	return !source_table_init(&table, 0);
}

static int destroy(void **state __attribute__((unused)))
{
	source_table_free(&table);
	return 0;
}

static bool opens(uint64_t source, struct cuckooflow_rate rate, uint64_t now)
{
	return budget_take(source_budget(&table, source_find(&table, scramble(source), now)), rate,
	                   now);
}

TEST(every_source_has_its_own_place_up_to_the_stated_number)
{
	for (unsigned round = 0; round < 2; round++) {
		unsigned opened = 0;

		for (unsigned source = 1; source <= SOURCES_MAX; source++)
			opened += opens(source, hourly, NOW);
		assert_int_equal(opened, round ? 0 : SOURCES_MAX);
	}
}

TEST(no_source_escapes_from_an_overfull_table)
{
	unsigned held = 0;

	for (unsigned source = 1; source <= 3 * SOURCES_MAX; source++) {
		held += source_hold(&table, scramble(source), NOW, 1) != 0;
		if (source % 16 == 0) {
			assert_int_equal(source_hold(&table, scramble(source), NOW, 1), 0);
			opens(source, hourly, NOW);
			assert_false(opens(source, hourly, NOW));
		}
	}
	assert_in_range(held, 2 * SOURCES_MAX, 3 * SOURCES_MAX - 1);
}

TEST(a_period_s_worth_comes_at_once_and_the_rest_evenly)
{
	const struct cuckooflow_rate rate = {7, 60};

	for (unsigned i = 0; i <= rate.count; i++)
		assert_int_equal(opens(1, rate, NOW), i < rate.count);
	assert_false(opens(1, rate, NOW + 8500000));
	assert_true(opens(1, rate, NOW + 8600000));
	assert_false(opens(1, rate, NOW + 8600000));
	/* As after a reload that has shortened the period. */
	assert_true(opens(1, (struct cuckooflow_rate){1, 1}, NOW + 8600000));
}

/* They differ only in their tags' high bits, so they fight for the same left line. */
static uint64_t rival(unsigned number)
{
	return (uint64_t)(number + 1) << 48;
}

static atomic_uint open_now[SOURCES];
static atomic_uint faults;

static void *come_and_go(void *unused)
{
	for (unsigned i = 0; i < 10 * SOURCES; i++) {
		const unsigned source = i % 7;
		const uint32_t place = source_hold(&table, rival(source), NOW, 1);

		if (!place)
			continue;
		faults += open_now[source]++ != 0;
		open_now[source]--;
		source_release(&table, place);
	}
	return unused;
}

static atomic_uint opened_in_all;

static void *take_all(void *unused)
{
	for (unsigned i = 0; i < SOURCES * MOST; i++) {
		const uint32_t place = source_hold(&table, scramble(i / MOST + 1), NOW, MOST);

		open_now[i / MOST] += place != 0;
		opened_in_all += place && budget_take(source_budget(&table, place), hourly, NOW);
	}
	return unused;
}

static void run_threads(void *(*body)(void *unused))
{
	pthread_t threads[THREADS];

	for (unsigned i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, body, NULL), 0);
	for (unsigned i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

TEST(threads_neither_pass_a_limit_nor_lose_a_count)
{
	run_threads(come_and_go);
	assert_int_equal(faults, 0);
	for (unsigned source = 0; source < 7; source++)
		assert_int_not_equal(source_hold(&table, rival(source), NOW, 1), 0);
}

TEST(threads_share_one_count_and_budget_for_a_source)
{
	run_threads(take_all);
	for (unsigned source = 0; source < SOURCES; source++)
		assert_in_range(open_now[source], 1, MOST);
	/* A source that got two places has had two budgets. */
	assert_in_range(opened_in_all, SOURCES, SOURCES + SOURCES / 100);
}

#define WITH_TABLE(test) cmocka_unit_test_setup_teardown(test, create, destroy)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLE(every_source_has_its_own_place_up_to_the_stated_number),
		WITH_TABLE(no_source_escapes_from_an_overfull_table),
		WITH_TABLE(a_period_s_worth_comes_at_once_and_the_rest_evenly),
		WITH_TABLE(threads_neither_pass_a_limit_nor_lose_a_count),
		WITH_TABLE(threads_share_one_count_and_budget_for_a_source),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
