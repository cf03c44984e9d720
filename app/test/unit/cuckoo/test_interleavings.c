/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Small cases in every interleaving (see stepper.h). Each is also run with the version stores and
 * with the mark stores left out, to show that the check finds the faults which those prevent.
 */
#include "stepper.h"
#include "support.h"
#include "table_internal.h"

#define KEYS_MAX 160U
#define FULL LINE_TABLE_SLOTS

/* The keys that readers ask for, and what they may be told. */
struct scene {
	struct cuckoo_table *table;
	struct cuckoo_filter *filter;
	uint64_t keys[KEYS_MAX];
	bool lasting[KEYS_MAX]; /* present from before the record to its end */
	bool present[KEYS_MAX];
	size_t count;
	uint64_t last_key;
	struct verdict sound;
	struct verdict without_versions;
	struct verdict without_marks;
};

struct question {
	const struct scene *scene;
	size_t key;
	enum lookup_kind kind;
};

/* A burst also asks for the next key, so that the stages of two lookups interleave. */
static bool answer_is_right(const void *context)
{
	const struct question *question = context;
	const struct scene *scene = question->scene;
	const size_t asked[] = {question->key, (question->key + 1) % scene->count};
	const void *keys[] = {&scene->keys[asked[0]], &scene->keys[asked[1]]};
	unsigned count = question->kind == LOOKUP_BURST ? 2 : 1;
	void *values[2] = {0};
	uint64_t hits = scene->table ? lookup_by(question->kind, scene->table, keys, count, values)
	                             : cuckoo_filter_contains_burst(scene->filter, keys, count);

	for (unsigned i = 0; i < count; i++) {
		bool hit = hits >> i & 1;

		if (!hit && scene->lasting[asked[i]])
			return false;
		if (hit && values[i] && *(uint64_t *)values[i] != value_of(scene->keys[asked[i]]))
			return false;
	}
	return true;
}

static void record(struct scene *scene)
{
	memcpy(scene->lasting, scene->present, sizeof(scene->lasting));
	stepper_record();
}

static void explore(struct scene *scene)
{
	for (size_t key = 0; key < scene->count; key++) {
		for (enum lookup_kind kind = 0; kind < (scene->table ? LOOKUP_KINDS : 1); kind++) {
			struct question question = {scene, key, kind};

			stepper_explore(answer_is_right, &question, NULL, &scene->sound);
			stepper_explore(answer_is_right, &question, "version",
			                &scene->without_versions);
			stepper_explore(answer_is_right, &question, "mark", &scene->without_marks);
		}
	}
}

static void clear_stage(struct scene *scene)
{
	cuckoo_table_destroy(scene->table);
	cuckoo_filter_destroy(scene->filter);
	scene->table = NULL;
	scene->filter = NULL;
	scene->count = 0;
}

enum needs {
	NEEDS_NEITHER = 0,
	NEEDS_VERSIONS = 1,
	NEEDS_MARKS = 2,
};

static void conclude(struct scene *scene, unsigned needs)
{
	clear_stage(scene);
	print_message("%zu interleavings; faults without versions %zu, without marks %zu\n",
	              scene->sound.runs, scene->without_versions.faults,
	              scene->without_marks.faults);
	assert_int_equal(scene->sound.faults, 0);
	assert_int_equal(scene->without_versions.faults > 0, (needs & NEEDS_VERSIONS) != 0);
	assert_int_equal(scene->without_marks.faults > 0, (needs & NEEDS_MARKS) != 0);
}

static bool add(struct scene *scene, uint64_t key)
{
	int error = scene->table ? insert_key(scene->table, key)
	                         : cuckoo_filter_add(scene->filter, &key);

	assert_true(scene->count < KEYS_MAX);
	scene->keys[scene->count] = key;
	scene->lasting[scene->count] = false;
	scene->present[scene->count] = true;
	scene->count += !error;
	return !error;
}

static void drop(struct scene *scene, size_t i)
{
	assert_int_equal(scene->table ? delete_key(scene->table, scene->keys[i])
	                              : cuckoo_filter_delete(scene->filter, &scene->keys[i]),
	                 0);
	scene->lasting[i] = scene->present[i] = false;
}

static void open_table(struct scene *scene, struct geometry geometry, size_t capacity,
                       enum cuckoo_when_stuck when_stuck)
{
	struct cuckoo_table_config config = geometry_config(geometry, capacity);

