/* SPDX-License-Identifier: BSD-3-Clause */
/* Readers race a writer. A lasting key must never be missed, and no value may ever be wrong. */
#include <stdatomic.h>

#include "race.h"

#define BURST 16U
#define ROOM_FOR_RETIRED 100000U

/* Keys below `lasting` always stay. The others come and go, oldest first. */
struct scene {
	struct cuckoo_table *table;
	enum lookup_kind kind;
	uint64_t lasting;
	uint64_t oldest;
	_Atomic uint64_t next; /* relaxed, so that it orders nothing on the table's behalf */
	size_t count; /* to be kept, or reached in the end */
	uint64_t steps;
	bool stash_was_used;
};

static unsigned read_burst(const void *context, uint64_t *random)
{
	const struct scene *scene = context;
	uint64_t next = atomic_load_explicit(&scene->next, memory_order_relaxed);
	uint64_t numbers[BURST];
	const void *keys[BURST];
	void *values[BURST];
	unsigned wrong = 0;
	uint64_t hits;

	/* One key in four is being inserted or deleted about now. */
	for (unsigned i = 0; i < BURST; i++) {
		numbers[i] = i % 4 ? random_below(random, scene->lasting)
		                   : next - random_below(random, scene->count);
		keys[i] = &numbers[i];
	}
	hits = lookup_by(scene->kind, scene->table, keys, BURST, values);
	for (unsigned i = 0; i < BURST; i++) {
		if (hits >> i & 1)
			wrong += *(const uint64_t *)values[i] != value_of(numbers[i]);
		else
			wrong += numbers[i] < scene->lasting;
	}
	return wrong;
}

/* Deletes the oldest passing keys until there is room below `count`, and inserts a new one. */
static bool replace_key(struct scene *scene, size_t count)
{
	uint64_t key = atomic_fetch_add_explicit(&scene->next, 1, memory_order_relaxed);
	int result;

	while (cuckoo_table_stats(scene->table).count >= count)
		delete_key(scene->table, scene->oldest++);
	result = insert_key(scene->table, key);
	scene->stash_was_used |= cuckoo_table_stats(scene->table).stash_used > 0;
	return result == 0 || result == -ENOSPC;
}

static bool churn(void *context, uint64_t step)
{
	struct scene *scene = context;

	(void)step;
	return replace_key(scene, scene->count);
}

/* A crowded table may never reach the count at which it would grow by itself. */
static bool churn_and_swell(void *context, uint64_t step)
{
	struct scene *scene = context;
	size_t count = scene->lasting + 1 + (scene->count - scene->lasting) * step / scene->steps;
	size_t capacity = cuckoo_table_stats(scene->table).capacity;

	if (count > capacity + 4 && cuckoo_table_reserve(scene->table, 2 * capacity) == -ENOMEM)
		return false;
	return replace_key(scene, count);
}

/* A growth is always under way, a few entries for each new key. Every other has a prefilter. */
static bool churn_and_grow_in_slices(void *context, uint64_t step)
{
	struct scene *scene = context;
	size_t count = scene->lasting + 1 + (scene->count - scene->lasting) * step / scene->steps;
	size_t capacity = cuckoo_table_stats(scene->table).capacity;

	if (!cuckoo_table_continue_growth(scene->table,
	                                  1 + cuckoo_table_numbers_used(scene->table) / 32) &&
	    cuckoo_table_begin_growth(scene->table, capacity > count ? capacity : count + 8,
	                              !cuckoo_table_has_prefilter(scene->table)) != 0)
		return false;
	return replace_key(scene, count);
}

static struct cuckoo_table_stats play(struct scene *scene, struct cuckoo_table_config config,
                                      bool (*write)(void *context, uint64_t step))
{
	struct cuckoo_table_stats stats;

	config.max_capacity = ROOM_FOR_RETIRED;
	config.prefilter = scene->kind >= LOOKUP_FILTERED;
	config.concurrent = true;
	scene->table = new_table(&config);
	scene->next = scene->oldest = STRANGER;
	insert_range(scene->table, 0, scene->lasting);
	run_race(&(struct race){read_burst, write, scene, scene->steps, scene->table});
	assert_table_holds(scene->table, 0, scene->lasting);
	stats = cuckoo_table_stats(scene->table);
	cuckoo_table_destroy(scene->table);
	return stats;
}

