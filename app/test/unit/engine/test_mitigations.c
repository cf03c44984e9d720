/* SPDX-License-Identifier: BSD-3-Clause */
/* Mitigations by command, and the challenge, on live and offline engines. */
#include <stdlib.h>

#include "support.h"

#define CELLS(...) \
	.cells = (struct cuckooflow_cell[]){__VA_ARGS__}, \
	.cells_count = \
		sizeof((struct cuckooflow_cell[]){__VA_ARGS__}) / sizeof(struct cuckooflow_cell)
#define MITIGATE(engine, ...) \
	put(engine, \
	    (struct cuckooflow_mitigation){sizeof(struct cuckooflow_mitigation), __VA_ARGS__})

static uint32_t put(struct cuckooflow *engine, struct cuckooflow_mitigation mitigation)
{
	assert_int_equal(cuckooflow_mitigate(engine, &mitigation, NULL), 0);
	return mitigation.id;
}

/* Returns how many of so many pass. */
static unsigned passes(struct cuckooflow *engine, struct test_packet packet, unsigned count)
{
	struct test_burst burst = {0};

	packet.time = test_time;
	for (unsigned i = 0; i < count; i++)
		burst_add(&burst, packet);
	return count - burst_deliver(&burst, engine, 0);
}

#define PASSES(engine, ...) passes(engine, (struct test_packet){__VA_ARGS__}, 1)

static void spare_conversations(struct cuckooflow_config config, unsigned flow)
{
	const struct cuckooflow_key trusted = key_of(flow + 16, false);
	struct cuckooflow_prefix trust = {trusted.ip_version, 32};
	struct test_burst error = {0};
	struct cuckooflow *engine;

	memcpy(trust.address, trusted.src, sizeof(trust.address));
	config.stateful = true;
	config.floods = (struct cuckooflow_floods){.trust = &trust, .trust_count = 1};
	engine = start_engine(&config, NULL);
	assert_true(PASSES(engine, flow) && PASSES(engine, flow, true));
	assert_true(PASSES(engine, flow + 4, true));
	assert_true(PASSES(engine, flow + 8));
	add_flow(engine, flow + 12, "pass", 0);
	MITIGATE(engine, CELLS({"sport", "40000"}));
	MITIGATE(engine, CELLS({"proto", "1 58"}));

	assert_true(PASSES(engine, flow)); /* answered */
	assert_true(PASSES(engine, flow + 4)); /* opened by the other end */
	assert_false(PASSES(engine, flow + 8)); /* it has an entry, but no answer */
	assert_true(PASSES(engine, flow + 12));
	assert_true(PASSES(engine, flow + 16));
	assert_false(PASSES(engine, flow + 20));
	assert_null(get_flow(engine, flow + 20));
	burst_add_error(&error, (struct test_packet){flow, true, .time = test_time});
	burst_add_error(&error, (struct test_packet){flow + 24, true, .time = test_time});
	assert_int_equal(burst_deliver(&error, engine, 0), 1);
	assert_int_equal(error.verdicts[0], CUCKOOFLOW_PASS);
	assert_int_equal(cuckooflow_stats(engine, NULL)->mitigated, 3);
	assert_int_equal(cuckooflow_next_mitigation(engine, 0)->packets, 2);
	cuckooflow_destroy(engine);
}

TEST(conversations_configured_flows_and_trusted_sources_are_spared)
{
	for (unsigned flow = 0; flow < 2; flow++) {
		spare_conversations((struct cuckooflow_config){0}, flow);
		spare_conversations((struct cuckooflow_config){.clock = test_clock, .workers = 3},
		                    flow);
	}
}