	config.max_capacity = KEYS_MAX;
	config.max_load = 1;
	config.stash_size = 1;
	config.when_stuck = when_stuck;
	config.prefilter = true;
	config.concurrent = true;
	config.cpu_path = CUCKOO_CPU_PORTABLE;
	scene->table = new_table(&config);
}

static struct scene three_buckets(void)
{
	struct scene scene = {0};

	open_table(&scene, (struct geometry){2, FULL}, 3 * FULL, CUCKOO_REHASH);
	return scene;
}

static struct grid_item item_of_key(const struct scene *scene, uint64_t key)
{
	const struct cuckoo_index *index = table_index(scene->table);

	return grid_item_of(&index->grid, cuckoo_hash_portable(&index->hasher, &key));
}

/* Adds `count` new keys whose two buckets are `home` and `away`. */
static void add_between(struct scene *scene, uint32_t home, uint32_t away, unsigned count)
{
	while (count > 0) {
		struct grid_item item = item_of_key(scene, ++scene->last_key);

		if (item.home == home &&
		    grid_position(&table_index(scene->table)->grid, item, 1) == away) {
			assert_true(add(scene, scene->last_key));
			count--;
		}
	}
}

/* Adds a key that has the home and the tag of key `i`. */
static void add_lookalike(struct scene *scene, size_t i)
{
	uint64_t wanted = grid_stash_item(item_of_key(scene, scene->keys[i]));

	while (grid_stash_item(item_of_key(scene, ++scene->last_key)) != wanted)
		continue;
	assert_true(add(scene, scene->last_key));
}

#define STATS(scene) cuckoo_table_stats((scene).table)

/* Both buckets of the last key are full, so the first key has to leave its home. */
static void record_a_move_away(struct scene *scene)
{
	add_between(scene, 0, 2, FULL);
	add_between(scene, 1, 0, FULL);
	record(scene);
	add_between(scene, 0, 1, 1);
}

static void a_key_moves_from_home_to_away(void **state)
{
	struct scene scene = three_buckets();

	(void)state;
	record_a_move_away(&scene);
	explore(&scene);
	assert_int_equal(STATS(scene).moves, 1);
	/* The key travels the way that readers scan, so it cannot slip past them. */
	conclude(&scene, NEEDS_MARKS);
}

static void a_key_moves_from_away_to_home(void **state)
{
	struct scene scene = three_buckets();

	(void)state;
	add_between(&scene, 0, 1, FULL + 1);
	assert_int_equal(STATS(scene).displaced, 1);
	record(&scene);
	drop(&scene, 0);
	explore(&scene);
	assert_int_equal(STATS(scene).displaced, 0);
	conclude(&scene, NEEDS_VERSIONS);
}

static void a_key_moves_away_and_back(void **state)
{
	struct scene scene = three_buckets();

	(void)state;
	record_a_move_away(&scene);
	drop(&scene, FULL - 1);
	explore(&scene);
	assert_int_equal(STATS(scene).moves, 1);
	assert_int_equal(STATS(scene).displaced, 0);
	conclude(&scene, NEEDS_VERSIONS | NEEDS_MARKS);
}

static void the_stash_drains_to_either_bucket(void **state)
{
	(void)state;
	for (size_t leaving = 0; leaving <= FULL; leaving += FULL) {
		struct scene scene = three_buckets();

		add_between(&scene, 0, 1, 2 * FULL + 1);
		assert_int_equal(STATS(scene).stash_used, 1);
		record(&scene);
		drop(&scene, leaving);
		explore(&scene);
		assert_int_equal(STATS(scene).stash_used, 0);
		conclude(&scene, NEEDS_VERSIONS);
	}
}

static void a_slot_and_an_entry_are_reused_under_the_same_tag(void **state)
{
	struct scene scene = three_buckets();

	(void)state;
	add_between(&scene, 0, 1, 1);
	add_lookalike(&scene, 0);
	add_lookalike(&scene, 0);
	drop(&scene, 2);
	reclaim_all(scene.table);
	record(&scene);
	drop(&scene, 0);
	add_lookalike(&scene, 0);
	explore(&scene);
	conclude(&scene, NEEDS_NEITHER);
}

