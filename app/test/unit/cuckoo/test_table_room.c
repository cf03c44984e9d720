/* SPDX-License-Identifier: BSD-3-Clause */
/* How a table finds room: the stash, rehashing, refusal, growth, and the marks that track it. */
#include "support.h"
#include "table_internal.h"

#define COLLIDING_FIT 16U /* keys of one hash that two buckets of eight hold */
#define GROUP 100U

static void stash_takes_the_overflow_and_drains(void **state)
{
	struct cuckoo_table_config config = table_config(1000);
	struct cuckoo_table *table;
	uint64_t end;

	(void)state;
	config.hash = CONSTANT_HASH;
	config.stash_size = 300; /* more than a bucket's count of unmarked items can express */
	end = COLLIDING_FIT + config.stash_size;
	table = new_table(&config);
	insert_range(table, 0, end);
	assert_int_equal(insert_key(table, end), -ENOSPC);
	for (uint64_t key = 0; key < config.stash_size; key++) {
		assert_int_equal(cuckoo_table_stats(table).stash_used, config.stash_size - key);
		assert_table_holds(table, key, end);
		assert_int_equal(delete_key(table, key), 0);
	}
	assert_int_equal(cuckoo_table_stats(table).stash_used, 0);
	assert_table_holds(table, config.stash_size, end);
	cuckoo_table_destroy(table);
}

/* Each run of GROUP keys collides, whatever the seed. */
static uint64_t hash_of_group(const void *key, size_t size, uint64_t seed)
{
	uint64_t number;

	(void)seed;
	memcpy(&number, key, size);
	return number / GROUP;
}

static void a_freed_slot_goes_to_the_stashed_key_that_can_use_it(void **state)
{
	const uint64_t groups = 4;
	const uint64_t excess = 2;

	(void)state;
	for (size_t g = 0; g < COUNT_OF(geometries); g++) {
		struct cuckoo_table_config config = geometry_config(geometries[g], 100000);
		uint64_t fit = (uint64_t)config.choices * config.slots;
		struct cuckoo_table *table;
		size_t stashed = groups * excess;

		config.hash.kind = CUCKOO_HASH_CUSTOM;
		config.hash.custom = hash_of_group;
		table = new_table(&config);
		for (uint64_t first = 0; first < groups * GROUP; first += GROUP)
			insert_range(table, first, first + fit + excess);
		assert_int_equal(cuckoo_table_stats(table).stash_used, stashed);
		/* Against the order of the stash, so that taking turns would try the wrong key. */
		for (uint64_t group = groups; group-- > 0;) {
			uint64_t first = group * GROUP;

			for (uint64_t key = first; key < first + excess; key++) {
				assert_int_equal(delete_key(table, key), 0);
				assert_int_equal(cuckoo_table_stats(table).stash_used, --stashed);
			}
			assert_table_holds(table, first + excess, first + excess + fit);
		}
		cuckoo_table_destroy(table);
	}
}

static void a_stuck_insert_rehashes_or_refuses_as_told(void **state)
{
	struct cuckoo_table_config config = geometry_config((struct geometry){2, 1}, 200);
	struct cuckoo_table *table;
	uint64_t stuck = 0;

	(void)state;
	config.stash_size = 0;
	config.max_load = 0.8; /* far more than two choices of one slot can reach */
	config.when_stuck = CUCKOO_REFUSE;
	table = new_table(&config);
	while (insert_key(table, stuck) == 0)
		stuck++;
	assert_true(stuck < config.capacity);
	assert_int_equal(cuckoo_table_stats(table).rehashes, 0);
	cuckoo_table_destroy(table);

	config.when_stuck = CUCKOO_REHASH;
	table = new_table(&config);
	insert_range(table, 0, stuck + 1);
	assert_int_equal(cuckoo_table_stats(table).rehashes, 1);
	assert_int_equal(cuckoo_table_stats(table).growths, 0);
	assert_table_holds(table, 0, stuck + 1);
	cuckoo_table_destroy(table);
}

