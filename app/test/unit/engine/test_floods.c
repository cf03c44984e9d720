/* SPDX-License-Identifier: BSD-3-Clause */
/* Incidents over times, rates and numbers of victims that would make a capture too large. */
#include "support.h"

#define STEP (SECOND / 100)

static const struct cuckooflow_prefix site = {4, 8, {10}};
static unsigned announced;
static uint32_t serial;

static void on_incident(void *context, const struct cuckooflow_incident *incident)
{
	(void)context;
	assert_true(incident->vectors_count > 0);
	announced++;
}

static struct cuckooflow *start(bool is_live)
{
	announced = serial = 0;
	return start_engine(&(struct cuckooflow_config){.clock = is_live ? test_clock : NULL,
	                                                .workers = is_live ? 2 : 1,
	                                                .idle_timeout = 2 * SECOND,
	                                                .floods = {&site, 1, .packets = 1000,
	                                                           .on_incident = on_incident}},
	                    NULL);
}

/* UDP from ever new sources. A source port of 0 varies. */
struct traffic {
	unsigned rate;
	uint16_t sport;
	uint16_t dport;
	bool is_answered;
	unsigned victims; /* beside the first, each in a network of its own */
	uint8_t network;
};

/* Returns the percentage that passed. */
static unsigned run(struct cuckooflow *engine, unsigned seconds, struct traffic traffic)
{
	uint64_t passed = 0;
	uint64_t sent = 0;

	for (unsigned step = 0; step < 100 * seconds; step++) {
		settle(engine);
		for (unsigned i = 0; cuckooflow_worker(engine, i); i++)
			burst_classify(&(struct test_burst){0}, cuckooflow_worker(engine, i));
		for (unsigned left = traffic.rate / 100, count; left > 0; left -= count) {
			struct cuckooflow_key keys[CUCKOOFLOW_BURST_MAX];
			struct test_burst burst = {0};
			struct test_burst answers = {0};

			count = left < CUCKOOFLOW_BURST_MAX ? left : CUCKOOFLOW_BURST_MAX;
			for (unsigned i = 0; i < count; i++) {
				const uint32_t source = ++serial * 2654435761U;

				keys[i] = (struct cuckooflow_key){
					4,
					IPPROTO_UDP,
					traffic.sport ? traffic.sport : source >> 7,
					traffic.dport ? traffic.dport : source >> 11,
					{100, source >> 24, source >> 16, source >> 8},
					{10, traffic.network, serial % (traffic.victims + 1), 1}};
				burst_add(&burst,
				          (struct test_packet){.time = test_time, .key = &keys[i]});
			}
			passed += count - burst_deliver(&burst, engine, 0);
			sent += count;
			for (unsigned i = 0; traffic.is_answered && i < count; i++) {
				struct cuckooflow_key key = {4, IPPROTO_UDP, keys[i].dport,
				                             keys[i].sport};

				memcpy(key.src, keys[i].dst, 4);
				memcpy(key.dst, keys[i].src, 4);
				if (burst.verdicts[i] == CUCKOOFLOW_PASS)
					burst_add(&answers, (struct test_packet){.time = test_time,
					                                         .key = &key});
			}
			burst_deliver(&answers, engine, 0);
		}
		test_time += STEP;
	}
	return sent ? 100 * passed / sent : 100;
}

#define RUN(engine, seconds, ...) run(engine, seconds, (struct traffic){__VA_ARGS__})