static void the_table_is_rehashed(void **state)
{
	struct scene scene = three_buckets();

	(void)state;
	add_between(&scene, 0, 1, 2 * FULL + 1);
	record(&scene);
	add_between(&scene, 0, 1, 1);
	explore(&scene);
	assert_int_equal(STATS(scene).rehashes, 1);
	conclude(&scene, NEEDS_NEITHER);
}

static void the_table_grows(void **state)
{
	struct scene scene = {0};

	(void)state;
	open_table(&scene, (struct geometry){2, FULL}, 2 * FULL, CUCKOO_REHASH);
	add_between(&scene, 0, 1, 2 * FULL);
	record(&scene);
	assert_true(add(&scene, STRANGER));
	drop(&scene, 0);
	explore(&scene);
	assert_int_equal(STATS(scene).growths, 1);
	conclude(&scene, NEEDS_NEITHER);
}

static void the_table_grows_in_slices(void **state)
{
	struct scene scene = three_buckets();

	(void)state;
	add_between(&scene, 0, 1, FULL - 1);
	assert_int_equal(cuckoo_table_begin_growth(scene.table, 6 * FULL, true), 0);
	record(&scene);
	assert_true(cuckoo_table_continue_growth(scene.table, FULL / 2));
	drop(&scene, 0);
	assert_true(add(&scene, STRANGER));
	assert_false(cuckoo_table_continue_growth(scene.table, 2 * FULL));
	explore(&scene);
	conclude(&scene, NEEDS_NEITHER);
}

struct prefilter_question {
	const struct prefilter *filter;
	uint64_t hash;
};

static bool prefilter_says_maybe(const void *context)
{
	const struct prefilter_question *question = context;

	return prefilter_may_hold(question->filter, question->hash);
}

/*
 * One crowded line, of so few fingerprints that twins abound. Each record has several changes, and
 * the keys that outlast it are asked for. Their cover is seen to move to the right and to the
 * stash.
 */
static void a_prefilter_line_churns(void **state)
{
	static struct prefilter_line line;
	struct prefilter filter = {&line, 1};
	struct verdict verdicts[3] = {0};
	const char *const omitted[] = {NULL, "right", "stash"};
	uint64_t random = TEST_SEED;
	uint64_t hashes[64] = {0};
	const size_t changes = 4;
	uint64_t twin;

	(void)state;
	for (size_t first = 0; first < 100 * COUNT_OF(hashes); first += changes) {
		stepper_record();
		for (size_t i = first; i < first + changes; i++) {
			uint64_t *hash = &hashes[i % COUNT_OF(hashes)];
			uint64_t added = (random_below(&random, 256) << 8 |
			                  (1 + 23 * random_below(&random, 12)))
			                 << FILTER_TAG_SHIFT;

			prefilter_add(&filter, added);
			if (*hash)
				prefilter_remove(&filter, *hash);
			*hash = added;
		}
		twin = hashes[random_below(&random, COUNT_OF(hashes))];
		if (twin) {
			prefilter_add(&filter, twin);
			prefilter_remove(&filter, twin);
		}
		for (size_t i = first + changes; i < first + COUNT_OF(hashes); i++) {
			struct prefilter_question question = {&filter,
			                                      hashes[i % COUNT_OF(hashes)]};

			for (size_t v = 0; question.hash && v < COUNT_OF(verdicts); v++)
				stepper_explore(prefilter_says_maybe, &question, omitted[v],
				                &verdicts[v]);
		}
	}
	print_message("%zu interleavings\n", verdicts[0].runs);
	assert_int_equal(verdicts[0].faults, 0);
	assert_true(verdicts[1].faults > 0 && verdicts[2].faults > 0);
}

/* Deletes a random key and tries to add a new one, for readers to meet. */
static void explore_replacement(struct scene *scene, uint64_t *random)
{
	size_t leaving = random_below(random, scene->count);

	record(scene);
	drop(scene, leaving);
	add(scene, ++scene->last_key);
	explore(scene);
	scene->keys[leaving] = scene->keys[--scene->count];
	scene->present[leaving] = true;
}

static void crowded_tables_of_every_geometry_churn(void **state)
{
	struct scene scene = {0};
	uint64_t random = TEST_SEED;

	(void)state;
	for (size_t g = 0; g < COUNT_OF(geometries); g++) {
		size_t slots = 5 * geometries[g].slots;

		open_table(&scene, geometries[g], slots, CUCKOO_REFUSE);
		for (unsigned round = 0; round < 40; round++) {
			while (scene.count < slots && add(&scene, ++scene.last_key))
				continue;
			explore_replacement(&scene, &random);
			reclaim_all(scene.table);
		}
		clear_stage(&scene);
	}
	conclude(&scene, NEEDS_VERSIONS | NEEDS_MARKS);
}

