/* SPDX-License-Identifier: BSD-3-Clause */
/* A live, stateful engine, with the control thread's turns at chosen moments. */
#include "support.h"

static uint8_t released[2 * CUCKOOFLOW_HOLD_MAX];

static struct cuckooflow *start(size_t max_flows)
{
	return start_engine(
		&(struct cuckooflow_config){
			.clock = test_clock, .stateful = true, .ports = 3, .max_flows = max_flows},
		NULL);
}

/* Flows 0, 4, 8 and so on are UDP over IPv4. */
static unsigned send_on(struct cuckooflow *engine, uint8_t port, unsigned flow, bool reverse)
{
	struct test_burst burst = {.has_port = true, .port = port};

	burst_add(&burst, (struct test_packet){4 * flow, reverse});
	burst_classify(&burst, cuckooflow_worker(engine, 0));
	return burst.verdicts[0];
}

static unsigned release(struct cuckooflow *engine)
{
	return cuckooflow_release(cuckooflow_worker(engine, 0), released, ARRAY_SIZE(released));
}

static void open_flow(struct cuckooflow *engine, unsigned flow, uint8_t verdict)
{
	assert_int_equal(send_on(engine, 0, flow, false), CUCKOOFLOW_HOLD);
	settle(engine);
	assert_int_equal(release(engine), 1);
	assert_int_equal(released[0], verdict);
}

static void establish(struct cuckooflow *engine, unsigned flow)
{
	assert_int_equal(send_on(engine, 1, flow, true), CUCKOOFLOW_PASS);
	assert_int_equal(send_on(engine, 0, flow, false), CUCKOOFLOW_PASS);
}

TEST(no_packet_leaves_before_its_entry_or_overtakes_its_flow)
{
	struct cuckooflow *engine = start(0);

	open_flow(engine, 2, CUCKOOFLOW_PASS);
	assert_int_equal(send_on(engine, 0, 1, false), CUCKOOFLOW_HOLD);
	assert_int_equal(release(engine), 0);
	assert_int_equal(cuckooflow_stats(engine, NULL)->packets, 1);
	settle(engine);

	/* Not even once it is established, while other flows go by. */
	for (unsigned i = 0; i < 4; i++)
		assert_int_equal(send_on(engine, i % 2, 1, i % 2), CUCKOOFLOW_HOLD);
	assert_int_equal(send_on(engine, 0, 2, false), CUCKOOFLOW_PASS);
	assert_int_equal(release(engine), 5);
	assert_int_equal(send_on(engine, 0, 1, false), CUCKOOFLOW_PASS);
	assert_int_equal(cuckooflow_stats(engine, NULL)->passed, 8);
	assert_int_equal(get_flow(engine, 4)->total.packets, 4);
	cuckooflow_destroy(engine);
}

TEST(a_flood_on_one_port_leaves_the_other_its_queue)
{
	struct cuckooflow *engine = start(0);

	for (unsigned flow = 1; flow <= CUCKOOFLOW_HOLD_MAX + 9; flow++)
		assert_int_equal(send_on(engine, 1, flow, true),
		                 flow <= CUCKOOFLOW_HOLD_MAX ? CUCKOOFLOW_HOLD : CUCKOOFLOW_DROP);
	assert_int_equal(send_on(engine, 0, 0, false), CUCKOOFLOW_HOLD);
	settle(engine);
	assert_int_equal(release(engine), CUCKOOFLOW_HOLD_MAX + 1);
	assert_int_equal(cuckooflow_stats(engine, NULL)->learn_refused, 9);
	assert_int_equal(cuckooflow_stats(engine, NULL)->dropped, 9);
	cuckooflow_destroy(engine);
}

TEST(the_oldest_flow_that_is_not_established_gives_way)
{
	struct cuckooflow *engine = start(3);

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
		cmocka_unit_test(no_packet_leaves_before_its_entry_or_overtakes_its_flow),
		cmocka_unit_test(a_flood_on_one_port_leaves_the_other_its_queue),
		cmocka_unit_test(the_oldest_flow_that_is_not_established_gives_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
