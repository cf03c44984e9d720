/* SPDX-License-Identifier: BSD-3-Clause */
/* What may happen between the slices of a change. */
#include "support.h"

#define FLOWS 6000U /* several slices */

static struct cuckooflow_policy *listing(const struct cuckooflow_config *config, unsigned first,
                                         unsigned count, const char *action, unsigned ttl)
{
	struct flows_text flows;

	flows_begin(&flows);
	for (unsigned i = 0; i < count; i++)
		flows_add(&flows, first + 2 * i, action, ttl);
	return policy_of(config, &flows, NULL);
}

/* Returns false if the change ended within those slices. */
static bool apply_slices(struct cuckooflow *engine, struct cuckooflow_change *change,
                         unsigned slices)
{
	change->size = sizeof(*change);
	while (slices-- > 0) {
		if (cuckooflow_apply(engine, change, NULL) != -EINPROGRESS) {
			cuckooflow_policy_free(change->policy);
			return false;
		}
	}
	return true;
}

TEST(no_packet_sees_a_mixture_of_old_and_new)
{
	struct cuckooflow_config config = {.clock = test_clock,
	                                   .default_action = action_of("forward:1")};
	struct cuckooflow *engine = start_engine(&config, listing(&config, 0, FLOWS, "pass", 0));
	struct cuckooflow_change change = {.policy = listing(&config, FLOWS, FLOWS, "drop", 0)};
	unsigned slices[2] = {0};

	while (apply_slices(engine, &change, 1)) {
		slices[change.in_force]++;
		for (unsigned flow = 0; flow < 3 * FLOWS; flow += 62) {
			unsigned before = flow < 2 * FLOWS ? CUCKOOFLOW_PASS : 1;
			unsigned after = flow >= FLOWS ? CUCKOOFLOW_DROP : 1;

			assert_int_equal(send_one(engine, flow), change.in_force ? after : before);
		}
	}
	assert_true(slices[false] > 3 && slices[true] > 3);
	assert_int_equal(change.added, FLOWS / 2);
	assert_int_equal(change.removed, FLOWS / 2);
	cuckooflow_destroy(engine);
}

TEST(a_flow_deleted_after_the_switch_stays_deleted_while_other_rows_wait_for_room)
{
	struct cuckooflow_config config = {.table = CUCKOOFLOW_TABLE_RTE_HASH, .capacity = FLOWS};
	struct cuckooflow *engine = start_engine(&config, listing(&config, 0, FLOWS, "pass", 0));
	const unsigned in_both = 2 * FLOWS - 2;
	struct cuckooflow_change change = {.policy = listing(&config, in_both, FLOWS, "drop", 0)};

	while (!change.in_force)
		assert_true(apply_slices(engine, &change, 1));
	assert_int_equal(delete_flow(engine, in_both), 0);
	assert_int_equal(complete_change(engine, &change), 0);
	assert_null(get_flow(engine, in_both));
	assert_int_equal(cuckooflow_stats(engine, NULL)->flows, FLOWS - 1);
	cuckooflow_destroy(engine);
}

TEST(a_listed_flow_outlives_its_old_ttl)
{
	struct cuckooflow_config config = {.clock = test_clock};
	struct cuckooflow *engine = start_engine(&config, listing(&config, 0, 1, "pass", 1));
	struct cuckooflow_change change = {.kind = CUCKOOFLOW_REPLACE,
	                                   .policy = listing(&config, 0, 1, "drop", 0)};

	send_one(engine, 0);
	assert_true(apply_slices(engine, &change, 2));
	do {
		test_time += SECOND;
		settle(engine);
	} while (apply_slices(engine, &change, 1));
	assert_non_null(get_flow(engine, 0));
	assert_int_equal(get_flow(engine, 0)->total.packets, 1);
	assert_int_equal(get_flow(engine, 0)->ttl, 0);
	cuckooflow_destroy(engine);
}

TEST(a_list_that_cannot_fit_changes_nothing)
{
	struct cuckooflow_config config = {.max_flows = FLOWS};
	struct cuckooflow *engine = start_engine(&config, listing(&config, 0, FLOWS, "pass", 0));
	struct cuckooflow_change change = {.kind = CUCKOOFLOW_LOAD,
	                                   .policy = listing(&config, 2, FLOWS, "drop", 0)};

	assert_int_equal(complete_change(engine, &change), -ENOSPC);
	assert_false(change.in_force);
	assert_int_equal(cuckooflow_stats(engine, NULL)->flows, FLOWS);
	assert_action(get_flow(engine, 2)->action, "pass");
	assert_null(get_flow(engine, 2 * FLOWS));
	cuckooflow_destroy(engine);
}

