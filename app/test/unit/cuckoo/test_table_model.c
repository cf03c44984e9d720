/* SPDX-License-Identifier: BSD-3-Clause */
/* Random calls on a table and on a plain array must give the same answers. */
#include <stdlib.h>

#include "support.h"

#define UNIVERSE 400U
#define MAX_CAPACITY 200U
#define KEY_SIZE_MAX 67U
#define WRITE_BURST_MAX 70U /* more than the table handles in one part */
#define STEPS 300U

struct model {
	struct cuckoo_table *table;
	struct cuckoo_table_config config;
	struct ledger ledger;
	uint64_t random;
	size_t first_slice; /* before this step, only inserts cause growth */
	uint8_t keys[UNIVERSE][KEY_SIZE_MAX];
	uint64_t values[UNIVERSE];
	void *stored[UNIVERSE]; /* NULL while the key is absent */
	uint32_t numbers[UNIVERSE];
	size_t count;
	uint64_t inserts;
	uint64_t refusals;
};

struct picks {
	size_t count;
	size_t ids[WRITE_BURST_MAX];
	const void *keys[WRITE_BURST_MAX];
};

/* Picks may repeat, and may be none. */
static struct picks pick(struct model *model, size_t most)
{
	struct picks picks = {.count = random_below(&model->random, most + 1)};

	for (size_t i = 0; i < picks.count; i++) {
		picks.ids[i] = random_below(&model->random, UNIVERSE);
		picks.keys[i] = model->keys[picks.ids[i]];
	}
	return picks;
}

static void expect_insert(struct model *model, size_t id, uint64_t value, int result, void *stored,
                          uint32_t number)
{
	bool may_stick = model->config.hash.kind == CUCKOO_HASH_CUSTOM ||
	                 model->config.when_stuck == CUCKOO_REFUSE;

	if (model->stored[id]) {
		assert_int_equal(result, -EEXIST);
		assert_ptr_equal(stored, model->stored[id]);
		assert_int_equal(number, model->numbers[id]);
	} else if (model->count == MAX_CAPACITY || (may_stick && result != 0)) {
		assert_int_equal(result, -ENOSPC);
		model->refusals++;
	} else {
		assert_int_equal(result, 0);
		assert_int_equal((uintptr_t)stored % 8, 0);
		model->stored[id] = stored;
		model->numbers[id] = number;
		model->values[id] = value;
		model->count++;
		model->inserts++;
	}
}

static void insert_some(struct model *model)
{
	struct picks picks = pick(model, WRITE_BURST_MAX);
	uint64_t values[WRITE_BURST_MAX] = {0};
	const void *pointers[WRITE_BURST_MAX];
	void *stored[WRITE_BURST_MAX];
	uint32_t numbers[WRITE_BURST_MAX];
	int results[WRITE_BURST_MAX];
	size_t expected_count = model->count;

	for (size_t i = 0; i < picks.count; i++) {
		values[i] = scramble(++model->random);
		pointers[i] = &values[i];
	}
	expected_count += cuckoo_table_insert_numbered(model->table, picks.keys, pointers,
	                                               picks.count, stored, numbers, results);
	for (size_t i = 0; i < picks.count; i++)
		expect_insert(model, picks.ids[i], values[i], results[i], stored[i], numbers[i]);
	assert_int_equal(model->count, expected_count);
}

static void delete_some(struct model *model)
{
	struct picks picks = pick(model, WRITE_BURST_MAX);
	int results[WRITE_BURST_MAX];
	size_t deleted = cuckoo_table_delete_burst(model->table, picks.keys, picks.count, results);

	model->count -= deleted;
	for (size_t i = 0; i < picks.count; i++) {
		assert_int_equal(results[i], model->stored[picks.ids[i]] ? 0 : -ENOENT);
		deleted -= results[i] == 0;
		model->stored[picks.ids[i]] = NULL;
	}
	assert_int_equal(deleted, 0);
	reclaim_all(model->table);
}