TEST(an_incident_and_its_mitigation_end_after_thirty_quiet_seconds)
{
	for (unsigned is_live = 0; is_live < 2; is_live++) {
		struct cuckooflow *engine = start(is_live);
		const struct cuckooflow_incident *incident;

		RUN(engine, 2, 5000, 123);
		assert_int_equal(RUN(engine, 3, 5000, 123), 0);
		RUN(engine, 29, 100, 0, 53, true);
		assert_int_equal(cuckooflow_stats(engine, NULL)->mitigations, 1);
		assert_false(cuckooflow_next_incident(engine, 0)->has_ended);
		RUN(engine, 3, 100, 0, 53, true);
		incident = cuckooflow_next_incident(engine, 0);
		assert_true(incident->has_ended);
		assert_in_range(incident->start, START, START + STEP);
		assert_in_range(incident->last, START + 5 * SECOND - 2 * STEP, START + 5 * SECOND);
		assert_in_range(incident->packets, 24900, 25100);
		assert_in_range(incident->peak_packets, 4900, 5100);
		assert_string_equal(incident->vectors->name, "NTP reflection");
		assert_int_equal(incident->droppers->kind, CUCKOOFLOW_BY_MITIGATION);
		assert_in_range(incident->dropped, cuckooflow_stats(engine, NULL)->mitigated - 100,
		                cuckooflow_stats(engine, NULL)->mitigated + 100);
		assert_int_equal(cuckooflow_stats(engine, NULL)->mitigations, 0);
		assert_int_equal(announced, 2);
		RUN(engine, 2, 5000, 123);
		assert_non_null(cuckooflow_next_incident(engine, 1));
		cuckooflow_destroy(engine);
	}
}

TEST(a_busy_server_that_was_down_for_a_moment_gets_its_clients_back)
{
	struct cuckooflow *engine = start(true);

	assert_int_equal(RUN(engine, 2, 3000, 0, 53, true), 100);
	assert_int_equal(announced, 0);
	RUN(engine, 3, 3000, 0, 53);
	assert_int_equal(RUN(engine, 1, 3000, 0, 53), 0);
	RUN(engine, 10, 3000, 0, 53, true);
	assert_int_equal(RUN(engine, 33, 3000, 0, 53, true), 100);
	assert_true(cuckooflow_next_incident(engine, 0)->has_ended);
	cuckooflow_destroy(engine);
}

TEST(a_flood_must_be_four_times_what_is_usual)
{
	struct cuckooflow *engine = start(false);

	RUN(engine, 5, 800, 0, 514);
	assert_int_equal(RUN(engine, 5, 2500, 0, 514), 100);
	RUN(engine, 2, 4500, 0, 514);
	assert_int_equal(announced, 1);
	cuckooflow_destroy(engine);
}

TEST(a_mitigation_that_a_command_has_ended_stays_ended)
{
	struct cuckooflow *engine = start(true);

	RUN(engine, 2, 5000, 123);
	assert_int_equal(
		cuckooflow_unmitigate(
			engine, cuckooflow_next_incident(engine, 0)->vectors->remedy.id, NULL),
		0);
	assert_int_equal(RUN(engine, 3, 5000, 123), 100);
	assert_int_equal(cuckooflow_next_incident(engine, 0)->vectors->remedy.id, 0);
	cuckooflow_destroy(engine);
}

TEST(many_victims_are_one_target_and_a_huge_flood_is_counted_well)
{
	struct cuckooflow *engine = start(true);
	const struct cuckooflow_incident *incident;

	RUN(engine, 2, 400000, 1900, .victims = 127);
	assert_int_equal(RUN(engine, 1, 400000, 1900, .victims = 127), 0);
	cuckooflow_finish(engine);
	incident = cuckooflow_next_incident(engine, 0);
	assert_int_equal(incident->target.length, 17);
	assert_in_range(incident->packets, 1190000, 1210000);
	assert_int_equal(announced, 1);
	cuckooflow_destroy(engine);
}

TEST(the_open_incidents_are_limited)
{
	struct cuckooflow *engine = start(false);

	for (unsigned network = 0; network < 12; network++)
		RUN(engine, 2, 7 * 1500, 123, .victims = 6, .network = network);
	assert_in_range(cuckooflow_stats(engine, NULL)->open_incidents, 57,
	                CUCKOOFLOW_OPEN_INCIDENTS_MAX);
	assert_int_equal(RUN(engine, 1, 7 * 1500, 123, .victims = 6, .network = 11), 0);
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_incident_and_its_mitigation_end_after_thirty_quiet_seconds),
		cmocka_unit_test(a_busy_server_that_was_down_for_a_moment_gets_its_clients_back),
		cmocka_unit_test(a_flood_must_be_four_times_what_is_usual),
		cmocka_unit_test(a_mitigation_that_a_command_has_ended_stays_ended),
		cmocka_unit_test(many_victims_are_one_target_and_a_huge_flood_is_counted_well),
		cmocka_unit_test(the_open_incidents_are_limited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
