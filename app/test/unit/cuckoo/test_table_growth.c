/* SPDX-License-Identifier: BSD-3-Clause */
/* Growth in slices. test_table_model.c and test_table_race.c mix it with every other call. */
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"
#include "table_internal.h"

#define START 1000U
#define LIMIT 4000000U

#define STATS(table) cuckoo_table_stats(table)

static struct cuckoo_table *new_full_table(struct cuckoo_allocator allocator)
{
	struct cuckoo_table_config config = table_config(START);
	struct cuckoo_table *table;

	config.max_capacity = LIMIT;
	config.concurrent = true;
	config.when_stuck = CUCKOO_REFUSE;
	config.allocator = allocator;
	table = new_table(&config);
	insert_range(table, 0, START);
	return table;
}

static int set_up(void **state)
{
	*state = new_full_table((struct cuckoo_allocator){0});
	return 0;
}

static int tear_down(void **state)
{
	cuckoo_table_destroy(*state);
	return 0;
}

static void only_the_last_slice_swaps_the_buckets(void **state)
{
	struct cuckoo_table *table = *state;
	size_t slots = STATS(table).slots;
	unsigned slices = 1;

	assert_false(cuckoo_table_continue_growth(table, 10));
	assert_int_equal(cuckoo_table_begin_growth(table, 2 * START, false), 0);
	assert_int_equal(STATS(table).capacity, 2 * START);
	for (; cuckoo_table_continue_growth(table, 10); slices++) {
		assert_int_equal(STATS(table).slots, slots);
		assert_int_equal(STATS(table).growths + cuckoo_table_retired(table), 0);
	}
	assert_in_range(slices, START / 10, START / 7);
	assert_true(STATS(table).slots > 2 * START);
	assert_int_equal(STATS(table).growths, 1);
	assert_int_equal(cuckoo_table_retired(table), 1);
	assert_table_holds(table, 0, START);
}

static void a_refusal_by_the_old_buckets_finishes_the_growth(void **state)
{
	struct cuckoo_table *table = *state;
	size_t slots = STATS(table).slots;

	assert_int_equal(cuckoo_table_begin_growth(table, 2 * START, true), 0);
	assert_true(cuckoo_table_continue_growth(table, START / 2));
	insert_range(table, START, slots - 50);
	assert_int_equal(STATS(table).slots, slots);
	insert_range(table, slots - 50, 2 * START);
	assert_false(cuckoo_table_continue_growth(table, 0));
	assert_int_equal(STATS(table).growths, 1);
	assert_int_equal(STATS(table).refusals + STATS(table).rehashes, 0);
	assert_table_holds(table, 0, 2 * START);
}

static uint64_t rejected_stranger(const struct cuckoo_table *table)
{
	const uint64_t keys[CUCKOO_BURST_MAX] = {STRANGER};
	uint64_t rejected = UINT64_MAX;
	void *value;

	assert_int_equal(cuckoo_table_lookup_array(table, keys, 1, &value, &rejected), 0);
	return rejected;
}

static void the_prefilter_comes_and_goes(void **state)
{
	struct cuckoo_table *table = *state;

	for (unsigned round = 0; round < 4; round++) {
		bool wanted = round % 2 == 0;

		assert_int_equal(cuckoo_table_begin_growth(table, START, wanted), 0);
		do {
			assert_int_equal(cuckoo_table_has_prefilter(table), !wanted);
		} while (cuckoo_table_continue_growth(table, 100));
		assert_int_equal(cuckoo_table_has_prefilter(table), wanted);
		assert_int_equal(rejected_stranger(table), wanted);
		assert_int_equal(STATS(table).capacity, START);
		assert_table_holds(table, 0, START);
	}
}

static void growth_at_once_overtakes_one_in_slices(void **state)
{
	struct cuckoo_table *table = *state;

	assert_int_equal(cuckoo_table_begin_growth(table, START, true), 0);
	assert_true(cuckoo_table_continue_growth(table, START / 2));
	insert_range(table, START, START + 1);
	assert_false(cuckoo_table_continue_growth(table, 0));
	assert_int_equal(STATS(table).capacity, 2 * START);
	assert_true(cuckoo_table_has_prefilter(table));
	assert_table_holds(table, 0, START + 1);
}