/* Strangers all collide, whatever the seed. Other keys hash well. */
static uint64_t hash_with_a_blind_spot(const void *key, size_t size, uint64_t seed)
{
	uint64_t number;

	(void)seed;
	memcpy(&number, key, size);
	return number < STRANGER ? number : STRANGER;
}

/* A table that may grow, with as many colliding keys as it can take. */
static struct cuckoo_table *new_flooded_table(size_t capacity, struct ledger *ledger)
{
	struct cuckoo_table_config config = table_config(capacity);
	struct cuckoo_table *table;

	config.max_capacity = 100 * capacity;
	config.stash_size = 0;
	config.hash.kind = CUCKOO_HASH_CUSTOM;
	config.hash.custom = hash_with_a_blind_spot;
	config.allocator = ledger_allocator(ledger);
	table = new_table(&config);
	insert_range(table, STRANGER, STRANGER + COLLIDING_FIT);
	return table;
}

static void a_futile_rehash_is_not_repeated_until_a_delete(void **state)
{
	struct ledger ledger = {0};
	struct cuckoo_table *table = new_flooded_table(100, &ledger);
	size_t calls;

	(void)state;
	insert_range(table, 0, 1);
	assert_int_equal(insert_key(table, 2 * STRANGER), -ENOSPC);
	calls = ledger.calls;
	for (uint64_t i = 0; i < 100; i++)
		assert_int_equal(insert_key(table, 2 * STRANGER + i), -ENOSPC);
	assert_int_equal(ledger.calls, calls);
	assert_int_equal(cuckoo_table_stats(table).capacity, 100);

	delete_range(table, 0, 1);
	assert_int_equal(insert_key(table, 2 * STRANGER), -ENOSPC);
	assert_true(ledger.calls > calls);
	cuckoo_table_destroy(table);
}

static void colliding_keys_do_not_stop_growth_for_others(void **state)
{
	struct ledger ledger = {0};
	struct cuckoo_table *table = new_flooded_table(100, &ledger);

	(void)state;
	/* One arrives at every count, so also just when the table has to grow. */
	for (uint64_t key = 0; key < 500; key++) {
		assert_int_equal(insert_key(table, 2 * STRANGER), -ENOSPC);
		assert_int_equal(insert_key(table, key), 0);
	}
	assert_table_holds(table, 0, 500);
	cuckoo_table_destroy(table);
}

/* A table of 4096 slots, filled until it first refuses. */
static struct cuckoo_table_stats fill_with_budget(unsigned search_budget)
{
	struct cuckoo_table_config config = geometry_config((struct geometry){2, 4}, 4096);
	struct cuckoo_table_stats stats;
	struct cuckoo_table *table;

	config.max_load = 1;
	config.stash_size = 0;
	config.search_budget = search_budget;
	config.when_stuck = CUCKOO_REFUSE;
	table = new_table(&config);
	for (uint64_t key = 0; insert_key(table, key) == 0; key++)
		continue;
	stats = cuckoo_table_stats(table);
	cuckoo_table_destroy(table);
	assert_int_equal(stats.inserts, stats.count);
	assert_int_equal(stats.refusals, 1);
	return stats;
}

static void a_larger_search_budget_buys_load_with_moves(void **state)
{
	struct cuckoo_table_stats none = fill_with_budget(0);
	struct cuckoo_table_stats small = fill_with_budget(16);
	struct cuckoo_table_stats large = fill_with_budget(4096);

	(void)state;
	assert_int_equal(none.moves, 0);
	assert_in_range(small.moves, 1, large.moves - 1);
	assert_in_range(small.count, none.count + 1, large.count - 1);
	assert_true(large.count > large.slots * 97 / 100);
}

