/* SPDX-License-Identifier: BSD-3-Clause */
/* A rule's limits on connections, over several workers, reloads and restarts. */
#include "support.h"

static struct cuckooflow_config config = {sizeof(config),   .clock = test_clock,
                                          .workers = 3,     .rss.udp = true,
                                          .stateful = true, .idle_timeout = 30 * SECOND};

/* The limit is in the last of `count` rules, which is for UDP. */
static struct cuckooflow_policy *limiting(const char *column, const char *value, size_t count)
{
	const struct cuckooflow_cell cells[] = {
		{"proto", "tcp"}, {"proto", "udp"}, {column, value}};
	const struct cuckooflow_rule rules[] = {{cells, 1, action_of("drop")},
	                                        {cells + 1, 2, action_of("pass")}};
	const struct cuckooflow_parts parts = {sizeof(parts), .rules = rules + 2 - count, count};
	struct cuckooflow_policy *policy;

	assert_int_equal(cuckooflow_policy_build(&config, &parts, &policy, NULL), 0);
	return policy;
}

static void reload(struct cuckooflow *engine, struct cuckooflow_policy *policy)
{
	assert_int_equal(complete_change(engine, &(struct cuckooflow_change){.policy = policy}), 0);
}

/* All are from one source, and the ports spread them over the workers. */
static struct cuckooflow_key key_from(unsigned port)
{
	return (struct cuckooflow_key){4, 17, port, 53, {192, 0, 2, 1}, {192, 0, 2, 2}};
}

/* Sends a packet from each of 20 ports, and returns how many pass. */
static unsigned passed(struct cuckooflow *engine, unsigned first_port)
{
	struct test_burst burst = {0};
	unsigned count = 0;

	for (unsigned port = first_port; port < first_port + 20; port++)
		burst_add(&burst,
		          (struct test_packet){.key = (struct cuckooflow_key[]){key_from(port)}});
	burst_deliver(&burst, engine, 0);
	for (unsigned i = 0; i < burst.count; i++)
		count += burst.verdicts[i] == CUCKOOFLOW_PASS;
	return count;
}

static void wait_for(struct cuckooflow *engine, uint64_t time)
{
	test_time += time;
	for (unsigned worker = 0; worker < config.workers; worker++)
		burst_classify(&(struct test_burst){0}, cuckooflow_worker(engine, worker));
}

TEST(each_limit_holds_over_all_workers_and_through_a_reload)
{
	static const struct cuckooflow_cell cases[] = {
		{"max_conn_rate", "5/h"}, {"max_src_conn_rate", "5/h"}, {"max_src_conns", "5"}};

	for (const struct cuckooflow_cell *limit = cases; limit < cases + 3; limit++) {
		struct cuckooflow *engine =
			start_engine(&config, limiting(limit->column, limit->value, 1));

		assert_int_equal(passed(engine, 100), 5);
		reload(engine, limiting(limit->column, limit->value, 2));
		assert_int_equal(passed(engine, 200), 0);
		assert_int_equal(passed(engine, 100), 5);
		assert_int_equal(cuckooflow_stats(engine, NULL)->rate_limited, 50);
		wait_for(engine, 3600 * SECOND);
		assert_int_equal(passed(engine, 300), 5);
		cuckooflow_destroy(engine);
	}
}

TEST(a_new_limit_counts_open_connections_and_spares_them)
{
	struct cuckooflow *engine = start_engine(&config, limiting("max_src_conns", "", 1));

	assert_int_equal(passed(engine, 100), 20);
	reload(engine, limiting("max_src_conns", "5", 1));
	assert_int_equal(passed(engine, 100), 20);
	assert_int_equal(passed(engine, 200), 0);
	reload(engine, limiting("max_src_conns", "22", 1));
	assert_int_equal(passed(engine, 100), 20);
	assert_int_equal(passed(engine, 200), 2);
	cuckooflow_destroy(engine);
}

TEST(a_restored_connection_counts_until_it_is_deleted)
{
	const struct cuckooflow_flow saved = {
		sizeof(saved),     key_from(1), CUCKOOFLOW_LEARNED,
		action_of("pass"), "",          .total = {1, 100, .first = START, START}};
	struct cuckooflow *engine;

	test_time = START;
	assert_int_equal(
		cuckooflow_create(&config, limiting("max_src_conns", "5", 1), &engine, NULL), 0);
	assert_int_equal(cuckooflow_restore(engine, &saved, NULL), 0);
	assert_int_equal(cuckooflow_start(engine, NULL), 0);
	assert_int_equal(passed(engine, 100), 4);
	assert_int_equal(cuckooflow_delete(engine, &saved.key, NULL), 0);
	assert_int_equal(passed(engine, 200), 1);
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_limit_holds_over_all_workers_and_through_a_reload),
		cmocka_unit_test(a_new_limit_counts_open_connections_and_spares_them),
		cmocka_unit_test(a_restored_connection_counts_until_it_is_deleted),
	};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