TEST(each_takes_its_part_and_what_is_left_goes_to_the_rules)
{
	struct cuckooflow_config config = {.clock = test_clock};
	struct cuckooflow *engine = start_engine(&config, NULL);
	struct cuckooflow_change reload = {sizeof(reload), CUCKOOFLOW_RELOAD,
	                                   policy_of(&config, NULL, "drop")};
	const struct cuckooflow_ban ban = {sizeof(ban), {4, 32, {100, 0, 0, 4}}};
	uint32_t strict;

	MITIGATE(engine, CELLS({"dport", "443"}), action_of("limit:1000pps"));
	strict = MITIGATE(engine, CELLS({"proto", "udp"}), action_of("limit:100pps"));
	assert_int_equal(passes(engine, (struct test_packet){0}, 200), 10);
	assert_int_equal(cuckooflow_next_mitigation(engine, strict - 1)->packets, 90);

	assert_int_equal(complete_change(engine, &reload), 0);
	assert_int_equal(cuckooflow_ban(engine, &ban, NULL), 0);
	test_time += SECOND;
	assert_int_equal(passes(engine, (struct test_packet){2}, 150), 0);
	assert_int_equal(passes(engine, (struct test_packet){4}, 7), 0);
	assert_int_equal(cuckooflow_decider(engine, 1)->packets, 7);
	assert_int_equal(cuckooflow_decider(engine, 2)->packets, 100);
	assert_int_equal(cuckooflow_decider(engine, 4)->kind, CUCKOOFLOW_BY_MITIGATION);
	assert_int_equal(cuckooflow_decider(engine, 4)->packets, 190 + 50);
	cuckooflow_destroy(engine);
}

TEST(neighbours_in_a_burst_are_told_apart_by_any_condition)
{
	const struct cuckooflow_cell cells[] = {
		{"src", "100.0.0.2"}, {"length", "100"}, {"tcp_flags", "A"}};

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		struct cuckooflow *engine =
			start_engine(&(struct cuckooflow_config){.clock = test_clock}, NULL);
		struct test_burst burst = {0};

		MITIGATE(engine, .cells = &cells[i], 1);
		for (unsigned k = 0; k < 9; k++)
			burst_add(&burst, k % 3 ? (struct test_packet){2, .tcp_flags = TH_ACK}
			                        : (struct test_packet){14, .bytes = 60,
			                                               .tcp_flags = TH_SYN});
		burst_deliver(&burst, engine, 0);
		for (unsigned k = 0; k < 9; k++)
			assert_int_equal(burst.verdicts[k],
			                 k % 3 ? CUCKOOFLOW_DROP : CUCKOOFLOW_PASS);
		cuckooflow_destroy(engine);
	}
}

TEST(one_ends_on_time_or_by_command)
{
	for (unsigned is_live = 0; is_live < 2; is_live++) {
		struct cuckooflow_config config = {.clock = is_live ? test_clock : NULL};
		struct cuckooflow *engine = start_engine(&config, NULL);
		const uint32_t lasting = MITIGATE(engine, CELLS({"proto", "tcp"}));

		MITIGATE(engine, CELLS({"proto", "udp"}), .ttl = 2 * SECOND);
		assert_false(PASSES(engine, 0));
		test_time += 2 * SECOND - 1;
		settle(engine);
		assert_false(PASSES(engine, 0));
		assert_int_equal(cuckooflow_next_mitigation(engine, lasting)->ttl, 1);
		test_time++;
		settle(engine);
		assert_true(PASSES(engine, 0));
		assert_false(PASSES(engine, 2));
		assert_int_equal(cuckooflow_unmitigate(engine, lasting, NULL), 0);
		assert_int_equal(cuckooflow_unmitigate(engine, lasting, NULL), -ENOENT);
		assert_true(PASSES(engine, 2));
		cuckooflow_destroy(engine);
	}
}