static void a_growth_that_cannot_begin_changes_nothing(void **state)
{
	struct ledger ledger = {0};
	struct cuckoo_table *table = new_full_table(ledger_allocator(&ledger));
	size_t failures = 0;
	size_t bytes;

	(void)state;
	assert_int_equal(cuckoo_table_begin_growth(table, 2 * START, false), 0);
	bytes = ledger.bytes;
	assert_int_equal(cuckoo_table_begin_growth(table, 2 * START - 1, true), -EINVAL);
	assert_int_equal(cuckoo_table_begin_growth(table, LIMIT + 1, true), -ENOSPC);
	do {
		assert_int_equal(ledger.bytes, bytes);
		assert_int_equal(STATS(table).capacity, 2 * START);
		assert_true(cuckoo_table_continue_growth(table, 10));
		ledger.failing_call = ledger.calls + ++failures;
	} while (cuckoo_table_begin_growth(table, 3 * START, true) == -ENOMEM);
	assert_true(failures > 3);
	assert_int_equal(STATS(table).capacity, 3 * START);
	cuckoo_table_destroy(table);
	assert_int_equal(ledger.bytes, 0);
}

static uint64_t good_seed;
static unsigned bad_seeds;

/* Sound under the first seed that it meets, and then constant under the next `bad_seeds`. */
static uint64_t fickle_hash(const void *key, size_t size, uint64_t seed)
{
	static uint64_t last_seed;
	uint64_t number;

	if (!good_seed)
		good_seed = seed;
	if (seed != good_seed && seed != last_seed && bad_seeds-- == 0)
		good_seed = seed;
	last_seed = seed;
	memcpy(&number, key, size);
	return seed == good_seed ? number : 0;
}

static void new_buckets_that_refuse_a_key_are_rehashed_or_given_up(void **state)
{
	(void)state;
	for (unsigned hopeless = 0; hopeless < 2; hopeless++) {
		struct cuckoo_table_config config = table_config(START);
		struct cuckoo_table *table;

		good_seed = 0;
		bad_seeds = hopeless ? 100 : 1;
		config.max_capacity = LIMIT;
		config.hash =
			(struct cuckoo_hash_config){CUCKOO_HASH_CUSTOM, fickle_hash, TEST_SEED};
		table = new_table(&config);
		insert_range(table, 0, START);
		assert_int_equal(cuckoo_table_begin_growth(table, 2 * START, true), 0);
		insert_range(table, START, START + 5);
		assert_false(cuckoo_table_continue_growth(table, START / 2));
		assert_int_equal(STATS(table).capacity, hopeless ? START + 5 : 2 * START);
		assert_table_holds(table, 0, START + 5);
		cuckoo_table_destroy(table);
	}
}

static size_t resident_bytes(void *memory, size_t size)
{
	static unsigned char pages[LIMIT / 100];
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	size_t bytes = 0;

	assert_int_equal(mincore(memory, size, pages), 0);
	for (size_t i = 0; i < size / page; i++)
		bytes += (pages[i] & 1) * page;
	return bytes;
}

static void no_slice_faults_in_much_memory(void **state)
{
	struct cuckoo_table *table = new_full_table(lazy_allocator);
	const struct cuckoo_grid *grid;
	size_t before = 0;
	bool more;

	(void)state;
	assert_int_equal(cuckoo_table_begin_growth(table, LIMIT / 4, false), 0);
	grid = &table->growth.index->grid;
	do {
		size_t after;

		more = cuckoo_table_continue_growth(table, START);
		after = resident_bytes(grid->buckets, grid_bytes(grid));
		assert_true(after <= before + grid_bytes(grid) / 16);
		before = after;
	} while (more);
	cuckoo_table_destroy(table);
}

#define ON_A_FULL_TABLE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_FULL_TABLE(only_the_last_slice_swaps_the_buckets),
		ON_A_FULL_TABLE(a_refusal_by_the_old_buckets_finishes_the_growth),
		ON_A_FULL_TABLE(the_prefilter_comes_and_goes),
		ON_A_FULL_TABLE(growth_at_once_overtakes_one_in_slices),
		cmocka_unit_test(a_growth_that_cannot_begin_changes_nothing),
		cmocka_unit_test(new_buckets_that_refuse_a_key_are_rehashed_or_given_up),
		cmocka_unit_test(no_slice_faults_in_much_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
