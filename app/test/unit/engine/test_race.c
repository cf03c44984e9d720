/* SPDX-License-Identifier: BSD-3-Clause */
/* Two workers and the control thread at once. The thread sanitizer runs this too. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "support.h"

#define WORKERS 2U
#define BYTES 100U
#define LISTED_FLOWS 32U
#define CUTOFF 32U

struct sender {
	pthread_t thread;
	struct cuckooflow_worker *worker;
	bool bidirectional;
	unsigned seed;
	unsigned flows;
	uint64_t packets;
	uint64_t wrong_verdicts;
};

/* Relaxed, so that the test adds no ordering that could hide a race. */
static _Atomic uint64_t bursts_sent;
static atomic_bool stopping;
static atomic_uint senders_done;

static uint64_t bursts_so_far(void)
{
	return atomic_load_explicit(&bursts_sent, memory_order_relaxed);
}

static void *send_at_random(void *argument)
{
	struct sender *self = argument;

	while (!atomic_load_explicit(&stopping, memory_order_relaxed)) {
		unsigned flows[CUCKOOFLOW_BURST_MAX];
		struct test_burst burst = {0};

		for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++) {
			unsigned draw = (unsigned)rand_r(&self->seed);

			flows[i] = draw / 2 % (i % 2 ? self->flows : 2 * LISTED_FLOWS);
			burst_add(&burst,
			          (struct test_packet){flows[i], self->bidirectional && draw % 2,
			                               BYTES});
		}
		burst_classify(&burst, self->worker);
		/* Every reload forwards the listed flows, all to one port. */
		for (unsigned i = 0, port = CUCKOOFLOW_PASS; i < CUCKOOFLOW_BURST_MAX; i++) {
			if (flows[i] >= LISTED_FLOWS)
				continue;
			port = port == CUCKOOFLOW_PASS ? burst.verdicts[i] : port;
			self->wrong_verdicts +=
				burst.verdicts[i] != port || port >= CUCKOOFLOW_PASS;
		}
		self->packets += CUCKOOFLOW_BURST_MAX;
		if (atomic_fetch_add_explicit(&bursts_sent, 1, memory_order_relaxed) % 16 == 0)
			sched_yield();
	}
	return NULL;
}

static void run_senders(struct sender senders[], struct sender like, struct cuckooflow *engine,
                        void *(*send)(void *))
{
	stopping = false;
	bursts_sent = 0;
	for (unsigned i = 0; i < WORKERS; i++) {
		senders[i] = like;
		senders[i].worker = cuckooflow_worker(engine, i);
		senders[i].seed = i;
		assert_int_equal(pthread_create(&senders[i].thread, NULL, send, &senders[i]), 0);
	}
}

struct tally {
	uint64_t packets;
	uint64_t records[CUCKOOFLOW_REASON_CLOSED + 1];
	uint64_t torn; /* records whose packets and bytes disagree */
};

static void on_record(void *context, const struct cuckooflow_flow *flow,
                      enum cuckooflow_reason reason)
{
	const struct cuckooflow_traffic *record = &flow->record;
	struct tally *tally = context;

	tally->packets += record->packets + record->rev_packets;
	tally->records[reason]++;
	tally->torn += record->bytes != BYTES * record->packets ||
	               record->rev_bytes != BYTES * record->rev_packets ||
	               record->first > record->last;
}

static struct cuckooflow_policy *forwarding(const struct cuckooflow_config *config, unsigned port)
{
	struct flows_text flows;
	char action[32];

	snprintf(action, sizeof(action), "forward:%u", port);
	flows_begin(&flows);
	for (unsigned i = 0; i < LISTED_FLOWS; i++)
		flows_add(&flows, i, action, 0);
	return policy_of(config, &flows, NULL);
}

static void ignore(void *context, const struct cuckooflow_flow *flow)
{
	(void)context;
	(void)flow;
}

static void control_one_turn(struct cuckooflow *engine, const struct cuckooflow_config *config,
                             unsigned turn)
{
	struct cuckooflow_change change = {.policy = forwarding(config, turn % 32)};
	struct cuckooflow_walk walk = {sizeof(walk), ignore};
	uint64_t until = bursts_so_far() + 5;

	atomic_fetch_add_explicit(&test_time, SECOND, memory_order_relaxed);
	do {
		if (!cuckooflow_control(engine))
			sched_yield();
	} while (bursts_so_far() < until);
	delete_flow(engine, LISTED_FLOWS + turn % LISTED_FLOWS);
	add_flow(engine, LISTED_FLOWS + turn * 7 % LISTED_FLOWS, "cutoff:3/forward:1", SECOND);
	cuckooflow_walk(engine, &walk, 200);
	cuckooflow_stats(engine, NULL);
	assert_int_equal(complete_change(engine, &change), 0);
}