TEST(a_flow_that_missed_before_a_reload_is_learned_by_the_new_rules)
{
	for (unsigned slices = 0;; slices++) {
		struct cuckooflow_config config = {.clock = test_clock, .learn = true};
		struct cuckooflow *engine = start_engine(&config, NULL);
		struct cuckooflow_change change = {.policy = policy_of(&config, NULL, "drop")};
		bool is_under_way;

		assert_int_equal(send_one(engine, 2), CUCKOOFLOW_PASS);
		is_under_way = apply_slices(engine, &change, slices);
		settle(engine);
		if (is_under_way)
			assert_int_equal(complete_change(engine, &change), 0);
		assert_action(get_flow(engine, 2)->action, "drop");
		cuckooflow_destroy(engine);
		if (!is_under_way)
			break;
	}
}

TEST(a_cutoff_goes_on_while_a_change_takes_over_its_learned_flow)
{
	for (unsigned cutoff = 1; cutoff <= 12; cutoff++) {
		struct cuckooflow_config config = {.clock = test_clock, .learn = true};
		struct cuckooflow_change change = {.kind = cutoff % 2 ? CUCKOOFLOW_LOAD
		                                                      : CUCKOOFLOW_RELOAD};
		struct cuckooflow *engine;
		unsigned sent = 0;
		char action[16];

		snprintf(action, sizeof(action), "cutoff:%u", cutoff);
		config.default_action = action_of(action);
		engine = start_engine(&config, NULL);
		change.policy = listing(&config, 0, 1, action, 0);
		do
			assert_int_equal(send_one(engine, 0),
			                 sent++ < cutoff ? CUCKOOFLOW_PASS : CUCKOOFLOW_DROP);
		while (apply_slices(engine, &change, 1));
		assert_int_not_equal(get_flow(engine, 0)->origin, CUCKOOFLOW_LEARNED);
		assert_int_equal(get_flow(engine, 0)->total.packets, sent);
		cuckooflow_destroy(engine);
	}
}

TEST(one_change_runs_at_a_time)
{
	struct cuckooflow_config config = {0};
	struct cuckooflow *engine = start_engine(&config, NULL);
	struct cuckooflow_change first = {.policy = listing(&config, 0, 1, "pass", 0)};
	struct cuckooflow_change second = {.policy = listing(&config, 2, 1, "pass", 0)};

	assert_true(apply_slices(engine, &first, 1));
	assert_int_equal(complete_change(engine, &second), -EBUSY);
	assert_int_equal(complete_change(engine, &first), 0);
	assert_non_null(get_flow(engine, 0));
	assert_null(get_flow(engine, 2));
	cuckooflow_destroy(engine);
}

TEST(actions_and_old_rules_are_freed)
{
	struct cuckooflow_config config = {0};
	struct cuckooflow *engine = start_engine(&config, policy_of(&config, NULL, "drop"));
	uint64_t settled = 0;

	for (unsigned turn = 0; turn < 16; turn++) {
		struct cuckooflow_change change = {0};
		struct flows_text flows;
		char action[32];

		flows_begin(&flows);
		for (unsigned i = 0; i < FLOWS; i++) {
			snprintf(action, sizeof(action), "cutoff:%u", 1 + turn * FLOWS + i);
			flows_add(&flows, i, action, 0);
		}
		change.policy = policy_of(&config, &flows, "drop");
		assert_int_equal(complete_change(engine, &change), 0);
		settle(engine);
		settled = turn == 3 ? cuckooflow_stats(engine, NULL)->memory_bytes : settled;
	}
	assert_int_equal(cuckooflow_stats(engine, NULL)->memory_bytes, settled);
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_packet_sees_a_mixture_of_old_and_new),
		cmocka_unit_test(
			a_flow_deleted_after_the_switch_stays_deleted_while_other_rows_wait_for_room),
		cmocka_unit_test(a_listed_flow_outlives_its_old_ttl),
		cmocka_unit_test(a_list_that_cannot_fit_changes_nothing),
		cmocka_unit_test(a_flow_that_missed_before_a_reload_is_learned_by_the_new_rules),
		cmocka_unit_test(a_cutoff_goes_on_while_a_change_takes_over_its_learned_flow),
		cmocka_unit_test(one_change_runs_at_a_time),
		cmocka_unit_test(actions_and_old_rules_are_freed),
	};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
