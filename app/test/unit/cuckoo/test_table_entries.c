/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of an entry: numbers, listing, retirement and reuse. */
#include "entries.h"
#include "support.h"

static void iteration_lists_lasting_keys_once_amid_changes(void **state)
{
	enum {
		START = 300,
		END = 3000
	};
	struct cuckoo_table_config config = table_config(START);
	unsigned seen[END] = {0};
	struct cuckoo_table *table;
	uint64_t next = START;
	uint64_t doomed = START - 1; /* odd keys go, from the far end */
	size_t cursor = 0;
	const void *value;

	(void)state;
	config.max_capacity = END;
	table = new_table(&config);
	insert_range(table, 0, START);
	while ((value = cuckoo_table_next(table, &cursor))) {
		seen[*(const uint64_t *)cuckoo_table_key(table, value)]++;
		if (doomed < START) {
			delete_range(table, doomed, doomed + 1);
			doomed -= 2;
		}
		for (unsigned i = 0; i < 3 && next < END; i++)
			assert_int_equal(insert_key(table, next++), 0);
	}
	assert_true(cuckoo_table_stats(table).growths >= 2);
	for (size_t key = 0; key < END; key++)
		assert_in_range(seen[key], key < START && key % 2 == 0, 1);
	assert_null(cuckoo_table_next(table, &cursor));
	cuckoo_table_destroy(table);
}

static void iteration_order_does_not_depend_on_the_hash(void **state)
{
	(void)state;
	for (size_t h = 0; h < COUNT_OF(test_hashes); h++) {
		struct cuckoo_table_config config = table_config(20);
		struct cuckoo_table *table;
		size_t cursor = 0;

		config.hash = test_hashes[h];
		table = new_table(&config);
		insert_range(table, 0, 20);
		for (uint64_t key = 0; key < 20; key++)
			assert_ptr_equal(cuckoo_table_next(table, &cursor),
			                 cuckoo_table_lookup(table, &key));
		cuckoo_table_destroy(table);
	}
}

static void reclaim_frees_only_what_precedes_the_mark(void **state)
{
	struct cuckoo_table_config config = table_config(4);
	struct cuckoo_table *table;
	const uint64_t *values[2];
	uint64_t marks[2];
	size_t bytes;

	(void)state;
	config.max_capacity = 100;
	config.concurrent = true;
	table = new_table(&config);
	insert_range(table, 0, 2);
	/* Each mark covers one more entry and one more index. */
	for (uint64_t key = 0; key < 2; key++) {
		values[key] = cuckoo_table_lookup(table, &key);
		delete_range(table, key, key + 1);
		assert_int_equal(cuckoo_table_reserve(table, 50 * (key + 1)), 0);
		marks[key] = cuckoo_table_retired(table);
	}
	for (uint64_t key = 0; key < 2; key++) {
		uint64_t heir = 10 * (key + 1);

		insert_range(table, heir + 1, heir + 5);
		assert_int_equal(*values[key], value_of(key));
		bytes = cuckoo_table_stats(table).memory_bytes;
		cuckoo_table_reclaim(table, marks[key]);
		assert_true(cuckoo_table_stats(table).memory_bytes < bytes);
		insert_range(table, heir, heir + 1);
		assert_ptr_equal(cuckoo_table_lookup(table, &heir), values[key]);
	}

	/* Neither a stale mark nor one from the future frees anything twice. */
	cuckoo_table_reclaim(table, marks[0]);
	cuckoo_table_reclaim(table, UINT64_MAX);
	insert_range(table, 30, 40);
	assert_table_holds(table, 10, 15);
	assert_table_holds(table, 20, 25);
	cuckoo_table_destroy(table);
}

static void bursts_need_no_optional_array(void **state)
{
	struct cuckoo_table_config config = table_config(4);
	struct cuckoo_table *table = new_table(&config);
	const uint64_t numbers[] = {1, 2, 0};
	const void *keys[] = {&numbers[0], &numbers[1], &numbers[0]};

	(void)state;
	assert_int_equal(cuckoo_table_insert_burst(table, keys, NULL, 3, NULL, NULL), 2);
	assert_memory_equal(cuckoo_table_lookup(table, keys[1]), &numbers[2], sizeof(uint64_t));
	assert_int_equal(cuckoo_table_delete_burst(table, keys, 3, NULL), 2);
	cuckoo_table_destroy(table);
}

