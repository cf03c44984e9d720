/* SPDX-License-Identifier: BSD-3-Clause */
/* Actions as a type, and policies that are built in memory, through the shared library. */
#include <stdlib.h>

#include "support.h"

#define PASS \
	{ \
		.kind = CUCKOOFLOW_ACTION_PASS \
	}
#define DROP \
	{ \
		.kind = CUCKOOFLOW_ACTION_DROP \
	}

static const struct cuckooflow_config plain = {sizeof(plain)};

static struct cuckooflow_prefix source_of(unsigned flow)
{
	const struct cuckooflow_key key = key_of(flow, false);
	struct cuckooflow_prefix prefix = {key.ip_version, key.ip_version == 4 ? 32 : 128};

	memcpy(prefix.address, key.src, sizeof(key.src));
	return prefix;
}

static void assert_decider(struct cuckooflow *engine, unsigned flow, const char *path,
                           uint32_t line)
{
	const struct cuckooflow_decider *decider =
		cuckooflow_explain(engine, &(struct cuckooflow_packet){key_of(flow, false)});

	assert_string_equal(decider->path, path);
	assert_int_equal(decider->line, line);
}

static void assert_refused(struct cuckooflow_parts parts, const char *words)
{
	struct cuckooflow_policy *policy;
	char *message;

	parts.size = sizeof(parts);
	assert_int_equal(cuckooflow_policy_build(&plain, &parts, &policy, &message), -EINVAL);
	assert_null(policy);
	assert_non_null(strstr(message, words));
	free(message);
}

TEST(only_actions_that_can_be_written_are_accepted)
{
	const struct cuckooflow_action good = {1 << 3, CUCKOOFLOW_ACTION_FORWARD,
	                                       CUCKOOFLOW_BOUND_CUTOFF, .amount = 20};
	const struct cuckooflow_action bad[] = {{.kind = 200},
	                                        {.kind = CUCKOOFLOW_ACTION_PASS, .bound = 200},
	                                        {0, CUCKOOFLOW_ACTION_FORWARD},
	                                        {3, CUCKOOFLOW_ACTION_FORWARD},
	                                        {1, CUCKOOFLOW_ACTION_DROP},
	                                        {.kind = CUCKOOFLOW_ACTION_PASS, .amount = 1},
	                                        {UINT32_MAX, CUCKOOFLOW_ACTION_BALANCE,
	                                         CUCKOOFLOW_BOUND_SOURCE_LIMIT,
	                                         .amount = UINT64_MAX}};
	const struct cuckooflow_key key = key_of(0, false);

	assert_action(good, "cutoff:20/forward:3");
	assert_null(cuckooflow_action_check(&good, CUCKOOFLOW_ALL_PORTS));
	assert_non_null(cuckooflow_action_check(&good, 1));
	assert_int_equal(cuckooflow_action_port(&good, &key), 3);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_non_null(cuckooflow_action_check(&bad[i], CUCKOOFLOW_ALL_PORTS));
}

TEST(each_part_decides_its_packets)
{
	const struct cuckooflow_prefix blocked[] = {source_of(100), source_of(4)};
	const struct cuckooflow_prefix staff = source_of(1);
	const struct cuckooflow_policy_flow flows[] = {
		{key_of(2, false), action_of("forward:1"), "web", SECOND + 1}};
	const struct cuckooflow_rule rules[] = {
		{&(struct cuckooflow_cell){"src", "list:staff"}, 1, action_of("forward:2")},
		{&(struct cuckooflow_cell){"proto", "tcp"}, 1, action_of("forward:3"), "tcp"}};
	const struct cuckooflow_parts parts = {sizeof(parts),
	                                       flows,
	                                       1,
	                                       rules,
	                                       2,
	                                       &(struct cuckooflow_addresses){"feed", blocked, 2},
	                                       1,
	                                       &(struct cuckooflow_addresses){"staff", &staff, 1},
	                                       1};
	struct cuckooflow_summary summary = {sizeof(summary)};
	struct cuckooflow_config config = plain;
	struct cuckooflow_policy *policy;
	struct cuckooflow *engine;

	config.clock = test_clock;
	assert_int_equal(cuckooflow_policy_build(&config, &parts, &policy, NULL), 0);
	assert_int_equal(cuckooflow_policy_describe(policy, &summary, NULL), 0);
	assert_int_equal(summary.blocked_hosts[0], 2);
	assert_int_equal(summary.listed[1], 1);
	engine = start_engine(&config, policy);
	assert_int_equal(send_one(engine, 2), 1);
	assert_int_equal(send_one(engine, 1), 2);
	assert_int_equal(send_one(engine, 3), 3);
	assert_int_equal(send_one(engine, 4), CUCKOOFLOW_DROP);
	assert_int_equal(send_one(engine, 8), CUCKOOFLOW_PASS);
	assert_string_equal(get_flow(engine, 2)->label, "web");
	assert_int_equal(get_flow(engine, 2)->ttl, 2 * SECOND);
	assert_decider(engine, 3, "rules", 2);
	assert_decider(engine, 4, "feed", 2);
	cuckooflow_destroy(engine);
}

TEST(a_bad_part_is_refused_by_its_place)
{
	const struct cuckooflow_policy_flow flows[] = {
		{key_of(0, false), PASS}, {key_of(0, false), DROP}, {{.ip_version = 5}}};
	const struct cuckooflow_addresses lists[] = {{"a", &(struct cuckooflow_prefix){4, 33}, 1},
	                                             {"a"}};
	static char long_cell[70000];
	const struct {
		struct cuckooflow_cell cell;
		const char *words;
	} cases[] = {{{"dport", "70000"}, "rules:1: dport"},
	             {{"action", "pass"}, "rules:1: cell 1"},
	             {{"src", "list:nobody"}, "rules:1: src"},
	             {{"dport", memset(long_cell, '1', sizeof(long_cell) - 1)}, "64 KiB"}};

	assert_refused((struct cuckooflow_parts){.flows = flows, 2}, "flows:2: this flow has");
	assert_refused((struct cuckooflow_parts){.flows = &flows[2], 1}, "flows:1: no packet");
	assert_refused((struct cuckooflow_parts){.lists = lists, 1}, "a:1: this is no prefix");
	assert_refused((struct cuckooflow_parts){.lists = lists, 2}, "give each its own");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct cuckooflow_rule rule = {&cases[i].cell, 1, DROP};

		assert_refused((struct cuckooflow_parts){.rules = &rule, 1}, cases[i].words);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_actions_that_can_be_written_are_accepted),
		cmocka_unit_test(each_part_decides_its_packets),
		cmocka_unit_test(a_bad_part_is_refused_by_its_place),
	};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
