/* SPDX-License-Identifier: BSD-3-Clause */
/* Faults that other cuckoo tables have shipped. test_table_race.c covers torn values. */
#include "support.h"
#include "table_internal.h"

static struct cuckoo_table *new_filtered_table(size_t capacity, size_t max_capacity)
{
	struct cuckoo_table_config config = table_config(capacity);

	config.max_capacity = max_capacity;
	config.prefilter = true;
	return new_table(&config);
}

static void repeats_of_one_key_leave_one_entry_and_flat_memory(void **state)
{
	struct cuckoo_table *table = new_filtered_table(1, 1000000);
	size_t bytes;

	(void)state;
	insert_range(table, 7, 8);
	bytes = cuckoo_table_stats(table).memory_bytes;
	for (unsigned i = 0; i < 100000; i++)
		assert_int_equal(insert_key(table, 7), -EEXIST);
	assert_int_equal(cuckoo_table_stats(table).count, 1);
	assert_int_equal(cuckoo_table_stats(table).memory_bytes, bytes);
	cuckoo_table_destroy(table);
}

static void survivors_are_found_after_growth_and_deletes(void **state)
{
	struct cuckoo_table *table = new_filtered_table(5000, 20000);

	(void)state;
	insert_range(table, 0, 20000);
	assert_int_equal(cuckoo_table_stats(table).growths, 2);
	for (uint64_t key = 0; key < 20000; key += 10)
		delete_range(table, key + 1, key + 10);
	for (uint64_t key = 0; key < 20000; key += 10)
		assert_table_holds(table, key, key + 1);
	assert_int_equal(cuckoo_table_stats(table).count, 2000);
	cuckoo_table_destroy(table);
}

static void deleting_strangers_loses_no_member(void **state)
{
	struct cuckoo_table *table = new_filtered_table(10000, 0);

	(void)state;
	insert_range(table, 0, 10000);
	for (uint64_t i = 0; i < 1000000; i++)
		assert_int_equal(delete_key(table, STRANGER + i), -ENOENT);
	assert_table_holds(table, 0, 10000);
	cuckoo_table_destroy(table);
}

static void fill_to_capacity(struct cuckoo_table_config config, bool sequential)
{
	struct cuckoo_table *table;

	config.prefilter = true;
	config.hash = test_hashes[config.capacity % SOUND_HASHES];
	config.hash.seed += config.capacity;
	table = new_table(&config);
	for (uint64_t i = 0; i < config.capacity; i++)
		assert_int_equal(insert_key(table, sequential ? i : scramble(i)), 0);
	cuckoo_table_destroy(table);
}

static void capacity_n_holds_n(void **state)
{
	(void)state;
	for (size_t g = 0; g < COUNT_OF(geometries); g++) {
		for (size_t n = 1; n < 50000; n += n < 100 ? 1 : n / 2) {
			fill_to_capacity(geometry_config(geometries[g], n), true);
			fill_to_capacity(geometry_config(geometries[g], n), false);
		}
	}
	fill_to_capacity(table_config(1 << 20), true);
}

static void refusals_change_nothing(void **state)
{
	(void)state;
	for (size_t g = 0; g < COUNT_OF(geometries); g++) {
		struct cuckoo_table_config config = geometry_config(geometries[g], 512);
		static unsigned char before[512 * CUCKOO_LINE];
		const struct cuckoo_grid *grid;
		struct cuckoo_table *table;
		uint64_t accepted[512];
		size_t count = 0;
		size_t bytes;

		config.max_load = 1;
		config.stash_size = 0;
		config.search_budget = 16;
		config.when_stuck = CUCKOO_REFUSE;
		config.prefilter = true;
		table = new_table(&config);
		grid = &table_index(table)->grid;
		bytes = (size_t)grid->shape.buckets * grid->stride;
		for (uint64_t key = 0; key - count < 1000; key++) {
			memcpy(before, grid->buckets, bytes);
			if (insert_key(table, key) == 0) {
				accepted[count++] = key;
				continue;
			}
			assert_int_equal(memcmp(before, grid->buckets, bytes), 0);
			assert_null(cuckoo_table_lookup(table, &key));
		}
		assert_int_equal(cuckoo_table_stats(table).refusals, 1000);
		assert_int_equal(cuckoo_table_stats(table).count, count);
		for (size_t i = 0; i < count; i++)
			assert_table_holds(table, accepted[i], accepted[i] + 1);
		cuckoo_table_destroy(table);
	}
}

static void refusal_when_full_neither_searches_nor_rehashes(void **state)
{
	struct cuckoo_table *table = new_filtered_table(5000, 0);
	const struct cuckoo_search *search;
	uint64_t generation;

	(void)state;
	insert_range(table, 0, 5000);
	search = &table_index(table)->grid.search;
	generation = table->generation;
	search->queue[0].bucket = UINT32_MAX; /* any search starts by overwriting this */
	for (uint64_t i = 0; i < 10000; i++)
		assert_int_equal(insert_key(table, STRANGER + i), -ENOSPC);
	assert_int_equal(table->generation, generation);
	assert_int_equal(search->queue[0].bucket, UINT32_MAX);
	cuckoo_table_destroy(table);
}

