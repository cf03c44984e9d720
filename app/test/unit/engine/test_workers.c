/* SPDX-License-Identifier: BSD-3-Clause */
/* Results that must not depend on the number of workers, where packets land, or a burst's size. */
#include <stdlib.h>

#include "support.h"

#define FLOWS 1500U /* more than the control thread fetches from a worker at once */

/* Of all records, in their order. */
static struct {
	uint64_t count;
	uint64_t packets;
	uint64_t digest;
} records;

static void on_record(void *context, const struct cuckooflow_flow *flow,
                      enum cuckooflow_reason reason)
{
	const struct cuckooflow_traffic *record = &flow->record;
	const uint64_t values[] = {flow_of(&flow->key), flow->key.sport,     reason,
	                           record->packets,     record->rev_packets, record->bytes,
	                           record->rev_bytes,   record->first,       record->last,
	                           record->tcp_flags};

	(void)context;
	records.count++;
	records.packets += record->packets + record->rev_packets;
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		records.digest = records.digest * 1000003 + values[i];
}

static struct cuckooflow_config live(unsigned workers)
{
	records.count = records.packets = 0;
	return (struct cuckooflow_config){sizeof(struct cuckooflow_config),
	                                  test_clock,
	                                  workers,
	                                  .learn = true,
	                                  .bidirectional = true,
	                                  .on_record = on_record};
}

/* One packet in each flow, on worker 0. */
static void send_to_all(struct cuckooflow *engine, bool reverse)
{
	for (unsigned flow = 0; flow < FLOWS;) {
		struct test_burst burst = {0};

		while (burst.count < 100)
			burst_add(&burst, (struct test_packet){flow++, reverse});
		burst_deliver(&burst, engine, 0);
	}
}

TEST(one_worker_that_gets_every_flow_can_fill_the_table)
{
	for (unsigned stateful = 0; stateful < 2; stateful++) {
		struct cuckooflow_config config = live(4);
		const struct cuckooflow_stats *stats;
		struct cuckooflow *engine;

		config.rss = (struct cuckooflow_rss){&(uint8_t){2}, 1};
		config.max_flows = FLOWS - 10;
		config.stateful = stateful;
		engine = start_engine(&config, NULL);
		for (unsigned flow = 0; flow < FLOWS; flow++) {
			struct test_burst burst = {0};

			/* It is established at once, and so does not give way. */
			while (burst.count < 3)
				burst_add(&burst, (struct test_packet){4 * flow, burst.count % 2});
			burst_deliver(&burst, engine, flow % config.workers);
		}
		stats = cuckooflow_stats(engine, cuckooflow_worker(engine, 2));
		assert_int_equal(stats->packets, 3 * FLOWS);
		assert_int_equal(stats->flows, config.max_flows);
		assert_int_equal(stats->learn_refused_full, 3 * 10);
		cuckooflow_destroy(engine);
	}
}

/* New flows take the entries of deleted ones, which the larger index has already passed. */
TEST(flows_come_and_go_while_an_index_grows)
{
	struct cuckooflow_config config = live(4);
	struct cuckooflow *engine;
	unsigned rounds = 0;

	config.rss = (struct cuckooflow_rss){&(uint8_t){0}, 1};
	engine = start_engine(&config, NULL);
	for (; cuckooflow_stats(engine, NULL)->growths == 0; rounds++) {
		struct test_burst burst = {0};

		while (burst.count < 100)
			burst_add(&burst, (struct test_packet){2 * (100 * rounds + burst.count)});
		burst_deliver(&burst, engine, 0);
		assert_int_equal(delete_flow(engine, 2 * rounds), 0);
		cuckooflow_control(engine);
		assert_in_range(rounds, 0, 10000);
	}
	for (unsigned flow = 0; flow < 100 * rounds; flow++)
		assert_int_equal(get_flow(engine, 2 * flow) != NULL, flow >= rounds);
	cuckooflow_destroy(engine);
}

static struct cuckooflow_detail deliver_one(struct cuckooflow *engine, unsigned worker,
                                            void (*add)(struct test_burst *, struct test_packet),
                                            struct test_packet packet)
{
	struct cuckooflow_detail detail;
	struct test_burst burst = {.details = &detail};

	add(&burst, packet);
	burst_deliver(&burst, engine, worker);
	return detail;
}

TEST(fragments_and_icmp_errors_find_their_flow_from_any_worker)
{
	for (unsigned variant = 0; variant < 8; variant++) {
		struct cuckooflow_config config = live(1 + variant / 2);
		struct cuckooflow *engine;
		unsigned seed = variant;

		config.stateful = true;
		config.rss.tcp = variant % 2;
		config.default_action = action_of("drop");
		engine = start_engine(&config, policy_of(&config, NULL, "forward:2"));
		for (unsigned flow = 2; flow < 400; flow += flow % 2 ? 3 : 1) {
			const struct test_packet whole = {flow, .tcp_flags = TH_ACK};
			const struct test_packet first = {flow, .tcp_flags = TH_ACK,
			                                  .datagram = flow};
			const struct test_packet later = {flow, .datagram = flow, .is_later = true};
			const struct {
				void (*add)(struct test_burst *, struct test_packet);
				struct test_packet packet;
				uint8_t verdict;
				bool is_hit;
			} steps[] = {{burst_add_error, whole, CUCKOOFLOW_DROP},
			             {burst_add, first, 2},
			             {burst_add, later, 2, true},
			             {burst_add, whole, 2, true},
			             {burst_add_error, whole, 2},
			             {burst_add_error, {flow, true}, 2}};

			for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
				const struct cuckooflow_detail detail =
					deliver_one(engine, rand_r(&seed) % config.workers,
				                    steps[i].add, steps[i].packet);

				assert_int_equal(detail.verdict, steps[i].verdict);
				assert_int_equal(detail.is_hit, steps[i].is_hit);
			}
			assert_int_equal(get_flow(engine, flow)->total.packets, 3);
		}
		assert_int_equal(cuckooflow_stats(engine, NULL)->flows, 200);
		assert_int_equal(cuckooflow_stats(engine, NULL)->fragments_unmatched, 0);
		cuckooflow_destroy(engine);
	}
}

