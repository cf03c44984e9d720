/* SPDX-License-Identifier: BSD-3-Clause */
/* Single calls: their errors, and counts past what an entry holds. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "support.h"

static struct cuckooflow_traffic recorded;
static bool lacks_entropy;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): it replaces libc's */
int getentropy(void *buffer, size_t size)
{
	errno = ENOSYS;
	return !lacks_entropy && getrandom(buffer, size, 0) == (ssize_t)size ? 0 : -1;
}

static void on_record(void *context, const struct cuckooflow_flow *flow,
                      enum cuckooflow_reason reason)
{
	(void)context;
	(void)reason;
	recorded.packets += flow->record.packets;
	recorded.bytes += flow->record.bytes;
}

static void assert_message(char *message, const char *words)
{
	assert_non_null(strstr(message, words));
	assert_non_null(strstr(message, "; "));
	free(message);
}

TEST(a_bad_configuration_is_refused_with_its_cause)
{
	const size_t size = sizeof(struct cuckooflow_config);
	const struct {
		struct cuckooflow_config config;
		const char *cause;
	} cases[] = {{{0}, "size"},
	             {{size, .workers = CUCKOOFLOW_WORKERS_MAX + 1}, "workers"},
	             {{size, .default_action = action_of("cutoff:5")}, "learn"},
	             {{size, .ports = 1, .flow_action = action_of("forward:1")}, "flow_action"},
	             {{size, .capacity = 2, .max_flows = 1}, "max_flows"},
	             {{size, .table = CUCKOOFLOW_TABLE_RTE_HASH}, "cuckooflow_start_dpdk"}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cuckooflow *engine;
		char *message;

		assert_int_equal(cuckooflow_create(&cases[i].config, NULL, &engine, &message),
		                 -EINVAL);
		assert_null(engine);
		assert_message(message, cases[i].cause);
	}
}

TEST(a_lack_of_random_bytes_is_named)
{
	const struct cuckooflow_config config = {sizeof(config)};
	struct cuckooflow *engine;
	char *message;
	int error;

	lacks_entropy = true;
	error = cuckooflow_create(&config, NULL, &engine, &message);
	lacks_entropy = false;
	assert_int_equal(error, -EINVAL);
	assert_non_null(strstr(message, "getrandom"));
	free(message);
}

TEST(a_missing_file_is_named)
{
	const struct cuckooflow_config config = {sizeof(config)};
	const struct cuckooflow_files files = {sizeof(files), &(const char *){"/no/flows.csv"}, 1};
	struct cuckooflow_policy *policy;
	char *message;

	assert_int_equal(cuckooflow_policy_read(&config, &files, &policy, &message), -EINVAL);
	assert_message(message, "/no/flows.csv");
}

TEST(a_refused_flow_leaves_the_table_as_it_was)
{
	struct cuckooflow_config config = {.max_flows = 1};
	struct cuckooflow *engine = start_engine(&config, NULL);
	struct cuckooflow_settings settings = {sizeof(settings),
	                                       {.kind = CUCKOOFLOW_ACTION_FORWARD}};
	struct cuckooflow_key key = key_of(1, false);
	char *message;

	add_flow(engine, 0, "drop", 0);
	assert_int_equal(cuckooflow_add(engine, &key, &settings, &message), -EINVAL);
	assert_message(message, "'forward'");
	settings.action = action_of("pass");
	assert_int_equal(cuckooflow_add(engine, &key, &settings, &message), -ENOSPC);
	assert_message(message, "max_flows");
	assert_int_equal(cuckooflow_delete(engine, &key, &message), -ENOENT);
	assert_message(message, "no such flow");
	key.ip_version = 5;
	assert_int_equal(cuckooflow_add(engine, &key, &settings, &message), -EINVAL);
	assert_message(message, "ip_version");
	assert_int_equal(cuckooflow_stats(engine, NULL)->flows, 1);
	cuckooflow_destroy(engine);
}

/* From huge counts, on through the 2^27 packets or 2^35 bytes at which a count word spills. */
static void count_past_a_word(unsigned bursts, uint16_t bytes, unsigned workers)
{
	const struct cuckooflow_config config = {sizeof(config), test_clock, workers,
	                                         .active_timeout = SECOND, .on_record = on_record};
	const struct cuckooflow_traffic before = {1ULL << 50, 1ULL << 62, .first = START,
	                                          .last = START};
	const struct cuckooflow_flow saved = {sizeof(saved),
	                                      key_of(0, false),
	                                      CUCKOOFLOW_FROM_COMMAND,
	                                      action_of("pass"),
	                                      "",
	                                      0,
	                                      before,
	                                      before};
	const uint64_t packets = (uint64_t)bursts * CUCKOOFLOW_BURST_MAX;
	struct test_burst burst = {0};
	struct cuckooflow *engine;

	test_time = START;
	recorded = (struct cuckooflow_traffic){0};
	assert_int_equal(cuckooflow_create(&config, NULL, &engine, NULL), 0);
	assert_int_equal(cuckooflow_restore(engine, &saved, NULL), 0);
	assert_int_equal(cuckooflow_start(engine, NULL), 0);
	while (burst.count < CUCKOOFLOW_BURST_MAX)
		burst_add(&burst, (struct test_packet){.bytes = bytes});
	for (unsigned i = 0; i < bursts; i++) {
		burst_classify(&burst, cuckooflow_worker(engine, i % workers));
		if (i % 7500 == 0) {
			test_time += SECOND;
			settle(engine);
		}
	}
	assert_int_equal(get_flow(engine, 0)->total.packets, before.packets + packets);
	assert_int_equal(get_flow(engine, 0)->total.bytes, before.bytes + packets * bytes);
	cuckooflow_finish(engine);
	assert_int_equal(recorded.packets, before.packets + packets);
	assert_int_equal(recorded.bytes, before.bytes + packets * bytes);
	cuckooflow_destroy(engine);
}

