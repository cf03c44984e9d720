/* SPDX-License-Identifier: BSD-3-Clause */
/* A live, stateful engine, which needs no turn of the control thread. */
#include "support.h"

static struct cuckooflow *start(unsigned workers, size_t max_flows)
{
	return start_engine(&(struct cuckooflow_config){.clock = test_clock,
	                                                .workers = workers,
	                                                .stateful = true,
	                                                .ports = 3,
	                                                .max_flows = max_flows},
	                    NULL);
}

/* Flows 0, 4, 8 and so on are UDP over IPv4. */
static unsigned send_on(struct cuckooflow *engine, uint8_t port, unsigned flow, bool reverse)
{
	struct test_burst burst = {.has_port = true, .port = port};

	burst_add(&burst, (struct test_packet){4 * flow, reverse});
	burst_deliver(&burst, engine, 0);
	return burst.verdicts[0];
}

static void open_flow(struct cuckooflow *engine, unsigned flow, uint8_t verdict)
{
	assert_int_equal(send_on(engine, 0, flow, false), verdict);
	assert_int_equal(get_flow(engine, 4 * flow) != NULL, verdict != CUCKOOFLOW_DROP);
}

static void establish(struct cuckooflow *engine, unsigned flow)
{
	assert_int_equal(send_on(engine, 1, flow, true), CUCKOOFLOW_PASS);
	assert_int_equal(send_on(engine, 0, flow, false), CUCKOOFLOW_PASS);
}

TEST(a_reply_in_the_burst_of_its_opener_is_a_hit)
{
	struct cuckooflow *engine = start(3, 0);
	struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	struct test_burst burst = {.details = details};

	/* Some pairs are in one batch, and some in two. */
	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
		burst_add(&burst,
		          (struct test_packet){i / 6 * 3 + i % 3, i % 6 >= 3, .tcp_flags = TH_ACK});
	assert_int_equal(burst_deliver(&burst, engine, 1), 0);
	for (unsigned i = 0; i < burst.count; i++)
		assert_int_equal(details[i].is_hit, i % 6 >= 3);
	assert_int_equal(get_flow(engine, 0)->total.rev_packets, 1);
	cuckooflow_destroy(engine);
}

/* Fills the table with the first worker's flows, none established. Returns the next flow. */
static unsigned flood_one_worker(struct cuckooflow *engine)
{
	unsigned flow = 0;

	while (cuckooflow_stats(engine, NULL)->evicted == 0) {
		struct test_burst burst = {0};

		burst_add(&burst, (struct test_packet){4 * flow++});
		burst_classify(&burst, cuckooflow_worker(engine, 0));
		assert_in_range(flow, 0, 100000);
	}
	return flow;
}

TEST(a_full_table_refuses_no_opener_on_any_worker)
{
	const unsigned max_flows = 1000;
	struct cuckooflow *engine = start(4, max_flows);
	unsigned flow = flood_one_worker(engine);
	const struct cuckooflow_stats *stats;

	for (unsigned i = 0; i < 2 * max_flows; i++)
		open_flow(engine, flow++, CUCKOOFLOW_PASS);
	stats = cuckooflow_stats(engine, NULL);
	assert_int_equal(stats->learn_refused, 0);
	assert_in_range(stats->flows, max_flows * 98 / 100, max_flows);
	assert_int_equal(stats->flows + stats->evicted, stats->learned);
	for (unsigned i = 0; i < 4; i++)
		assert_true(cuckooflow_stats(engine, cuckooflow_worker(engine, i))->misses > 0);
	cuckooflow_destroy(engine);
}

TEST(what_a_flood_left_on_one_worker_gives_way_to_the_handshakes_of_all)
{
	struct cuckooflow *engine = start(4, 1000);
	const unsigned first = flood_one_worker(engine);

	for (unsigned flow = first; flow < first + 800; flow += 8) {
		for (unsigned i = 0; i < 8; i++)
			open_flow(engine, flow + i, CUCKOOFLOW_PASS);
		for (unsigned i = 0; i < 8; i++)
			establish(engine, flow + i);
	}
	assert_int_equal(cuckooflow_stats(engine, NULL)->hits, 2 * 800);
	cuckooflow_destroy(engine);
}

TEST(the_oldest_flow_that_is_not_established_gives_way)
{
	struct cuckooflow *engine = start(1, 3);

	for (unsigned flow = 0; flow < 3; flow++)
		open_flow(engine, flow, CUCKOOFLOW_PASS);
	establish(engine, 0);
	assert_int_equal(send_on(engine, 1, 1, true),
	                 CUCKOOFLOW_PASS); /* an answer is not enough */
	open_flow(engine, 3, CUCKOOFLOW_PASS);
	assert_true(get_flow(engine, 0) && !get_flow(engine, 4) && get_flow(engine, 8));

	establish(engine, 2);
	establish(engine, 3);
	open_flow(engine, 4, CUCKOOFLOW_DROP);
	assert_int_equal(cuckooflow_stats(engine, NULL)->learn_refused, 1);
	assert_int_equal(cuckooflow_stats(engine, NULL)->evicted, 1);
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reply_in_the_burst_of_its_opener_is_a_hit),
		cmocka_unit_test(a_full_table_refuses_no_opener_on_any_worker),
		cmocka_unit_test(
			what_a_flood_left_on_one_worker_gives_way_to_the_handshakes_of_all),
		cmocka_unit_test(the_oldest_flow_that_is_not_established_gives_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