TEST(a_bad_one_is_refused_with_its_cause)
{
	struct cuckooflow *engine = start_engine(&(struct cuckooflow_config){0}, NULL);
	const struct {
		struct cuckooflow_mitigation given;
		const char *words;
	} cases[] = {{{0}, "needs a condition"},
	             {{CELLS({"dport", "70000"})}, "dport '70000'"},
	             {{CELLS({"colour", "red"})}, "the columns are"},
	             {{CELLS({"dport", "80"}), action_of("pass")}, "only take away"},
	             {{CELLS({"dport", "80"}), .challenges = true}, "--stateful"},
	             {{CELLS({"max_src_conns", "1"}), action_of("limit:1pps")}, "in a rule"}};
	struct cuckooflow_mitigation good = {sizeof(good), CELLS({"dport", "80"})};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cuckooflow_mitigation given = cases[i].given;
		char *message;

		given.size = sizeof(given);
		assert_int_equal(cuckooflow_mitigate(engine, &given, &message), -EINVAL);
		assert_non_null(strstr(message, cases[i].words));
		free(message);
	}
	for (unsigned i = 1; i <= CUCKOOFLOW_MITIGATIONS_MAX; i++)
		assert_int_equal(put(engine, good), i);
	assert_int_equal(cuckooflow_mitigate(engine, &good, NULL), -ENOSPC);
	good.id = 7;
	assert_int_equal(put(engine, good), 7);
	assert_int_equal(cuckooflow_stats(engine, NULL)->mitigations, CUCKOOFLOW_MITIGATIONS_MAX);
	cuckooflow_destroy(engine);
}