TEST(counts_go_on_past_the_width_of_an_entry)
{
	count_past_a_word(75000, 60, 1);
	count_past_a_word(17500, UINT16_MAX, 2);
}

TEST(a_flow_that_wakes_after_a_silence_gets_its_interim_record_on_time)
{
	struct cuckooflow_config config = {
		.clock = test_clock, .active_timeout = 10 * SECOND, .on_record = on_record};
	struct cuckooflow *engine = start_engine(&config, NULL);

	recorded = (struct cuckooflow_traffic){0};
	add_flow(engine, 0, "pass", 0);
	for (unsigned silence = 0; silence < 25; silence++) {
		send_one(engine, 0);
		for (unsigned second = 1; second <= 10 + silence; second++) {
			test_time += SECOND;
			settle(engine);
			assert_int_equal(recorded.packets, silence + (second >= 10));
		}
	}
	cuckooflow_destroy(engine);
}

TEST(a_live_cutoff_is_exact_for_any_number_of_workers)
{
	for (unsigned workers = 1; workers <= 3; workers++) {
		struct cuckooflow_config config = {.clock = test_clock,
		                                   .workers = workers,
		                                   .learn = true,
		                                   .default_action = action_of("cutoff:10")};
		struct cuckooflow *engine = start_engine(&config, NULL);
		struct test_burst burst = {0};

		while (burst.count < 3)
			burst_add(&burst, (struct test_packet){0});
		for (unsigned i = 0; i < 30; i += burst.count) {
			burst_deliver(&burst, engine, i / 3 % workers);
			for (unsigned j = 0; j < burst.count; j++)
				assert_int_equal(burst.verdicts[j],
				                 i + j < 10 ? CUCKOOFLOW_PASS : CUCKOOFLOW_DROP);
		}
		assert_int_equal(cuckooflow_stats(engine, NULL)->passed, 10);
		cuckooflow_destroy(engine);
	}
}

static void send_on_port(struct cuckooflow *engine, bool reverse, uint8_t port)
{
	struct test_burst burst = {.has_port = true, .port = port};

	burst_add(&burst, (struct test_packet){.reverse = reverse});
	burst_classify(&burst, cuckooflow_worker(engine, 0));
}

/* Either direction may come first, and the reply may come before the control thread's turn. */
TEST(each_direction_has_the_port_that_it_came_in_on)
{
	for (unsigned variant = 0; variant < 4; variant++) {
		struct cuckooflow_config config = {
			.clock = test_clock, .learn = true, .bidirectional = true};
		struct cuckooflow *engine = start_engine(&config, NULL);
		bool reverse = variant & 1;

		send_on_port(engine, reverse, 0);
		if (variant & 2) {
			settle(engine);
			assert_int_equal(get_flow(engine, 0)->rev_ingress, 0);
		}
		send_on_port(engine, !reverse, 31);
		settle(engine);
		assert_int_equal(get_flow(engine, 0)->ingress, 1);
		assert_int_equal(get_flow(engine, 0)->rev_ingress, 32);
		cuckooflow_destroy(engine);
	}
}

TEST(a_flow_that_moves_has_its_new_port_in_its_next_record)
{
	struct cuckooflow_config config = {
		.clock = test_clock, .active_timeout = SECOND, .on_record = on_record};
	struct cuckooflow *engine = start_engine(&config, NULL);

	add_flow(engine, 0, "pass", 0);
	assert_int_equal(get_flow(engine, 0)->ingress, 0);
	for (uint8_t port = 0; port < 3; port++) {
		send_on_port(engine, false, port);
		assert_int_equal(get_flow(engine, 0)->ingress, port + 1);
		test_time += 2 * SECOND;
		settle(engine);
	}
	cuckooflow_destroy(engine);
}

/* An entry has fewer bits for the reported bytes of one direction than of the other. */
TEST(the_records_of_both_directions_add_up_past_16_megabytes)
{
	for (unsigned reverse = 0; reverse < 2; reverse++) {
		struct cuckooflow_config config = {.clock = test_clock,
		                                   .bidirectional = true,
		                                   .active_timeout = SECOND,
		                                   .on_record = on_record};
		struct cuckooflow *engine = start_engine(&config, NULL);
		struct test_burst burst = {0};

		add_flow(engine, 0, "pass", 0);
		while (burst.count < 200)
			burst_add(&burst, (struct test_packet){.reverse = reverse, .bytes = 60000});
		for (unsigned i = 0; i < 3; i++) {
			const struct cuckooflow_flow *flow;

			burst_classify(&burst, cuckooflow_worker(engine, 0));
			flow = get_flow(engine, 0);
			assert_int_equal(flow->record.bytes + flow->record.rev_bytes, 200 * 60000);
			test_time += 2 * SECOND;
			settle(engine);
		}
		cuckooflow_destroy(engine);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bad_configuration_is_refused_with_its_cause),
		cmocka_unit_test(a_lack_of_random_bytes_is_named),
		cmocka_unit_test(a_missing_file_is_named),
		cmocka_unit_test(a_refused_flow_leaves_the_table_as_it_was),
		cmocka_unit_test(counts_go_on_past_the_width_of_an_entry),
		cmocka_unit_test(a_flow_that_wakes_after_a_silence_gets_its_interim_record_on_time),
		cmocka_unit_test(a_live_cutoff_is_exact_for_any_number_of_workers),
		cmocka_unit_test(each_direction_has_the_port_that_it_came_in_on),
		cmocka_unit_test(a_flow_that_moves_has_its_new_port_in_its_next_record),
		cmocka_unit_test(the_records_of_both_directions_add_up_past_16_megabytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
