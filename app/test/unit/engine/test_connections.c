/* SPDX-License-Identifier: BSD-3-Clause */
/* Connections on a live engine, with the control thread's turns at chosen moments. */
#include "support.h"

#define FLOW 2U /* TCP */
#define FIN 0x01U
#define SYN 0x02U
#define ACK 0x10U
#define BACK 0x100U /* beside the flags: the packet is the server's */
#define END 0x200U

static struct record {
	uint64_t packets;
	enum cuckooflow_reason reason;
} records[8];
static unsigned record_count;

static void on_record(void *context, const struct cuckooflow_flow *flow,
                      enum cuckooflow_reason reason)
{
	(void)context;
	assert_true(record_count < ARRAY_SIZE(records));
	records[record_count++] =
		(struct record){flow->record.packets + flow->record.rev_packets, reason};
}

static struct cuckooflow *start(struct cuckooflow_config config)
{
	config.clock = test_clock;
	config.learn = config.bidirectional = true;
	config.on_record = on_record;
	record_count = 0;
	return start_engine(&config, NULL);
}

/* One burst. Returns how many are dropped. */
static unsigned send_burst(struct cuckooflow *engine, const unsigned packets[])
{
	struct test_burst burst = {0};

	for (; *packets != END; packets++)
		burst_add(&burst, (struct test_packet){FLOW, *packets & BACK,
		                                       .tcp_flags = (uint8_t)*packets});
	return burst_classify(&burst, cuckooflow_worker(engine, 0));
}

#define SEND(engine, ...) send_burst(engine, (const unsigned[]){__VA_ARGS__, END})

static void wait_for(struct cuckooflow *engine, uint64_t time)
{
	test_time += time;
	settle(engine);
}

TEST(a_new_connection_takes_the_packets_behind_its_syn)
{
	for (unsigned has_cutoff = 0; has_cutoff < 2; has_cutoff++) {
		struct cuckooflow *engine = start((struct cuckooflow_config){
			.default_action = action_of(has_cutoff ? "cutoff:5" : "pass")});

		SEND(engine, SYN);
		settle(engine);
		assert_int_equal(SEND(engine, BACK | SYN | ACK, ACK, ACK, ACK, ACK), has_cutoff);
		assert_int_equal(SEND(engine, FIN | ACK, SYN, BACK | SYN | ACK, ACK), 0);
		assert_int_equal(SEND(engine, ACK), 0);
		settle(engine);
		assert_int_equal(SEND(engine, ACK, ACK), has_cutoff);
		cuckooflow_finish(engine);
		assert_int_equal(record_count, 2);
		assert_int_equal(records[0].packets, 7);
		assert_int_equal(records[0].reason, CUCKOOFLOW_REASON_IDLE);
		assert_int_equal(records[1].packets, 6);
		cuckooflow_destroy(engine);
	}
}

TEST(a_flow_that_closes_ends_on_time_though_its_deadline_was_far_off)
{
	struct cuckooflow *engine =
		start((struct cuckooflow_config){.idle_timeout = 30 * SECOND,
	                                         .close_timeout = 5 * SECOND,
	                                         .established_timeout = UINT64_MAX});

	SEND(engine, SYN);
	settle(engine);
	SEND(engine, BACK | SYN | ACK, ACK);
	wait_for(engine, 1000 * SECOND);
	SEND(engine, FIN | ACK);
	wait_for(engine, 1002 * SECOND);
	SEND(engine, BACK | FIN | ACK);
	wait_for(engine, 5 * SECOND - 1);
	assert_int_equal(record_count, 0);
	wait_for(engine, 1);
	assert_int_equal(record_count, 1);
	assert_int_equal(records[0].reason, CUCKOOFLOW_REASON_CLOSED);
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_connection_takes_the_packets_behind_its_syn),
		cmocka_unit_test(a_flow_that_closes_ends_on_time_though_its_deadline_was_far_off),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