static void open_filter(struct scene *scene, const void *kind, size_t capacity, size_t max_capacity)
{
	struct cuckoo_filter_config config =
		filter_config(*(const struct filter_kind *)kind, capacity);

	config.max_capacity = max_capacity;
	config.cpu_path = CUCKOO_CPU_PORTABLE;
	scene->filter = new_filter(&config);
}

static void crowd_filter(struct scene *scene, size_t free_slots)
{
	while (scene->count + free_slots < cuckoo_filter_stats(scene->filter).slots &&
	       add(scene, ++scene->last_key))
		continue;
}

static unsigned needs_of_form(const struct filter_kind *kind)
{
	return kind->form == CUCKOO_FILTER_LINES ? NEEDS_VERSIONS | NEEDS_MARKS : NEEDS_VERSIONS;
}

static void fingerprints_move(void **state)
{
	struct scene scene = {0};
	uint64_t random = TEST_SEED;

	open_filter(&scene, *state, 20, 0);
	for (unsigned round = 0; round < 30; round++) {
		crowd_filter(&scene, 1);
		explore_replacement(&scene, &random);
	}
	assert_true(cuckoo_filter_stats(scene.filter).moves > 0);
	conclude(&scene, needs_of_form(*state));
}

/* The delete may take the first copy and leave the twin, which amounts to a move. */
static void a_twin_is_added_and_deleted(void **state)
{
	struct scene scene = {0};

	open_filter(&scene, *state, 20, 0);
	crowd_filter(&scene, 3);
	for (size_t i = 0; i < scene.count; i++) {
		record(&scene);
		if (cuckoo_filter_add(scene.filter, &scene.keys[i]) == 0)
			assert_int_equal(cuckoo_filter_delete(scene.filter, &scene.keys[i]), 0);
		explore(&scene);
	}
	conclude(&scene, needs_of_form(*state));
}

/* A twin that lands in an old link is deleted from a new one, so the key's cover changes links. */
static void the_chain_grows_and_a_key_changes_links(void **state)
{
	struct scene scene = {0};

	open_filter(&scene, *state, 1, 7);
	for (uint64_t key = 0; key < 3; key++)
		assert_true(add(&scene, key));
	record(&scene);
	drop(&scene, 0);
	add_range(scene.filter, 2, 3);
	assert_int_equal(cuckoo_filter_delete(scene.filter, &scene.keys[2]), 0);
	add_range(scene.filter, 3, 5);
	explore(&scene);
	assert_int_equal(cuckoo_filter_stats(scene.filter).links, 3);
	clear_stage(&scene);
	print_message("%zu interleavings\n", scene.sound.runs);
	assert_int_equal(scene.sound.faults, 0);
}

#define TESTS_FOR_EACH_FORM(test) \
	TEST_WITH(test, "lines", &forms[0]), TEST_WITH(test, "plain", &forms[1]), \
		TEST_WITH(test, "semi-sorted", &forms[2])

int main(void)
{
	/* At 12 bits, buckets straddle words. */
	static const struct filter_kind forms[] = {{CUCKOO_FILTER_LINES, 0},
	                                           {CUCKOO_FILTER_PLAIN, 12},
	                                           {CUCKOO_FILTER_SEMI_SORTED, 12}};
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_key_moves_from_home_to_away),
		cmocka_unit_test(a_key_moves_from_away_to_home),
		cmocka_unit_test(a_key_moves_away_and_back),
		cmocka_unit_test(the_stash_drains_to_either_bucket),
		cmocka_unit_test(a_slot_and_an_entry_are_reused_under_the_same_tag),
		cmocka_unit_test(the_table_is_rehashed),
		cmocka_unit_test(the_table_grows),
		cmocka_unit_test(the_table_grows_in_slices),
		cmocka_unit_test(a_prefilter_line_churns),
		cmocka_unit_test(crowded_tables_of_every_geometry_churn),
		TESTS_FOR_EACH_FORM(fingerprints_move),
		TESTS_FOR_EACH_FORM(a_twin_is_added_and_deleted),
		TESTS_FOR_EACH_FORM(the_chain_grows_and_a_key_changes_links),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