static void race(bool bidirectional, enum cuckooflow_prefilter prefilter)
{
	struct tally tally = {0};
	struct cuckooflow_config config = {.clock = test_clock,
	                                   .workers = WORKERS,
	                                   .learn = true,
	                                   .bidirectional = bidirectional,
	                                   .idle_timeout = 2 * SECOND,
	                                   .active_timeout = 3 * SECOND,
	                                   .prefilter = prefilter,
	                                   .capacity = 64,
	                                   .on_record = on_record,
	                                   .context = &tally};
	struct cuckooflow *engine = start_engine(&config, forwarding(&config, 0));
	const struct cuckooflow_stats *stats;
	struct sender senders[WORKERS];
	uint64_t sent = 0;

	run_senders(senders, (struct sender){.bidirectional = bidirectional, .flows = 1U << 20},
	            engine, send_at_random);
	for (unsigned turn = 0; turn < 60; turn++)
		control_one_turn(engine, &config, turn);
	stopping = true;
	for (unsigned i = 0; i < WORKERS; i++) {
		pthread_join(senders[i].thread, NULL);
		assert_int_equal(senders[i].wrong_verdicts, 0);
		sent += senders[i].packets;
	}
	cuckooflow_finish(engine);
	stats = cuckooflow_stats(engine, NULL);
	assert_int_equal(stats->packets, sent);
	assert_int_equal(tally.packets + stats->learn_refused, sent);
	assert_int_equal(tally.torn, 0);
	assert_true(stats->growths > 0 && tally.records[CUCKOOFLOW_REASON_IDLE] > 0 &&
	            tally.records[CUCKOOFLOW_REASON_ACTIVE] > 0);
	cuckooflow_destroy(engine);
}

TEST(every_packet_is_in_one_record_through_learning_ageing_growth_and_reloads)
{
	race(false, CUCKOOFLOW_PREFILTER_ON);
	race(true, CUCKOOFLOW_PREFILTER_AUTO);
}

/* The workers wait for each other before each flow, so that they meet in it. */
static void *send_in_step(void *argument)
{
	struct sender *self = argument;

	for (unsigned flow = 0; flow < self->flows; flow++) {
		struct test_burst burst = {0};

		while (burst.count < 2 * CUTOFF)
			burst_add(&burst, (struct test_packet){
						  flow, self->bidirectional && self->seed, BYTES});
		atomic_fetch_add_explicit(&bursts_sent, 1, memory_order_relaxed);
		for (unsigned spins = 0; bursts_so_far() < (uint64_t)WORKERS * (flow + 1);
		     spins++) {
			if (spins > 1000)
				sched_yield();
		}
		burst_classify(&burst, self->worker);
	}
	return NULL;
}

TEST(workers_that_meet_in_a_flow_pass_exactly_its_cutoff)
{
	for (unsigned variant = 0; variant < 4; variant++) {
		const bool bidirectional = variant % 2;
		struct cuckooflow_config config = {
			.clock = test_clock, .workers = WORKERS, .bidirectional = bidirectional};
		const struct sender like = {.bidirectional = bidirectional, .flows = 2000};
		struct cuckooflow *engine = start_engine(&config, NULL);
		struct sender senders[WORKERS];

		for (unsigned flow = 0; flow < like.flows; flow++)
			add_flow(engine, flow, variant / 2 ? "cutoff:3150B" : "cutoff:32", 0);
		run_senders(senders, like, engine, send_in_step);
		for (unsigned i = 0; i < WORKERS; i++)
			pthread_join(senders[i].thread, NULL);
		assert_int_equal(cuckooflow_stats(engine, NULL)->passed, like.flows * CUTOFF);
		for (unsigned flow = 0; flow < like.flows; flow++) {
			const struct cuckooflow_traffic *total = &get_flow(engine, flow)->total;

			assert_int_equal(total->packets + total->rev_packets, WORKERS * 2 * CUTOFF);
		}
		cuckooflow_destroy(engine);
	}
}