static void delete_some_by_number(struct model *model)
{
	struct picks picks = pick(model, WRITE_BURST_MAX);
	uint32_t numbers[WRITE_BURST_MAX];
	size_t count = 0;

	for (size_t i = 0; i < picks.count; i++) {
		if (model->stored[picks.ids[i]])
			numbers[count++] = model->numbers[picks.ids[i]];
		model->stored[picks.ids[i]] = NULL;
	}
	cuckoo_table_delete_numbered(model->table, numbers, count);
	model->count -= count;
	reclaim_all(model->table);
}

/* Slices are short, so that several inserts and deletes fall within most growths. */
static void grow_a_little(struct model *model)
{
	size_t capacity;

	if (cuckoo_table_continue_growth(model->table, random_below(&model->random, 40)) &&
	    random_below(&model->random, 32))
		return;
	if (random_below(&model->random, 4))
		return;
	capacity = cuckoo_table_stats(model->table).capacity;
	capacity += random_below(&model->random, MAX_CAPACITY - capacity + 1);
	assert_int_equal(
		cuckoo_table_begin_growth(model->table, capacity, random_below(&model->random, 2)),
		0);
	assert_int_equal(cuckoo_table_stats(model->table).capacity, capacity);
}

static void look_up_some(struct model *model, enum lookup_kind kind)
{
	struct picks picks = pick(model, CUCKOO_BURST_MAX);
	void *values[CUCKOO_BURST_MAX];
	uint64_t hits = lookup_by(kind, model->table, picks.keys, picks.count, values);
	uint64_t expected = 0;

	for (size_t i = 0; i < picks.count; i++)
		expected |= (uint64_t)(model->stored[picks.ids[i]] != NULL) << i;
	assert_int_equal(hits, expected);
	CUCKOO_FOR_EACH_BIT(i, hits)
		assert_ptr_equal(values[i], model->stored[picks.ids[i]]);
}

/* Keys outside the mask are present as often as not, and must get no answer. */
static void look_up_masked(struct model *model)
{
	size_t size = model->config.key_size;
	/* Of the exact size, so that AddressSanitizer sees a read past the array. */
	uint8_t *keys = malloc(CUCKOO_BURST_MAX * size);
	uint64_t wanted = scramble(++model->random);
	void *expected[CUCKOO_BURST_MAX];
	void *values[CUCKOO_BURST_MAX];
	uint64_t rejected = 0;
	uint64_t hits;

	assert_non_null(keys);
	wanted >>= random_below(&model->random, 64);
	for (size_t i = 0; i < CUCKOO_BURST_MAX; i++) {
		size_t id = random_below(&model->random, UNIVERSE);

		memcpy(&keys[i * size], model->keys[id], size);
		expected[i] = wanted >> i & 1 ? model->stored[id] : NULL;
		values[i] = model;
	}
	hits = cuckoo_table_lookup_array(model->table, keys, wanted, values,
	                                 wanted & 2 ? &rejected : NULL);
	free(keys);
	assert_int_equal(rejected & (hits | ~wanted), 0);
	for (size_t i = 0; i < CUCKOO_BURST_MAX; i++) {
		assert_int_equal(hits >> i & 1, expected[i] != NULL);
		if (expected[i] || !(wanted >> i & 1))
			assert_ptr_equal(values[i], expected[i] ? expected[i] : model);
	}
}