/* Returns a digest of the records and the verdicts. */
static uint64_t replay(bool stateful, unsigned burst_size)
{
	struct cuckooflow_config config = {.learn = true,
	                                   .bidirectional = true,
	                                   .stateful = stateful,
	                                   .max_flows = 200,
	                                   .idle_timeout = 3 * SECOND,
	                                   .active_timeout = 2 * SECOND,
	                                   .close_timeout = SECOND,
	                                   .default_action = action_of("cutoff:5"),
	                                   .on_record = on_record};
	struct cuckooflow *engine = start_engine(&config, NULL);
	uint64_t verdicts = 0;
	uint64_t time = START;
	unsigned seed = 1;

	memset(&records, 0, sizeof(records));
	for (unsigned flow = 0; flow < 8; flow++)
		add_flow(engine, flow, "pass", 0);
	for (unsigned left = 6000; left > 0;) {
		struct test_burst burst = {0};

		for (; left > 0 && burst.count < burst_size; left--) {
			const unsigned draw = (unsigned)rand_r(&seed);
			const unsigned flow = rand_r(&seed) % (1 + draw / 1024 % 600);

			time += draw / 64 % 16 * 1000;
			burst_add(&burst,
			          (struct test_packet){flow, draw % 2, .time = time,
			                               .tcp_flags = draw % 64 < 16 ? draw / 2 % 8
			                                                           : 0x10});
		}
		burst_deliver(&burst, engine, 0);
		for (unsigned i = 0; i < burst.count; i++)
			verdicts = verdicts * 1000003 + burst.verdicts[i];
	}
	cuckooflow_finish(engine);
	cuckooflow_destroy(engine);
	assert_true(records.count > 1000);
	return records.digest ^ verdicts;
}

TEST(a_replay_has_the_same_records_for_every_size_of_burst)
{
	static const unsigned sizes[] = {2, 3, 7, 32, 63, 64, 65, 129, 255, CUCKOOFLOW_BURST_MAX};

	for (unsigned stateful = 0; stateful < 2; stateful++) {
		const uint64_t singly = replay(stateful, 1);

		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			assert_int_equal(replay(stateful, sizes[i]), singly);
	}
}

static bool select_tcp(void *asked, const struct cuckooflow_flow *flow)
{
	++*(unsigned *)asked;
	return flow->key.proto == 6;
}

TEST(a_walk_deletes_the_learned_flows_that_it_selects)
{
	for (unsigned workers = 1; workers <= 3; workers++) {
		struct cuckooflow_config config = live(workers);
		struct cuckooflow *engine = start_engine(&config, NULL);
		unsigned asked = 0;
		struct cuckooflow_walk walk = {sizeof(walk), .context = &asked,
		                               .select = select_tcp};

		send_to_all(engine, false);
		while (cuckooflow_walk(engine, &walk, 700))
			;
		assert_int_equal(asked, FLOWS);
		assert_int_equal(records.count, FLOWS / 2);
		assert_int_equal(records.packets, FLOWS / 2);
		for (unsigned flow = 0; flow < FLOWS; flow++)
			assert_int_equal(get_flow(engine, flow) == NULL, is_tcp(flow));
		cuckooflow_destroy(engine);
	}
}

static void restore_into(void *engine, const struct cuckooflow_flow *flow)
{
	assert_int_equal(cuckooflow_restore(engine, flow, NULL), 0);
}

TEST(learned_flows_are_restored_for_another_number_of_workers)
{
	static const unsigned workers[] = {4, 3, 1, 2};
	struct cuckooflow_config config = live(1);
	struct cuckooflow *engine = start_engine(&config, NULL);

	send_to_all(engine, false);
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++) {
		struct cuckooflow_walk walk = {sizeof(walk), restore_into};
		struct cuckooflow *next;

		config = live(workers[i]);
		config.rss.udp = i % 2;
		assert_int_equal(cuckooflow_create(&config, NULL, &next, NULL), 0);
		walk.context = next;
		assert_false(cuckooflow_walk(engine, &walk, SIZE_MAX));
		cuckooflow_destroy(engine);
		engine = next;
		assert_int_equal(cuckooflow_start(engine, NULL), 0);
		send_to_all(engine, true);
		assert_int_equal(cuckooflow_stats(engine, NULL)->hits, FLOWS);
		assert_int_equal(cuckooflow_stats(engine, NULL)->flows, FLOWS);
		for (unsigned flow = 0; flow < FLOWS; flow++) {
			assert_non_null(get_flow(engine, flow));
			assert_int_equal(get_flow(engine, flow)->total.packets, 1);
			assert_int_equal(get_flow(engine, flow)->total.rev_packets, i + 1);
		}
	}
	cuckooflow_destroy(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_worker_that_gets_every_flow_can_fill_the_table),
		cmocka_unit_test(flows_come_and_go_while_an_index_grows),
		cmocka_unit_test(fragments_and_icmp_errors_find_their_flow_from_any_worker),
		cmocka_unit_test(a_replay_has_the_same_records_for_every_size_of_burst),
		cmocka_unit_test(a_walk_deletes_the_learned_flows_that_it_selects),
		cmocka_unit_test(learned_flows_are_restored_for_another_number_of_workers),
	};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