static void values_lists_the_live_entries_of_any_range(void **state)
{
	const uint32_t end = 33000; /* past the first block of links */
	const uint32_t firsts[] = {0, 1, 32768 - 7, end - 20, end, UINT32_MAX - 3};
	struct cuckoo_table_config config = table_config(end);
	struct cuckoo_table *table;

	(void)state;
	config.concurrent = true;
	table = new_table(&config);
	assert_int_equal(cuckoo_table_values(table, 0, 0, NULL), 0);
	insert_range(table, 0, end);
	for (uint32_t number = 0; number < end; number += 3) {
		cuckoo_table_delete_numbered(table, &number, 1);
		if (number % 2)
			reclaim_all(table);
	}
	assert_int_equal(cuckoo_table_numbers_used(table), end);
	for (size_t i = 0; i < COUNT_OF(firsts) * (CUCKOO_BURST_MAX + 1); i++) {
		uint64_t first = firsts[i % COUNT_OF(firsts)];
		unsigned count = i / COUNT_OF(firsts);
		void *values[CUCKOO_BURST_MAX] = {0};
		uint64_t live = cuckoo_table_values(table, first, count, values);

		for (uint64_t key = first; key < first + CUCKOO_BURST_MAX; key++) {
			bool expected = key < first + count && key < end && key % 3;

			assert_int_equal(live >> (key - first) & 1, expected);
			assert_ptr_equal(values[key - first],
			                 expected ? cuckoo_table_lookup(table, &key) : NULL);
		}
	}
	cuckoo_table_destroy(table);
}

static void entries_are_padded_no_more_than_cache_lines_demand(void **state)
{
	static const size_t strides[][2] = {{33, 64}, {64, 64}, {65, 96}, {96, 96}, {97, 128}};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(strides); i++) {
		struct cuckoo_table_config config = cuckoo_table_defaults(
			sizeof(uint64_t), strides[i][0] - sizeof(uint64_t), 2);
		struct cuckoo_table *table = new_table(&config);
		void *values[2];

		for (uint64_t key = 0; key < 2; key++)
			assert_int_equal(cuckoo_table_insert(table, &key, NULL, &values[key]), 0);
		assert_int_equal((char *)values[1] - (char *)values[0], strides[i][1]);
		cuckoo_table_destroy(table);
	}
}

/* A refused insert puts its entry back at the head of the queue, however long that is. */
static void an_entry_that_is_given_back_keeps_its_turn(void **state)
{
	const uint32_t total = 5 * ENTRY_LISTS;
	struct cuckoo_entries entries;
	struct cuckoo_memory memory;
	uint32_t ref;

	(void)state;
	assert_int_equal(cuckoo_memory_init(&memory, &(struct cuckoo_allocator){0}), 0);
	for (uint32_t waiting = 0; waiting < 3 * ENTRY_LISTS; waiting++) {
		assert_int_equal(entries_init(&entries, 8, total, &memory), 0);
		for (uint32_t i = 0; i < total; i++)
			assert_int_equal(entries_take(&entries, &memory, &ref), 0);
		for (uint32_t i = 0; i < waiting; i++)
			entries_retire(&entries, i);
		entries_give_back(&entries, ref);
		for (uint32_t i = waiting; i < total - 1; i++)
			entries_retire(&entries, i);
		entries.first_retired = entries.end;
		for (uint32_t i = 0; i < total; i++) {
			assert_int_equal(entries_take(&entries, &memory, &ref), 0);
			assert_int_equal(ref, (i + total - 1) % total);
		}
		assert_int_equal(entries_take(&entries, &memory, &ref), -EAGAIN);
		entries_free(&entries, &memory);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(iteration_lists_lasting_keys_once_amid_changes),
		cmocka_unit_test(iteration_order_does_not_depend_on_the_hash),
		cmocka_unit_test(reclaim_frees_only_what_precedes_the_mark),
		cmocka_unit_test(bursts_need_no_optional_array),
		cmocka_unit_test(an_entry_that_is_given_back_keeps_its_turn),
		cmocka_unit_test(values_lists_the_live_entries_of_any_range),
		cmocka_unit_test(entries_are_padded_no_more_than_cache_lines_demand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
