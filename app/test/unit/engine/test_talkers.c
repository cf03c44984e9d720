/* SPDX-License-Identifier: BSD-3-Clause */
/* Talkers against exact counts, and while workers race the control thread. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

#define KINDS 3U
#define SHOWN 20U
#define FLOOD 1000000U
#define VICTIM 0xc0000201U
#define RACE_BURSTS 500U

/* UDP over IPv4. The keys go by enum cuckooflow_talker_kind. */
struct sent {
	uint32_t keys[KINDS];
	uint16_t bytes;
};

static struct sent traffic[FLOOD];
static uint64_t random_state;

static uint32_t random_number(void)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(random_state >> 32);
}

static void put(uint8_t *at, uint32_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		at[i] = (uint8_t)(value >> 8 * (size - 1 - i));
}

/* The workers take turns by burst. */
static void send_traffic(struct cuckooflow *engine, unsigned count, unsigned workers)
{
	static uint8_t data[CUCKOOFLOW_BURST_MAX][28];
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX] = {0};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_burst burst = {sizeof(burst), frames, times, .link = CUCKOOFLOW_LINK_RAW};

	for (unsigned i = 0; i < count; i++) {
		uint8_t *packet = data[burst.count];

		packet[0] = 0x45;
		packet[9] = 17;
		put(packet + 2, traffic[i].bytes, 2);
		put(packet + 12, traffic[i].keys[CUCKOOFLOW_TALKER_SRC], 4);
		put(packet + 16, traffic[i].keys[CUCKOOFLOW_TALKER_DST], 4);
		put(packet + 22, traffic[i].keys[CUCKOOFLOW_TALKER_DPORT], 2);
		frames[burst.count++] =
			(struct cuckooflow_frame){packet, sizeof(*data), traffic[i].bytes};
		if (burst.count < CUCKOOFLOW_BURST_MAX && i + 1 < count)
			continue;
		cuckooflow_classify(cuckooflow_worker(engine, i / CUCKOOFLOW_BURST_MAX % workers),
		                    &burst, verdicts);
		burst.count = 0;
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static uint32_t key_in(const struct cuckooflow_talker *talker)
{
	const uint8_t *at = talker->address;

	return talker->ip_version ? (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]
	                          : talker->port;
}

static struct cuckooflow_talker count_exactly(unsigned count, unsigned kind, uint32_t key)
{
	static uint32_t peers[FLOOD];
	struct cuckooflow_talker exact = {0};

	for (unsigned i = 0; i < count; i++) {
		if (traffic[i].keys[kind] == key) {
			peers[exact.packets++] = traffic[i].keys[kind == CUCKOOFLOW_TALKER_SRC];
			exact.bytes += traffic[i].bytes;
		}
	}
	qsort(peers, exact.packets, sizeof(*peers), compare_addresses);
	for (size_t i = 0; i < exact.packets; i++)
		exact.peers += i == 0 || peers[i] != peers[i - 1];
	return exact;
}

static const struct cuckooflow_ranking *rank(struct cuckooflow *engine, unsigned kind,
                                             bool by_bytes, bool recent)
{
	static struct cuckooflow_talker talkers[SHOWN];
	static struct cuckooflow_ranking ranking;

	ranking = (struct cuckooflow_ranking){sizeof(ranking), kind,  by_bytes,           recent,
	                                      talkers,         SHOWN, .prefix_length = 16};
	assert_int_equal(cuckooflow_talkers(engine, &ranking, NULL), 0);
	return &ranking;
}

static void assert_near(uint64_t estimate, uint64_t exact, uint64_t error)
{
	assert_in_range(estimate, exact > error ? exact - error : 0, exact + error);
}

/* Every talker that is shown is right to within so many thousandths of all traffic. */
static struct cuckooflow *check_traffic(unsigned count, unsigned workers, unsigned thousandths)
{
	struct cuckooflow *engine = start_engine(&(struct cuckooflow_config){.workers = workers,
	                                                                     .bidirectional = true,
	                                                                     .talkers = true},
	                                         NULL);
	uint64_t bytes;

	send_traffic(engine, count, workers);
	bytes = cuckooflow_stats(engine, NULL)->bytes;
	for (unsigned i = 0; i < 2 * KINDS; i++) {
		const struct cuckooflow_ranking *ranking = rank(engine, i / 2, i % 2, false);

		assert_true(ranking->count > 0);
		for (size_t place = 0; place < ranking->count; place++) {
			const struct cuckooflow_talker *talker = &ranking->talkers[place];
			struct cuckooflow_talker exact =
				count_exactly(count, i / 2, key_in(talker));

			assert_near(talker->packets, exact.packets, count * thousandths / 1000);
			assert_near(talker->bytes, exact.bytes, bytes * thousandths / 1000);
			assert_near(talker->peers, exact.peers, exact.peers * thousandths / 10);
		}
	}
	return engine;
}

TEST(few_keys_are_counted_exactly)
{
	random_state = 1;
	for (unsigned i = 0; i < 20000; i++)
		traffic[i] = (struct sent){
			{random_number() % 28, random_number() % 28, random_number() % 200},
			(uint16_t)(28 + random_number() % 1400)};
	cuckooflow_destroy(check_traffic(20000, 3, 0));
}

/* Each number has twice the share of its double. */
static uint32_t skewed_number(unsigned bits)
{
	unsigned size = random_number() % bits;

	return 1U << size | random_number() % (1U << size);
}

TEST(a_long_tail_does_not_disturb_the_heaviest)
{
	struct cuckooflow *engine;

	random_state = 2;
	for (unsigned i = 0; i < FLOOD / 4; i++)
		traffic[i] =
			(struct sent){{skewed_number(24), skewed_number(20), skewed_number(16)},
		                      random_number() % 3 ? 40 : 1500};
	engine = check_traffic(FLOOD / 4, 2, 1);
	for (unsigned i = 0; i < KINDS * SHOWN; i++)
		assert_in_range(key_in(&rank(engine, i / SHOWN, false, false)->talkers[i % SHOWN]),
		                1, 31);
	cuckooflow_destroy(engine);
}

TEST(late_keys_stand_out_in_a_flood_of_spoofed_sources)
{
	const uint32_t scanner = 0x0a000001;
	const uint32_t uploader = 0x0a000002;
	struct cuckooflow *engine;

	random_state = 3;
	for (unsigned i = 0; i < FLOOD; i++) {
		traffic[i] = (struct sent){{random_number(), VICTIM, 80}, 40};
		if (i > FLOOD / 10 * 9 && i % 20 == 0)
			traffic[i] = (struct sent){{scanner, i, 22}, 40};
		if (i > FLOOD / 10 * 9 && i % 200 == 1)
			traffic[i] = (struct sent){{uploader, VICTIM + 1, 443}, 1500};
	}
	engine = check_traffic(FLOOD, 1, 1);
	assert_int_equal(key_in(rank(engine, CUCKOOFLOW_TALKER_DST, false, false)->talkers),
	                 VICTIM);
	assert_int_equal(key_in(rank(engine, CUCKOOFLOW_TALKER_SRC, false, false)->talkers),
	                 scanner);
	assert_int_equal(key_in(rank(engine, CUCKOOFLOW_TALKER_SRC, true, false)->talkers),
	                 uploader);
	cuckooflow_destroy(engine);
}

/* A tenth of the packets, all late and each from another host, to 2,000 victims. */
TEST(a_prefix_is_counted_though_none_of_its_hosts_stands_out)
{
	static const unsigned counts[] = {20000, FLOOD / 20, FLOOD / 2};
	const uint32_t network = 0x0a010000;

	for (unsigned round = 0; round < 2 * ARRAY_SIZE(counts); round++) {
		const unsigned count = counts[round / 2];
		const unsigned error = round < 2 ? 0 : count / 100;
		struct cuckooflow *engine = start_engine(
			&(struct cuckooflow_config){.clock = round % 2 ? test_clock : NULL,
		                                    .workers = 3,
		                                    .talkers = true},
			NULL);
		const struct cuckooflow_talker *top;

		random_state = 4;
		for (unsigned i = 0; i < count; i++) {
			traffic[i] = (struct sent){{random_number() | 1U << 31, VICTIM, 80}, 40};
			if (i >= count / 5 * 4 && i % 2)
				traffic[i] = (struct sent){
					{network + i / 2 % 65536, i / 2 % 2000, 80}, 100};
		}
		send_traffic(engine, count, 3);
		top = rank(engine, CUCKOOFLOW_TALKER_SRC_PREFIX, false, false)->talkers;
		assert_int_equal(key_in(top), network);
		assert_near(top->packets, count / 10, error);
		assert_near(top->bytes, count * 10UL, error * 100UL);
		assert_near(top->peers, 2000, error ? 200 : 0);
		top = rank(engine, CUCKOOFLOW_TALKER_DST_PREFIX, true, true)->talkers;
		assert_int_equal(key_in(top), VICTIM & 0xffff0000);
		assert_near(top->peers, count / 10 * 9UL, error * 20UL + 1);
		cuckooflow_destroy(engine);
	}
}

TEST(a_flood_that_has_stopped_fades_from_the_recent_talkers)
{
	struct cuckooflow *engine = start_engine(
		&(struct cuckooflow_config){.clock = test_clock, .talkers = true}, NULL);

	send_one(engine, 0);
	for (unsigned seconds = 1; seconds <= 4; seconds++) {
		test_time += SECOND;
		settle(engine);
		assert_int_equal(rank(engine, CUCKOOFLOW_TALKER_SRC, false, true)->count,
		                 seconds < 4);
		assert_int_equal(rank(engine, CUCKOOFLOW_TALKER_SRC_PREFIX, false, true)->count,
		                 seconds < 4);
	}
	assert_int_equal(rank(engine, CUCKOOFLOW_TALKER_SRC, false, true)->duration, 2 * SECOND);
	assert_int_equal(rank(engine, CUCKOOFLOW_TALKER_SRC, false, false)->talkers->packets, 1);
	cuckooflow_destroy(engine);
}

static atomic_uint workers_running;

static void *run_worker(void *worker)
{
	struct test_burst burst = {0};

	for (unsigned i = 0; i < RACE_BURSTS; i++) {
		burst.count = 0;
		while (burst.count < CUCKOOFLOW_BURST_MAX)
			burst_add(&burst, (struct test_packet){burst.count % 8});
		burst_classify(&burst, worker);
	}
	workers_running--;
	return NULL;
}

TEST(no_packet_is_lost_while_the_control_thread_collects)
{
	struct cuckooflow *engine = start_engine(
		&(struct cuckooflow_config){.clock = test_clock, .workers = 2, .talkers = true},
		NULL);
	const struct cuckooflow_ranking *ranking;
	pthread_t threads[2];
	uint64_t packets = 0;

	workers_running = ARRAY_SIZE(threads);
	for (unsigned i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, run_worker, cuckooflow_worker(engine, i));
	while (workers_running > 0) {
		test_time += SECOND;
		cuckooflow_control(engine);
		rank(engine, CUCKOOFLOW_TALKER_DST, false, true);
	}
	for (unsigned i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	ranking = rank(engine, CUCKOOFLOW_TALKER_SRC, false, false);
	for (size_t i = 0; i < ranking->count; i++)
		packets += ranking->talkers[i].packets;
	assert_int_equal(packets, ARRAY_SIZE(threads) * RACE_BURSTS * CUCKOOFLOW_BURST_MAX);
	cuckooflow_destroy(engine);
}

int main(int argc, char *argv[])
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_keys_are_counted_exactly),
		cmocka_unit_test(a_long_tail_does_not_disturb_the_heaviest),
		cmocka_unit_test(late_keys_stand_out_in_a_flood_of_spoofed_sources),
		cmocka_unit_test(a_prefix_is_counted_though_none_of_its_hosts_stands_out),
		cmocka_unit_test(a_flood_that_has_stopped_fades_from_the_recent_talkers),
		cmocka_unit_test(no_packet_is_lost_while_the_control_thread_collects),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
