/* SPDX-License-Identifier: BSD-3-Clause */
/* What happens between the slices of a changeover, at moments that no system test can choose. */
#include <errno.h>
#include <netinet/in.h>

#include "../unit.h"
#include "flow/changeover.h"

#define ROOM 4U

struct scene {
	struct ageing ageing;
	struct flow_row rows[ROOM + 1];
	struct flow_list list;
	struct changeover change;
};

static const struct action pass = {.kind = ACTION_PASS};
static const struct action drop = {.kind = ACTION_DROP};

static int insert_while_there_is_room(void *store, const void *key, const void *value,
                                      void **stored)
{
	if (store_cuckoo.stats(store).count == ROOM)
		return -ENOSPC;
	return store_cuckoo.insert(store, key, value, stored);
}

/* Like rte_hash, but with no need of the EAL. */
static const struct store_kind *store_that_cannot_grow(void)
{
	static struct store_kind kind;

	kind = store_cuckoo;
	kind.grows = false;
	kind.insert = insert_while_there_is_room;
	return &kind;
}

static struct flow_key key_named(char name)
{
	const uint8_t address[] = {192, 0, 2, 1};
	struct flow_key key;

	flow_key_set(&key, FAMILY_IPV4, IPPROTO_UDP, address, (uint16_t)name, address, 53);
	return key;
}

static struct flow *flow_named(const struct scene *scene, char name)
{
	struct flow_key key = key_named(name);

	return flow_table_find(scene->ageing.table, &key);
}

static void publish(void *context, unsigned side, bool in_transition)
{
	(void)context;
	(void)side;
	(void)in_transition;
}

/* Each letter is a flow. The present ones pass, and the listed ones, which drop, replace them. */
static void set_scene(struct scene *scene, const char *present, const char *listed)
{
	static char no_labels[1];
	const struct flow_table_config config = {
		.kind = store_that_cannot_grow(), .capacity = ROOM, .max_flows = ROOM};

	*scene =
		(struct scene){.list = {.rows = scene->rows, .labels = no_labels},
	                       .change = {CHANGE_REPLACE, &scene->list, &scene->ageing, {publish}}};
	assert_int_equal(flow_table_create(&config, &scene->ageing.table), 0);
	ageing_set_clock(&scene->ageing, 1);
	for (; *present; present++) {
		struct flow_key key = key_named(*present);

		assert_int_equal(
			flow_table_set(scene->ageing.table, &key, &(struct flow_settings){&pass}),
			0);
	}
	for (; *listed; listed++)
		scene->rows[scene->list.count++] =
			(struct flow_row){.key = key_named(*listed), .action = drop};
}

/* Goes `steps` past the staging of the list. Returns whether the changeover is still running. */
static bool run_into_it(struct scene *scene, unsigned steps)
{
	bool running = true;

	while (!flow_named(scene, 'a')->staged)
		assert_true(changeover_step(&scene->change));
	for (; running && steps > 0; steps--)
		running = changeover_step(&scene->change);
	return running;
}

static void end_scene(struct scene *scene, bool running, const char *names, struct action action)
{
	struct flow_table *table = scene->ageing.table;

	while (running)
		running = changeover_step(&scene->change);
	assert_int_equal(flow_table_count(table), strlen(names));
	for (; *names; names++) {
		const struct flow *flow = flow_named(scene, *names);

		assert_non_null(flow);
		assert_int_equal(table->actions.actions[flow_action(flow, table->side)].kind,
		                 action.kind);
	}
	flow_table_destroy(table);
}

TEST(a_deleted_flow_stays_deleted_while_other_rows_wait_for_room)
{
	bool running = true;

	for (unsigned steps = 0; running; steps++) {
		struct scene scene;

		set_scene(&scene, "abc", "adef");
		running = run_into_it(&scene, steps);
		flow_table_remove(scene.ageing.table, flow_named(&scene, 'a'), REASON_DELETED);
		end_scene(&scene, running, "def", drop);
	}
}

TEST(a_listed_flow_outlives_its_old_ttl)
{
	bool running = true;

	for (unsigned steps = 0; running; steps++) {
		struct scene scene;

		set_scene(&scene, "ab", "ac");
		assert_true(ageing_set_ttl(&scene.ageing, flow_named(&scene, 'a'), 1));
		running = run_into_it(&scene, steps);
		ageing_set_clock(&scene.ageing, (uint64_t)2 * MICROS_PER_SECOND);
		ageing_run(&scene.ageing, SIZE_MAX);
		end_scene(&scene, running, "ac", drop);
	}
}

TEST(a_list_that_cannot_fit_changes_nothing)
{
	struct scene scene;

	set_scene(&scene, "abc", "adefg");
	end_scene(&scene, true, "abc", pass);
	assert_int_equal(scene.change.error, -ENOSPC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_deleted_flow_stays_deleted_while_other_rows_wait_for_room),
		cmocka_unit_test(a_listed_flow_outlives_its_old_ttl),
		cmocka_unit_test(a_list_that_cannot_fit_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