/* It releases what it has held, as a caller must. */
static void *send_and_release(void *argument)
{
	struct sender *self = argument;
	unsigned held = 0;

	while (!atomic_load_explicit(&stopping, memory_order_relaxed) || held > 0) {
		struct test_burst burst = {0};

		while (!atomic_load_explicit(&stopping, memory_order_relaxed) &&
		       burst.count < CUCKOOFLOW_BURST_MAX) {
			unsigned draw = (unsigned)rand_r(&self->seed);

			burst_add(&burst, (struct test_packet){draw / 8 % self->flows, draw % 2,
			                                       BYTES, .tcp_flags = draw % 8});
		}
		burst_classify(&burst, self->worker);
		for (unsigned i = 0; i < burst.count; i++)
			held += burst.verdicts[i] == CUCKOOFLOW_HOLD;
		held -= cuckooflow_release(self->worker, burst.verdicts, CUCKOOFLOW_BURST_MAX);
		self->packets += burst.count;
		atomic_fetch_add_explicit(&bursts_sent, 1, memory_order_relaxed);
		sched_yield();
	}
	atomic_fetch_add(&senders_done, 1);
	return NULL;
}

TEST(a_stateful_engine_accounts_for_every_packet_through_bans_limits_and_reloads)
{
	struct cuckooflow_config config = {.clock = test_clock,
	                                   .workers = WORKERS,
	                                   .stateful = true,
	                                   .max_flows = 500,
	                                   .default_action = action_of("limit-src:100pps")};
	struct cuckooflow *engine = start_engine(&config, NULL);
	const struct cuckooflow_decider *decider;
	struct sender senders[WORKERS];
	uint64_t decided = 0;

	run_senders(senders, (struct sender){.flows = 3000}, engine, send_and_release);
	for (unsigned turn = 0; senders_done < WORKERS; turn++) {
		struct cuckooflow_key key = key_of(turn % 3000, false);
		struct cuckooflow_ban ban = {sizeof(ban), {key.ip_version, 32}, NULL, SECOND};

		memcpy(ban.prefix.address, key.src, sizeof(key.src));
		assert_int_equal(cuckooflow_ban(engine, &ban, NULL), 0);
		if (turn % 100 == 0)
			assert_int_equal(
				complete_change(
					engine,
					&(struct cuckooflow_change){
						.policy = policy_of(&config, NULL, "limit:9Kpps")}),
				0);
		test_time += SECOND / 400;
		cuckooflow_control(engine);
		stopping = turn > 600 && bursts_so_far() > 600;
	}
	for (unsigned i = 0; i < WORKERS; i++)
		pthread_join(senders[i].thread, NULL);
	for (uint32_t number = 0; (decider = cuckooflow_decider(engine, number)); number++)
		decided += decider->packets;
	assert_int_equal(decided, senders[0].packets + senders[1].packets);
	assert_int_equal(cuckooflow_stats(engine, NULL)->packets, decided);
	assert_true(cuckooflow_stats(engine, NULL)->evicted > 0);
	cuckooflow_destroy(engine);
}

static void *send_a_fixed_amount(void *argument)
{
	struct sender *self = argument;

	for (unsigned round = 0; round < 200; round++) {
		struct test_burst burst = {0};

		while (burst.count < CUCKOOFLOW_BURST_MAX)
			burst_add(&burst,
			          (struct test_packet){burst.count % self->flows, false, BYTES});
		burst_classify(&burst, self->worker);
	}
	return NULL;
}

/* The clock stands still, so each budget is just the tenth of a second that may come at once. */
TEST(workers_share_one_budget)
{
	static const struct {
		const char *action;
		unsigned passed;
	} cases[] = {{"limit:500Kpps", 50000},
	             {"limit:400Mbps", 50000},
	             {"limit-src:100Kpps", 4 * 10000}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cuckooflow *engine = start_engine(
			&(struct cuckooflow_config){.clock = test_clock,
		                                    .workers = WORKERS,
		                                    .default_action = action_of(cases[i].action)},
			NULL);
		struct sender senders[WORKERS];

		run_senders(senders, (struct sender){.flows = 4}, engine, send_a_fixed_amount);
		for (unsigned worker = 0; worker < WORKERS; worker++)
			pthread_join(senders[worker].thread, NULL);
		assert_int_equal(cuckooflow_stats(engine, NULL)->passed, cases[i].passed);
		assert_int_equal(cuckooflow_stats(engine, NULL)->rate_limited,
		                 WORKERS * 200 * CUCKOOFLOW_BURST_MAX - cases[i].passed);
		cuckooflow_destroy(engine);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			every_packet_is_in_one_record_through_learning_ageing_growth_and_reloads),
		cmocka_unit_test(workers_that_meet_in_a_flow_pass_exactly_its_cutoff),
		cmocka_unit_test(
			a_stateful_engine_accounts_for_every_packet_through_bans_limits_and_reloads),
		cmocka_unit_test(workers_share_one_budget),
	};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