static void compare_contents(const struct model *model)
{
	struct cuckoo_table_stats stats = cuckoo_table_stats(model->table);
	size_t listed = 0;

	for (size_t id = 0; id < UNIVERSE; id++) {
		void *value = model->stored[id];
		void *numbered;
		uint32_t number;

		assert_ptr_equal(cuckoo_table_find(model->table, model->keys[id], &number), value);
		assert_ptr_equal(cuckoo_table_lookup(model->table, model->keys[id]), value);
		if (!value)
			continue;
		assert_int_equal(number, model->numbers[id]);
		assert_true(number < cuckoo_table_numbers_used(model->table));
		assert_int_equal(cuckoo_table_values(model->table, number, 1, &numbered), 1);
		assert_ptr_equal(numbered, value);
		assert_memory_equal(value, &model->values[id], model->config.value_size);
		assert_memory_equal(cuckoo_table_key(model->table, value), model->keys[id],
		                    model->config.key_size);
	}
	for (size_t cursor = 0; cuckoo_table_next(model->table, &cursor);)
		listed++;
	assert_int_equal(listed, model->count);
	assert_int_equal(stats.count, model->count);
	assert_int_equal(stats.inserts, model->inserts);
	assert_int_equal(stats.refusals, model->refusals);
	assert_int_equal(stats.memory_bytes, model->ledger.bytes);
	assert_in_range(stats.capacity, stats.count, MAX_CAPACITY);
	assert_in_range(stats.displaced, stats.stash_used, stats.count);
}

/* Draws every option that the caller does not fix from the seed. */
static void start(struct model *model, struct geometry geometry, uint64_t seed)
{
	struct cuckoo_table_config *config = &model->config;
	uint64_t *random = &model->random;

	*model = (struct model){.config = geometry_config(geometry, 0), .random = scramble(seed)};
	model->first_slice = random_below(random, 2) ? 0 : STEPS / 2;
	config->value_size = random_below(random, sizeof(uint64_t) + 1);
	config->capacity = random_below(random, MAX_CAPACITY + 1);
	config->max_capacity = MAX_CAPACITY;
	config->prefilter = random_below(random, 2);
	config->concurrent = random_below(random, 2);
	config->allocator = ledger_allocator(&model->ledger);
	if (random_below(random, 2)) {
		/* Crowded, so that keys move, use the stash and are refused. */
		config->when_stuck = CUCKOO_REFUSE;
		config->max_load = 1;
		config->stash_size = random_below(random, 5);
		config->search_budget = random_below(random, 64);
	} else {
		config->search_budget = 128;
	}
}

static void run(struct model *model)
{
	for (size_t id = 0; id < UNIVERSE; id++)
		make_key(model->keys[id], model->config.key_size, id);
	model->table = new_table(&model->config);
	for (unsigned step = 1; step <= STEPS; step++) {
		/* Tides of mostly inserts and mostly deletes. */
		if (random_below(&model->random, 8) < (step / 50 % 2 ? 2U : 6U))
			insert_some(model);
		else if (random_below(&model->random, 2))
			delete_some(model);
		else
			delete_some_by_number(model);
		if (step > model->first_slice)
			grow_a_little(model);
		look_up_some(model, step % LOOKUP_KINDS);
		if (step % 3 == 0)
			look_up_masked(model);
		if (step % 25 == 0)
			compare_contents(model);
	}
	assert_true(model->inserts > 0);
	cuckoo_table_destroy(model->table);
	assert_int_equal(model->ledger.bytes, 0);
}

static void agrees_with_the_model(void **state)
{
	static const size_t key_sizes[] = {2, 4, 8, 13, 16, 40, KEY_SIZE_MAX};
	static struct model model;
	const struct cuckoo_hash_config *hash = *state;
	uint64_t seed = (uint64_t)(hash - test_hashes) << 32;

	for (size_t g = 0; g < COUNT_OF(geometries); g++) {
		/* Only the default geometry has kernels for each CPU path and key size. */
		bool has_kernels = geometries[g].choices == 2 && geometries[g].slots == 8;

		for (size_t k = 0; k < (has_kernels ? COUNT_OF(key_sizes) : 2); k++) {
			for (EACH_CPU_PATH(path)) {
				start(&model, geometries[g], ++seed);
				model.config.key_size = key_sizes[(g + k) % COUNT_OF(key_sizes)];
				model.config.hash = *hash;
				model.config.cpu_path = path;
				run(&model);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {TESTS_FOR_EACH_HASH(agrees_with_the_model)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