static void growth_doubles_up_to_the_limit_and_moves_no_value(void **state)
{
	struct cuckoo_table_config config = table_config(0);
	struct cuckoo_table *table;
	uint64_t key = 0;
	void *value;

	(void)state;
	config.max_capacity = 1000;
	table = new_table(&config);
	insert_range(table, 0, 1);
	value = cuckoo_table_lookup(table, &key);
	insert_range(table, 1, 512);
	assert_int_equal(cuckoo_table_stats(table).capacity, 512);
	insert_range(table, 512, 1000);
	assert_int_equal(insert_key(table, 1000), -ENOSPC);
	assert_int_equal(cuckoo_table_stats(table).capacity, 1000);
	assert_int_equal(cuckoo_table_stats(table).growths, 11);
	assert_ptr_equal(cuckoo_table_lookup(table, &key), value);
	assert_table_holds(table, 0, 1000);
	cuckoo_table_destroy(table);
}

static void reserve_grows_once_and_never_shrinks(void **state)
{
	struct cuckoo_table_config config = table_config(10);
	struct cuckoo_table *table;

	(void)state;
	config.max_capacity = 5000;
	table = new_table(&config);
	insert_range(table, 0, 10);
	assert_int_equal(cuckoo_table_reserve(table, 5001), -ENOSPC);
	assert_int_equal(cuckoo_table_reserve(table, 3000), 0);
	assert_int_equal(cuckoo_table_reserve(table, 20), 0);
	insert_range(table, 10, 3000);
	assert_int_equal(cuckoo_table_stats(table).capacity, 3000);
	assert_int_equal(cuckoo_table_stats(table).growths, 1);
	assert_table_holds(table, 0, 3000);
	cuckoo_table_destroy(table);
}

/* How many items the homes say are away, by mark or by count. */
static size_t marked_items(const struct cuckoo_grid *grid)
{
	size_t items = 0;

	for (uint32_t position = 0; position < grid->shape.buckets; position++) {
		const struct grid_bucket *bucket = grid_bucket(grid, position);

		for (unsigned i = 0; i < grid->mark_count; i++)
			items += bucket->marks[i] != 0;
		items += bucket->marks[grid->mark_count];
	}
	return items;
}

static void overflow_marks_recover_after_churn(void **state)
{
	const uint64_t held = 2000;
	const uint64_t churned = 10 * held;

	(void)state;
	for (size_t g = 0; g < COUNT_OF(geometries); g++) {
		struct cuckoo_table_config config = geometry_config(geometries[g], held);
		const struct cuckoo_index *index;
		struct cuckoo_table *table;
		size_t fresh;

		config.prefilter = true;
		table = new_table(&config);
		insert_range(table, 0, held);
		fresh = cuckoo_table_stats(table).displaced;
		for (uint64_t key = 0; key < churned; key++) {
			delete_range(table, key, key + 1);
			insert_range(table, held + key, held + key + 1);
		}
		index = table_index(table);
		assert_int_equal(marked_items(&index->grid), cuckoo_table_stats(table).displaced);
		/* The default geometry brings keys home, so most lookups take one line. */
		if (config.choices == 2 && config.slots == LINE_TABLE_SLOTS)
			assert_in_range(marked_items(&index->grid), 1, 5 * fresh / 4);

		delete_range(table, churned, churned + held);
		assert_int_equal(marked_items(&index->grid), 0);
		assert_prefilter_empty(&index->filter);
		cuckoo_table_destroy(table);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stash_takes_the_overflow_and_drains),
		cmocka_unit_test(a_freed_slot_goes_to_the_stashed_key_that_can_use_it),
		cmocka_unit_test(a_stuck_insert_rehashes_or_refuses_as_told),
		cmocka_unit_test(a_futile_rehash_is_not_repeated_until_a_delete),
		cmocka_unit_test(colliding_keys_do_not_stop_growth_for_others),
		cmocka_unit_test(a_larger_search_budget_buys_load_with_moves),
		cmocka_unit_test(growth_doubles_up_to_the_limit_and_moves_no_value),
		cmocka_unit_test(reserve_grows_once_and_never_shrinks),
		cmocka_unit_test(overflow_marks_recover_after_churn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