static unsigned sum_of(const uint8_t *bytes, size_t size, unsigned sum)
{
	for (size_t i = 0; i < size; i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	return sum % UINT16_MAX;
}

/* Sends a SYN behind so many tags, checks its challenge, and gives the cookie in that. */
static void be_challenged(struct cuckooflow *engine, unsigned flow, size_t tags, uint8_t cookie[4])
{
	const struct cuckooflow_key key = key_of(flow, false);
	const size_t width = key.ip_version == 6 ? 16 : 4;
	struct test_burst burst = {.can_answer = true};
	uint8_t *frame = burst.data[0];
	uint8_t *ip = frame + 14 + 4 * tags;
	uint8_t *tcp = ip + (width == 16 ? 40 : 20);

	burst_add(&burst, (struct test_packet){flow, .bytes = 60, .tcp_flags = TH_SYN});
	memmove(ip - 2, frame + 12, 62);
	for (size_t i = 0; i < tags; i++)
		memcpy(frame + 12 + 4 * i, (uint8_t[]){0x81, 0, 0, 5}, 4);
	burst.frames[0].size = burst.frames[0].wire_size += 4 * tags;
	frame[5] = 1;
	frame[11] = 2;
	burst_classify(&burst, cuckooflow_worker(engine, 0));
	assert_int_equal(burst.verdicts[0], CUCKOOFLOW_CHALLENGE);
	assert_null(get_flow(engine, flow));
	assert_int_equal(
		cuckooflow_challenge(cuckooflow_worker(engine, 0), frame, burst.frames[0].size),
		tcp + 20 - frame);
	assert_true(frame[5] == 2 && frame[11] == 1 && (tags == 0 || ip[-3] == 5));
	assert_memory_equal(tcp - 2 * width, key.dst, width);
	assert_memory_equal(tcp - width, key.src, width);
	assert_int_equal(tcp[0] << 8 | tcp[1], key.dport);
	assert_int_equal(tcp[13], TH_ACK);
	assert_int_equal(sum_of(tcp - 2 * width, 2 * width + 20, IPPROTO_TCP + 20), 0);
	assert_true(width == 16 || sum_of(ip, 20, 0) == 0);
	memcpy(cookie, tcp + 8, 4);
}

static void reset(struct cuckooflow *engine, unsigned flow, const uint8_t cookie[4])
{
	struct test_burst burst = {0};

	burst_add(&burst, (struct test_packet){flow, .tcp_flags = TH_RST});
	memcpy(burst.data[0] + (flow % 2 ? 58 : 38), cookie, 4);
	assert_int_equal(burst_deliver(&burst, engine, 0), 1);
}

TEST(only_a_fresh_cookie_from_its_own_address_proves_a_source)
{
	struct cuckooflow *engine = start_engine(
		&(struct cuckooflow_config){.clock = test_clock, .stateful = true}, NULL);
	uint8_t cookie[4];
	uint8_t other[4];

	MITIGATE(engine, CELLS({"dport", "443"}), .challenges = true);
	assert_true(PASSES(engine, 0));
	for (unsigned i = 0; i < 6; i++) {
		const unsigned flow = 8 * i + 2 + i % 2;

		be_challenged(engine, flow, i / 2, cookie);
		reset(engine, flow + 4, cookie);
		be_challenged(engine, flow + 4, 0, other);
		reset(engine, flow, other);
		test_time += 34 * SECOND;
		reset(engine, flow, cookie);
		be_challenged(engine, flow, i / 2, cookie);
		test_time += 16 * SECOND;
		reset(engine, flow, cookie);
		assert_true(PASSES(engine, flow, .tcp_flags = TH_SYN));
	}
	assert_false(PASSES(engine, 102, .tcp_flags = TH_SYN | TH_RST));
	assert_int_equal(cuckooflow_stats(engine, NULL)->challenged, 18);
	cuckooflow_destroy(engine);
}

TEST(a_crowd_that_answers_challenges_is_no_flood)
{
	const struct cuckooflow_prefix protect = {4, 0};
	struct cuckooflow *engine =
		start_engine(&(struct cuckooflow_config){.clock = test_clock,
	                                                 .floods = {&protect, 1, .packets = 20}},
	                     NULL);
	uint8_t cookie[4];

	MITIGATE(engine, CELLS({"dport", "443"}), .challenges = true);
	for (unsigned flow = 2; flow < 800; flow += 4) {
		be_challenged(engine, flow, 0, cookie);
		reset(engine, flow, cookie);
		test_time += SECOND / 100;
		settle(engine);
	}
	assert_int_equal(cuckooflow_stats(engine, NULL)->incidents, 0);
	cuckooflow_destroy(engine);
}

TEST(a_handshake_proves_a_source_for_a_while_and_half_of_one_does_not)
{
	const struct cuckooflow_prefix protect = {4, 0};
	struct cuckooflow *engine = start_engine(
		&(struct cuckooflow_config){.clock = test_clock, .floods = {&protect, 1}}, NULL);

	for (unsigned flow = 2; flow <= 6; flow += 4)
		assert_true(PASSES(engine, flow, .bytes = 40, .tcp_flags = TH_SYN) &&
		            PASSES(engine, flow, true, .bytes = 40, .tcp_flags = TH_SYN | TH_ACK));
	assert_true(PASSES(engine, 2, .bytes = 40, .tcp_flags = TH_ACK));
	MITIGATE(engine, CELLS({"dport", "443"}), .challenges = true);
	assert_int_equal(delete_flow(engine, 2), 0);
	test_time += 3000 * SECOND;
	assert_true(PASSES(engine, 2, .bytes = 40, .tcp_flags = TH_SYN));
	assert_false(PASSES(engine, 6, .bytes = 40, .tcp_flags = TH_SYN));
	test_time += 900 * SECOND;
	assert_false(PASSES(engine, 2, .bytes = 40, .tcp_flags = TH_SYN));
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(conversations_configured_flows_and_trusted_sources_are_spared),
		cmocka_unit_test(each_takes_its_part_and_what_is_left_goes_to_the_rules),
		cmocka_unit_test(neighbours_in_a_burst_are_told_apart_by_any_condition),
		cmocka_unit_test(one_ends_on_time_or_by_command),
		cmocka_unit_test(a_bad_one_is_refused_with_its_cause),
		cmocka_unit_test(only_a_fresh_cookie_from_its_own_address_proves_a_source),
		cmocka_unit_test(a_crowd_that_answers_challenges_is_no_flood),
		cmocka_unit_test(a_handshake_proves_a_source_for_a_while_and_half_of_one_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
