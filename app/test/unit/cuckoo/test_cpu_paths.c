/* SPDX-License-Identifier: BSD-3-Clause */
/* Every CPU path must give the hashes and the answers of the portable one. */
#include <stdlib.h>

#include "support.h"
#include "table_internal.h"

#define KEY_SIZE_MAX 80U

static void assert_same_hashes(const struct cuckoo_hasher *hasher)
{
	/* Of the exact size, so that AddressSanitizer sees a read past the key. */
	uint8_t *key = malloc(hasher->key_size);
	const void *keys[] = {key};

	assert_non_null(key);
	/* Enough to meet tags whose low byte would be zero. */
	for (uint64_t id = 0; id < 500; id++) {
		make_key(key, hasher->key_size, id);
		for (EACH_CPU_PATH(path)) {
			uint64_t hash;

			cpu_path_find(path)->hash(hasher, keys, 1, &hash);
			assert_int_equal(hash, cuckoo_hash_portable(hasher, key));
			assert_true((hash & 0xff) && (hash >> FILTER_TAG_SHIFT & 0xff));
		}
	}
	free(key);
}

static void hashes_are_the_same(void **state)
{
	struct cuckoo_memory memory;
	struct cuckoo_hasher hasher;

	assert_int_equal(cuckoo_memory_init(&memory, &(struct cuckoo_allocator){0}), 0);
	for (size_t size = 1; size <= KEY_SIZE_MAX; size++) {
		assert_int_equal(cuckoo_hasher_init(&hasher, *state, size, size, &memory), 0);
		assert_same_hashes(&hasher);
		cuckoo_hasher_free(&hasher, &memory);
	}
}

static uint64_t hash_of_zero(uint64_t seed, uint64_t generation)
{
	struct cuckoo_hash_config config = {.seed = seed};
	struct cuckoo_hasher hasher;
	const uint64_t key = 0;

	assert_int_equal(cuckoo_hasher_init(&hasher, &config, sizeof(key), generation, NULL), 0);
	return cuckoo_hash_portable(&hasher, &key);
}

static void only_a_given_seed_repeats(void **state)
{
	(void)state;
	assert_int_equal(hash_of_zero(1, 0), hash_of_zero(1, 0));
	assert_int_not_equal(hash_of_zero(1, 0), hash_of_zero(2, 0));
	assert_int_not_equal(hash_of_zero(1, 0), hash_of_zero(1, 1));
	assert_int_not_equal(hash_of_zero(0, 0), hash_of_zero(0, 0));
}

/* Under a constant hash, only the comparison tells keys apart. */
static void every_byte_of_a_key_is_compared(void **state)
{
	(void)state;
	for (size_t size = 1; size <= KEY_SIZE_MAX; size++) {
		for (EACH_CPU_PATH(path)) {
			struct cuckoo_table_config config = cuckoo_table_defaults(size, 0, 1);
			uint8_t key[KEY_SIZE_MAX] = {0};
			const void *keys[] = {key};
			struct cuckoo_table *table;
			void *value;

			config.hash = CONSTANT_HASH;
			config.cpu_path = path;
			table = new_table(&config);
			assert_int_equal(cuckoo_table_insert(table, key, NULL, NULL), 0);
			for (size_t i = 0; i < size; i++) {
				key[i] = 1;
				assert_int_equal(cuckoo_table_lookup_burst(table, keys, 1, &value),
				                 0);
				key[i] = 0;
			}
			assert_int_equal(cuckoo_table_lookup_burst(table, keys, 1, &value), 1);
			cuckoo_table_destroy(table);
		}
	}
}

