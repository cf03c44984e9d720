/* SPDX-License-Identifier: BSD-3-Clause */
/* One engine that follows another: walks for what has changed, and cuckooflow_merge(). */
#include "support.h"

#define IDLE_TIMEOUT (30 * SECOND)

static uint64_t recorded;
static unsigned ended;

static void on_record(void *context, const struct cuckooflow_flow *flow,
                      enum cuckooflow_reason reason)
{
	(void)context;
	(void)reason;
	recorded += flow->record.packets;
}

static uint64_t on_end(void *context, const struct cuckooflow_flow *flow)
{
	(void)context;
	(void)flow;
	ended++;
	return UINT64_MAX;
}

static struct cuckooflow *start_learner(void)
{
	struct cuckooflow_config config = {.clock = test_clock,
	                                   .learn = true,
	                                   .idle_timeout = IDLE_TIMEOUT,
	                                   .on_record = on_record,
	                                   .on_end = on_end};

	recorded = ended = 0;
	return start_engine(&config, NULL);
}

static void mark(void *context, const struct cuckooflow_flow *flow)
{
	*(unsigned *)context |= 1U << flow_of(&flow->key);
}

/* Returns a bit for each flow. */
static unsigned visited(struct cuckooflow *engine, struct cuckooflow_walk walk)
{
	unsigned flows = 0;

	walk.size = sizeof(walk);
	walk.visit = mark;
	walk.context = &flows;
	while (cuckooflow_walk(engine, &walk, 1))
		;
	return flows;
}

static unsigned changed(struct cuckooflow *engine)
{
	return visited(engine, (struct cuckooflow_walk){.only_changed = true});
}

/* Flow 0, as another engine has it. */
static void merge(struct cuckooflow *engine, uint64_t packets, uint64_t last, bool has_ended)
{
	const struct cuckooflow_flow flow = {
		sizeof(flow),
		key_of(0, false),
		CUCKOOFLOW_LEARNED,
		action_of("pass"),
		"",
		.total = {packets, 100 * packets, .first = START, .last = last}};
	struct cuckooflow_update update = {&flow, has_ended};

	cuckooflow_merge(engine, &update, 1);
	assert_int_equal(update.error, 0);
}

TEST(a_walk_can_ask_for_the_changed_the_busy_or_the_configured_flows)
{
	struct cuckooflow *engine = start_learner();

	add_flow(engine, 4, "pass", 0);
	send_one(engine, 0);
	send_one(engine, 1);
	assert_int_equal(visited(engine, (struct cuckooflow_walk){0}), 0x13);
	assert_int_equal(changed(engine), 0x3);
	test_time += SECOND;
	send_one(engine, 1);
	send_one(engine, 5);
	assert_int_equal(changed(engine), 0x20);
	assert_int_equal(changed(engine), 0);
	assert_int_equal(visited(engine, (struct cuckooflow_walk){.active_since = test_time}),
	                 0x22);
	assert_int_equal(visited(engine, (struct cuckooflow_walk){.only_configured = true}), 0x10);
	cuckooflow_destroy(engine);
}

TEST(a_walk_for_changes_has_even_a_flow_without_a_record_reported_at_its_end)
{
	struct cuckooflow *engine = start_learner();

	for (unsigned round = 1; round <= 2; round++) {
		merge(engine, 1, test_time, false);
		assert_int_equal(changed(engine), 0);
		test_time += 2 * IDLE_TIMEOUT;
		settle(engine);
		assert_int_equal(ended, round);
	}
	cuckooflow_destroy(engine);
}

TEST(news_of_a_busy_flow_keeps_it_alive)
{
	struct cuckooflow *engine = start_learner();

	for (unsigned packets = 1; packets < 5; packets++) {
		merge(engine, packets, test_time, false);
		test_time += IDLE_TIMEOUT - SECOND;
		settle(engine);
		assert_int_equal(get_flow(engine, 0)->total.packets, packets);
	}
	merge(engine, 4, test_time, true);
	assert_null(get_flow(engine, 0));
	assert_int_equal(recorded, 0);
	cuckooflow_destroy(engine);
}

TEST(a_flow_that_has_moved_outlasts_old_news_but_not_a_command)
{
	struct cuckooflow *engine = start_learner();

	merge(engine, 10, START, false);
	test_time += SECOND;
	send_one(engine, 0);
	merge(engine, 10, START, false);
	merge(engine, 10, START, true);
	assert_int_equal(get_flow(engine, 0)->total.packets, 11);
	merge(engine, 0, 0, true);
	assert_null(get_flow(engine, 0));
	assert_int_equal(recorded, 1);
	cuckooflow_destroy(engine);
}

TEST(a_running_engine_restores_a_flow_and_records_what_it_counted_itself)
{
	struct cuckooflow *engine = start_learner();
	const struct cuckooflow_flow saved = {sizeof(saved), key_of(0, false),
	                                      CUCKOOFLOW_FROM_COMMAND, action_of("drop")};

	send_one(engine, 0);
	assert_int_equal(cuckooflow_restore(engine, &saved, NULL), 0);
	assert_int_equal(recorded, 1);
	merge(engine, 10, test_time, false);
	assert_int_equal(send_one(engine, 0), CUCKOOFLOW_DROP);
	cuckooflow_destroy(engine);
}

TEST(a_counted_reply_does_not_make_a_connection_established)
{
	struct cuckooflow *engine = start_engine(
		&(struct cuckooflow_config){.clock = test_clock, .stateful = true}, NULL);
	const struct cuckooflow_flow saved = {sizeof(saved),
	                                      key_of(2, false),
	                                      CUCKOOFLOW_LEARNED,
	                                      action_of("pass"),
	                                      .total = {2, 120, 1, 60, START, START},
	                                      .connection.state = CUCKOOFLOW_BEGAN_WITH_SYN};

	assert_int_equal(cuckooflow_restore(engine, &saved, NULL), 0);
	assert_int_equal(get_flow(engine, 2)->connection.state, CUCKOOFLOW_BEGAN_WITH_SYN);
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_walk_can_ask_for_the_changed_the_busy_or_the_configured_flows),
		cmocka_unit_test(
			a_walk_for_changes_has_even_a_flow_without_a_record_reported_at_its_end),
		cmocka_unit_test(news_of_a_busy_flow_keeps_it_alive),
		cmocka_unit_test(a_flow_that_has_moved_outlasts_old_news_but_not_a_command),
		cmocka_unit_test(
			a_running_engine_restores_a_flow_and_records_what_it_counted_itself),
		cmocka_unit_test(a_counted_reply_does_not_make_a_connection_established),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