static void a_reused_entry_starts_at_zero(void **state)
{
	struct cuckoo_table *table = new_filtered_table(1, 0);
	uint64_t key = 1;
	void *old;
	void *reused;

	(void)state;
	insert_range(table, 1, 2);
	old = cuckoo_table_lookup(table, &key);
	delete_range(table, 1, 2);
	assert_int_equal(cuckoo_table_insert(table, &key, NULL, &reused), 0);
	assert_ptr_equal(reused, old);
	assert_int_equal(*(uint64_t *)reused, 0);
	cuckoo_table_destroy(table);
}

static void the_table_refills_after_a_stalled_reader(void **state)
{
	struct cuckoo_table_config config = table_config(1000);
	struct cuckoo_table *table;

	(void)state;
	config.concurrent = true;
	table = new_table(&config);
	for (unsigned stall = 0; stall < 3; stall++) {
		for (uint64_t first = 0; first < 2000; first += 1000) {
			insert_range(table, first, first + 1000);
			assert_table_holds(table, first, first + 1000);
			delete_range(table, first, first + 1000);
		}
		assert_int_equal(insert_key(table, 0), -EAGAIN);
		reclaim_all(table);
	}
	cuckoo_table_destroy(table);
}

static void the_all_zero_key_is_an_ordinary_key(void **state)
{
	const uint64_t zero = 0;
	const void *keys[] = {&zero};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(geometries) * COUNT_OF(test_hashes); i++) {
		struct cuckoo_table_config config =
			geometry_config(geometries[i / COUNT_OF(test_hashes)], 10);
		struct cuckoo_table *table;
		void *value;

		config.hash = test_hashes[i % COUNT_OF(test_hashes)];
		table = new_table(&config);
		/* The second round meets the bytes that the first left behind. */
		for (unsigned round = 0; round < 2; round++) {
			for (enum lookup_kind kind = 0; kind < LOOKUP_KINDS; kind++)
				assert_int_equal(lookup_by(kind, table, keys, 1, &value), 0);
			assert_int_equal(delete_key(table, 0), -ENOENT);
			insert_range(table, 0, 1);
			assert_table_holds(table, 0, 1);
			delete_range(table, 0, 1);
		}
		cuckoo_table_destroy(table);
	}
}

static void bucket_offsets_pass_four_gib(void **state)
{
	(void)state;
	for (EACH_CPU_PATH(path)) {
		struct cuckoo_table_config config = table_config(1000000000);
		const struct cuckoo_grid *grid;
		struct cuckoo_table *table;
		uint32_t last;

		config.allocator = lazy_allocator;
		config.cpu_path = path;
		if (cuckoo_table_create(&config, &table) == -ENOMEM)
			skip(); /* this machine does not overcommit */
		grid = &table_index(table)->grid;
		last = grid->shape.buckets - 1;
		assert_true((uint64_t)((unsigned char *)grid_bucket(grid, last) - grid->buckets) >
		            FOUR_GIB);
		/* The kernels work out addresses on their own, and must agree with the writer. */
		insert_range(table, 0, 200);
		assert_table_holds(table, 0, 200);
		cuckoo_table_destroy(table);
	}
}

/* On the store itself, since a table would write every byte of every value. */
static void entry_offsets_pass_four_gib(void **state)
{
	struct cuckoo_entries entries;
	struct cuckoo_memory memory;
	uint32_t ref;

	(void)state;
	assert_int_equal(cuckoo_memory_init(&memory, &lazy_allocator), 0);
	assert_int_equal(entries_init(&entries, 1 << 20, 1 << 26, &memory), 0);
	if (entries_take(&entries, &memory, &ref) == -ENOMEM)
		skip();
	assert_true(entries.map.chunk_mask >= 4096);
	assert_int_equal(entry_at(&entries.map, 4096) - entry_at(&entries.map, 0), FOUR_GIB);
	entries_free(&entries, &memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeats_of_one_key_leave_one_entry_and_flat_memory),
		cmocka_unit_test(survivors_are_found_after_growth_and_deletes),
		cmocka_unit_test(deleting_strangers_loses_no_member),
		cmocka_unit_test(capacity_n_holds_n),
		cmocka_unit_test(refusals_change_nothing),
		cmocka_unit_test(refusal_when_full_neither_searches_nor_rehashes),
		cmocka_unit_test(a_reused_entry_starts_at_zero),
		cmocka_unit_test(the_table_refills_after_a_stalled_reader),
		cmocka_unit_test(the_all_zero_key_is_an_ordinary_key),
		cmocka_unit_test(bucket_offsets_pass_four_gib),
		cmocka_unit_test(entry_offsets_pass_four_gib),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