/* The table is tiny, so that a reader often wants the very key that is moving. */
static void no_key_is_missed_under_forced_moves_at_95_percent(void **state)
{
	for (EACH_CPU_PATH(path)) {
		struct scene scene = {.kind = *(const enum lookup_kind *)*state,
		                      .lasting = 30,
		                      .count = 38,
		                      .steps = 25000 * RACE_EFFORT};
		struct cuckoo_table_config config = table_config(40);
		struct cuckoo_table_stats stats;

		config.max_load = 1;
		config.when_stuck = CUCKOO_REFUSE;
		config.cpu_path = path;
		stats = play(&scene, config, churn);
		assert_int_equal(100 * stats.count / stats.slots, 95);
		assert_true(stats.moves > scene.steps / 10);
	}
}

static void no_key_is_missed_amid_stashing_rehashing_and_growth(void **state)
{
	static const struct geometry shapes[] = {{2, 8}, {2, 8}, {2, 2}, {3, 1}, {4, 4}};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct scene scene = {.kind = *(const enum lookup_kind *)*state,
		                      .lasting = 20,
		                      .count = 150,
		                      .steps = 2000 * RACE_EFFORT};
		struct cuckoo_table_config config = geometry_config(shapes[i], 32);
		struct cuckoo_table_stats stats;

		config.max_load = 1;
		config.stash_size = 1;
		config.search_budget = 8;
		config.cpu_path = i == 0 ? CUCKOO_CPU_PORTABLE : CUCKOO_CPU_BEST;
		stats = play(&scene, config, churn_and_swell);
		assert_true(scene.stash_was_used);
		assert_true(stats.rehashes > 0);
		assert_true(stats.growths >= 2);
	}
}

static void no_key_is_missed_amid_growth_in_slices(void **state)
{
	(void)state;
	for (EACH_CPU_PATH(path)) {
		struct scene scene = {.kind = LOOKUP_ARRAY,
		                      .lasting = 20,
		                      .count = 150,
		                      .steps = 2000 * RACE_EFFORT};
		struct cuckoo_table_config config = table_config(32);

		config.cpu_path = path;
		assert_true(play(&scene, config, churn_and_grow_in_slices).growths >
		            scene.steps / 100);
	}
}

/* The old buckets of a growth that stands still have room, but their prefilter has one line. */
static bool churn_past_capacity(void *context, uint64_t step)
{
	struct scene *scene = context;

	if (step == 0 && cuckoo_table_begin_growth(scene->table, scene->count, true) != 0)
		return false;
	return replace_key(scene, scene->count);
}

static void no_key_is_hidden_by_a_crowded_prefilter(void **state)
{
	(void)state;
	for (EACH_CPU_PATH(path)) {
		struct scene scene = {.kind = LOOKUP_ARRAY,
		                      .lasting = 16,
		                      .count = 56,
		                      .steps = 10000 * RACE_EFFORT};
		struct cuckoo_table_config config = table_config(scene.lasting);

		config.max_load = 0.1;
		config.cpu_path = path;
		assert_int_equal(play(&scene, config, churn_past_capacity).growths, 0);
	}
}

#define TESTS_FOR_EACH_LOOKUP(test) \
	TEST_WITH(test, "single", &kinds[0]), TEST_WITH(test, "burst", &kinds[1]), \
		TEST_WITH(test, "filtered", &kinds[2])

int main(void)
{
	static const enum lookup_kind kinds[] = {LOOKUP_SINGLE, LOOKUP_BURST, LOOKUP_FILTERED};
	const struct CMUnitTest tests[] = {
		TESTS_FOR_EACH_LOOKUP(no_key_is_missed_under_forced_moves_at_95_percent),
		TESTS_FOR_EACH_LOOKUP(no_key_is_missed_amid_stashing_rehashing_and_growth),
		cmocka_unit_test(no_key_is_missed_amid_growth_in_slices),
		cmocka_unit_test(no_key_is_hidden_by_a_crowded_prefilter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