/* A digest of a crowded table's and filter's answers, false positives included. */
static uint64_t answers_of(enum cuckoo_cpu_path path, struct filter_kind kind)
{
	struct cuckoo_table_config table_options = table_config(3000);
	struct cuckoo_filter_config filter_options = filter_config(kind, 3000);
	struct cuckoo_filter *filter;
	struct cuckoo_table *table;
	uint64_t digest = 0;

	table_options.prefilter = true;
	table_options.max_load = 0.98;
	table_options.cpu_path = filter_options.cpu_path = path;
	table = new_table(&table_options);
	filter = new_filter(&filter_options);
	assert_string_equal(cuckoo_table_stats(table).cpu_path, cuckoo_cpu_path_name(path));
	assert_string_equal(cuckoo_filter_stats(filter).cpu_path, cuckoo_cpu_path_name(path));
	insert_range(table, 0, 3000);
	add_range(filter, 0, 3000);
	for (uint64_t burst = 0, key = 0; burst < 1000; burst++) {
		/* A burst that is too long is cut, not overrun. */
		uint64_t numbers[CUCKOO_BURST_MAX + 2];
		const void *keys[COUNT_OF(numbers)];
		unsigned count = burst % (COUNT_OF(numbers) + 1);
		void *values[CUCKOO_BURST_MAX];
		uint64_t rejected;
		uint64_t hits;

		for (unsigned i = 0; i < count; i++) {
			numbers[i] = key++;
			keys[i] = &numbers[i];
		}
		hits = cuckoo_table_lookup_filtered(table, keys, count, values, &rejected);
		assert_int_equal(hits & rejected, 0);
		digest = scramble(scramble(digest ^ hits) ^ rejected);
		digest = scramble(digest ^ cuckoo_filter_contains_burst(filter, keys, count));
	}
	cuckoo_filter_destroy(filter);
	cuckoo_table_destroy(table);
	return digest;
}

/* The kernels hash for themselves, so finding a key shows that they agree with the writer. */
static void keys_of_every_size_are_found(void **state)
{
	uint8_t keys[CUCKOO_BURST_MAX][KEY_SIZE_MAX];
	const void *pointers[CUCKOO_BURST_MAX];
	void *values[CUCKOO_BURST_MAX];

	(void)state;
	for (size_t size = 1; size <= KEY_SIZE_MAX; size++) {
		for (EACH_CPU_PATH(path)) {
			struct cuckoo_table_config config = cuckoo_table_defaults(size, 0, 1000);
			struct cuckoo_table *table;

			config.prefilter = true;
			config.cpu_path = path;
			config.hash.seed = size;
			table = new_table(&config);
			for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++) {
				make_key(keys[i], size, i);
				pointers[i] = keys[i];
			}
			cuckoo_table_insert_burst(table, pointers, NULL, 45, NULL, NULL);
			for (enum lookup_kind kind = 0; kind < LOOKUP_KINDS; kind++)
				assert_int_equal(
					lookup_by(kind, table, pointers, CUCKOO_BURST_MAX, values),
					burst_mask(45));
			cuckoo_table_destroy(table);
		}
	}
}

static void an_overflowed_prefilter_line_passes_every_key(void **state)
{
	(void)state;
	for (EACH_CPU_PATH(path)) {
		struct cuckoo_table_config config = table_config(10);
		struct cuckoo_table *table;

		config.max_load = 0.05;
		config.max_capacity = 1000;
		config.prefilter = true;
		config.cpu_path = path;
		table = new_table(&config);
		/* Until the growth goes on, the one line has to stand for them all. */
		assert_int_equal(cuckoo_table_begin_growth(table, config.max_capacity, true), 0);
		insert_range(table, 0, 150);
		assert_int_equal(table_index(table)->filter.line_count, 1);
		assert_table_holds(table, 0, 150);
		cuckoo_table_destroy(table);
	}
}

static void answers_are_the_same(void **state)
{
	(void)state;
	for (size_t k = 0; k < COUNT_OF(filter_kinds); k++) {
		uint64_t portable = answers_of(CUCKOO_CPU_PORTABLE, filter_kinds[k]);

		for (EACH_CPU_PATH(path))
			assert_int_equal(answers_of(path, filter_kinds[k]), portable);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TESTS_FOR_EACH_HASH(hashes_are_the_same),
		cmocka_unit_test(only_a_given_seed_repeats),
		cmocka_unit_test(every_byte_of_a_key_is_compared),
		cmocka_unit_test(keys_of_every_size_are_found),
		cmocka_unit_test(an_overflowed_prefilter_line_passes_every_key),
		cmocka_unit_test(answers_are_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
