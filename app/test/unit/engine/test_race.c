/* SPDX-License-Identifier: BSD-3-Clause */
/* Four workers and the control thread at once. The thread sanitizer runs this too. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

#define WORKERS 4U
#define BYTES 100U
#define CUTOFF 32U
#define TURNS 24U
#define BURST 100U
#define RING_SIZE 1024U
#define FLOODS_A_TURN 120U /* bursts; they end too few flows for a record to be lost */

/* The first flow of each kind. */
enum {
	LISTED = 0,
	BANNED = 32, /* one more of these in each turn */
	ADDED = 64, /* and of these */
	DELETED = 96,
	LEARNED = 128,
	FLOOD = 192,
	FLOWS = 1 << 20
};

/* From one worker to another. */
struct ring {
	struct test_packet packets[RING_SIZE];
	atomic_uint head;
	atomic_uint tail;
};

struct sender {
	pthread_t thread;
	struct cuckooflow_worker *worker;
	unsigned number;
	bool bidirectional;
	bool stateful;
	unsigned seed;
	unsigned flows;
	uint64_t packets;
	uint64_t wrong_verdicts;
};

/* Relaxed, so that the test adds no ordering that could hide a race. */
static _Atomic uint64_t bursts_sent;
static atomic_bool stopping;
static atomic_uint senders_done;
static atomic_uint turns_done;
static atomic_uint floods_allowed;
static atomic_uint
	unrecorded[FLOWS]; /* packets that a flow has counted, less those in its records */

static struct ring rings[WORKERS][WORKERS];

#define relaxed_load(object) atomic_load_explicit(object, memory_order_relaxed)

static uint64_t bursts_so_far(void)
{
	return atomic_load_explicit(&bursts_sent, memory_order_relaxed);
}

/* The reload of each turn forwards the listed flows, and TCP, to the port of that number. */
static bool is_right(unsigned flow, const struct cuckooflow_detail *detail, unsigned turn,
                     unsigned *port)
{
	if (flow >= BANNED && flow < DELETED)
		return flow % BANNED >= turn || detail->verdict == CUCKOOFLOW_DROP;
	if (flow >= BANNED && (flow < LEARNED || !is_tcp(flow) || detail->cause))
		return true;
	*port = *port == CUCKOOFLOW_PASS ? detail->verdict : *port;
	return detail->verdict == *port && *port >= turn && *port <= TURNS;
}

static void classify(struct sender *self, const struct test_packet packets[], unsigned count,
                     bool is_settled)
{
	const unsigned turn = relaxed_load(&turns_done);
	struct cuckooflow_detail details[BURST];
	struct test_burst burst = {.details = details, .is_settled = is_settled};
	unsigned port = CUCKOOFLOW_PASS;

	while (burst.count < count)
		burst_add(&burst, packets[burst.count]);
	burst_classify(&burst, self->worker);
	for (unsigned i = 0; i < count; i++) {
		if (burst.verdicts[i] == CUCKOOFLOW_HAND_OVER) {
			struct ring *ring = &rings[self->number][burst.handovers[i].worker];
			const unsigned head = relaxed_load(&ring->head);

			self->wrong_verdicts += is_settled || !burst.handovers[i].is_settled;
			ring->packets[head % RING_SIZE] = packets[i];
			atomic_store_explicit(&ring->head, head + 1, memory_order_release);
			continue;
		}
		self->wrong_verdicts += !is_right(packets[i].flow, &details[i], turn, &port);
		if (!self->stateful || details[i].is_hit || burst.verdicts[i] != CUCKOOFLOW_DROP)
			atomic_fetch_add_explicit(&unrecorded[packets[i].flow], 1,
			                          memory_order_relaxed);
	}
}

/* Returns whether anything was waiting. */
static bool receive(struct sender *self)
{
	struct test_packet packets[BURST];
	unsigned count = 0;

	for (unsigned i = 0, first = (unsigned)rand_r(&self->seed); i < WORKERS; i++) {
		struct ring *ring = &rings[(first + i) % WORKERS][self->number];
		const unsigned head = atomic_load_explicit(&ring->head, memory_order_acquire);
		unsigned tail = relaxed_load(&ring->tail);

		while (tail != head && count < BURST)
			packets[count++] = ring->packets[tail++ % RING_SIZE];
		atomic_store_explicit(&ring->tail, tail, memory_order_release);
	}
	classify(self, packets, count, true);
	return count > 0;
}

static bool may_send(const struct sender *self)
{
	for (struct ring *ring = rings[self->number]; ring < rings[self->number] + WORKERS;
	     ring++) {
		if (relaxed_load(&ring->head) -
		            atomic_load_explicit(&ring->tail, memory_order_acquire) >
		    RING_SIZE - BURST)
			return false;
	}
	return true;
}

/* The flood is all IPv4, so that one index has to grow. */
static void send_burst(struct sender *self)
{
	static const uint8_t flags[] = {TH_ACK, TH_ACK,          TH_ACK,          TH_SYN,
	                                TH_SYN, TH_SYN | TH_ACK, TH_FIN | TH_ACK, TH_RST};
	const bool floods = bursts_so_far() < relaxed_load(&floods_allowed);
	struct test_packet packets[BURST];

	for (unsigned i = 0; i < BURST; i++) {
		const unsigned draw = (unsigned)rand_r(&self->seed);

		packets[i] = (struct test_packet){
			floods && i % 3 ? FLOOD + (draw / 16 % (FLOWS - FLOOD) & ~1U)
					: draw / 16 % FLOOD,
			self->bidirectional && draw % 2, BYTES,
			.tcp_flags = self->stateful ? flags[floods ? draw / 2 % 8 : 0] : 0};
	}
	classify(self, packets, BURST, false);
	self->packets += BURST;
	atomic_fetch_add_explicit(&bursts_sent, floods, memory_order_relaxed);
}

static void *send_at_random(void *argument)
{
	struct sender *self = argument;

	while (!relaxed_load(&stopping)) {
		if (may_send(self))
			send_burst(self);
		for (unsigned i = 0; i < WORKERS && receive(self); i++)
			;
		if (rand_r(&self->seed) % 32 == 0)
			usleep(2000); /* for the control thread to stand in */
		else
			sched_yield();
	}
	for (senders_done++; senders_done < WORKERS;)
		sched_yield();
	while (receive(self))
		;
	return NULL;
}

static void run_senders(struct sender senders[], struct sender like, struct cuckooflow *engine,
                        void *(*send)(void *))
{
	stopping = false;
	bursts_sent = 0;
	senders_done = 0;
	turns_done = 0;
	floods_allowed = 0;
	for (unsigned i = 0; i < WORKERS; i++) {
		senders[i] = like;
		senders[i].worker = cuckooflow_worker(engine, i);
		senders[i].number = senders[i].seed = i;
		assert_int_equal(pthread_create(&senders[i].thread, NULL, send, &senders[i]), 0);
	}
}

struct tally {
	uint64_t records[CUCKOOFLOW_REASON_CLOSED + 1];
	uint64_t torn; /* records whose packets and bytes disagree */
};

static void on_record(void *context, const struct cuckooflow_flow *flow,
                      enum cuckooflow_reason reason)
{
	const struct cuckooflow_traffic *record = &flow->record;
	struct tally *tally = context;

	atomic_fetch_sub_explicit(&unrecorded[flow_of(&flow->key)],
	                          record->packets + record->rev_packets, memory_order_relaxed);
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
	for (unsigned i = LISTED; i < BANNED; i++)
		flows_add(&flows, i, action, 0);
	if (config->stateful)
		snprintf(action, sizeof(action), "limit:9Kpps/forward:%u", port);
	return policy_of(config, &flows, action);
}

static void count_visit(void *visits, const struct cuckooflow_flow *flow)
{
	((uint8_t *)visits)[flow_of(&flow->key)]++;
}

/* As a save does. Returns how often it has met each flow. */
static const uint8_t *walk_all(struct cuckooflow *engine)
{
	static uint8_t visits[FLOWS];
	struct cuckooflow_walk walk = {sizeof(walk), count_visit, memset(visits, 0, FLOWS)};

	while (cuckooflow_walk(engine, &walk, 2000))
		cuckooflow_control(engine);
	for (unsigned flow = LISTED; flow < BANNED; flow++)
		assert_int_equal(visits[flow], 1);
	return visits;
}

static void control_one_turn(struct cuckooflow *engine, const struct cuckooflow_config *config,
                             unsigned turn)
{
	const struct cuckooflow_key key = key_of(BANNED + turn, false);
	struct cuckooflow_ban ban = {sizeof(ban), {key.ip_version, 32}};
	struct cuckooflow_change change = {.policy = forwarding(config, turn + 1)};
	struct cuckooflow_mitigation mitigation = {sizeof(mitigation),
	                                           0,
	                                           &(struct cuckooflow_cell){"proto", "udp"},
	                                           1,
	                                           action_of("limit:100Gbps"),
	                                           .ttl = 2 * SECOND};

	atomic_fetch_add_explicit(&floods_allowed, FLOODS_A_TURN, memory_order_relaxed);
	atomic_fetch_add_explicit(&test_time, SECOND, memory_order_relaxed);
	delete_flow(engine, DELETED + turn);
	add_flow(engine, DELETED + turn * 7 % 32, "cutoff:3/forward:1", SECOND);
	/* Each kind of change comes last in its turn, just before the workers are held to it. */
	for (unsigned step = turn; step < turn + 3; step++) {
		memcpy(ban.prefix.address, key.src, sizeof(key.src));
		if (step % 3 == 0)
			assert_int_equal(cuckooflow_ban(engine, &ban, NULL), 0);
		else if (step % 3 == 1)
			add_flow(engine, ADDED + turn, "drop", 0);
		else
			assert_int_equal(complete_change(engine, &change), 0);
	}
	atomic_store_explicit(&turns_done, turn + 1, memory_order_release);
	/* This one runs out, and is on a client of the flood that sends no TCP. */
	memcpy(ban.prefix.address, key_of(FLOOD + 4 * turn, false).src, sizeof(key.src));
	ban.prefix.ip_version = 4;
	ban.ttl = SECOND;
	assert_int_equal(cuckooflow_ban(engine, &ban, NULL), 0);
	if (config->stateful) /* where a packet that is dropped is expected in no record */
		assert_int_equal(cuckooflow_mitigate(engine, &mitigation, NULL), 0);
	if (turn % 4 == 0)
		walk_all(engine);
	cuckooflow_stats(engine, NULL);
	while (cuckooflow_control(engine) || bursts_so_far() < floods_allowed)
		sched_yield();
}

/* Returns the engine's last statistics, with the slots that it has gained. */
static struct cuckooflow_stats race(struct cuckooflow_config config, struct tally *tally)
{
	static const uint8_t owners[] = {0, 0, 0, 0, 0, 1, 2, 3};
	const struct cuckooflow_decider *decider;
	struct sender senders[WORKERS];
	struct cuckooflow_stats stats;
	struct cuckooflow *engine;
	const uint8_t *visits;
	uint64_t decided = 0;
	uint64_t visited = 0;
	uint64_t sent = 0;
	uint64_t slots;

	config.clock = test_clock;
	config.workers = WORKERS;
	config.rss = (struct cuckooflow_rss){owners, ARRAY_SIZE(owners)};
	config.capacity = 48;
	config.on_record = on_record;
	config.context = tally;
	engine = start_engine(&config, forwarding(&config, 0));
	slots = cuckooflow_stats(engine, NULL)->slots;
	run_senders(
		senders,
		(struct sender){.bidirectional = config.bidirectional, .stateful = config.stateful},
		engine, send_at_random);
	for (unsigned turn = 0; turn < TURNS; turn++)
		control_one_turn(engine, &config, turn);
	stopping = true;
	for (unsigned i = 0; i < WORKERS; i++)
		pthread_join(senders[i].thread, NULL);
	for (unsigned i = 0; i < WORKERS; i++) {
		assert_int_equal(senders[i].wrong_verdicts, 0);
		sent += senders[i].packets;
		burst_classify(&(struct test_burst){0}, senders[i].worker); /* now this thread's */
	}
	settle(engine);
	visits = walk_all(engine);
	cuckooflow_finish(engine);
	for (unsigned flow = 0; flow < FLOWS; flow++) {
		assert_in_range(visits[flow], 0, 1);
		assert_int_equal(relaxed_load(&unrecorded[flow]), 0);
		visited += visits[flow];
	}
	for (uint32_t number = 0; (decider = cuckooflow_decider(engine, number)); number++)
		decided += decider->packets;
	stats = *cuckooflow_stats(engine, NULL);
	assert_int_equal(stats.flows, visited);
	assert_int_equal(stats.packets, sent);
	assert_int_equal(decided, sent);
	assert_int_equal(stats.records_lost + tally->torn, 0);
	assert_true(stats.handed_over > 0);
	cuckooflow_destroy(engine);
	stats.slots -= slots;
	return stats;
}

TEST(every_packet_is_in_one_record_through_learning_ageing_growth_and_reloads)
{
	for (unsigned two_way = 0; two_way < 2; two_way++) {
		struct tally tally = {0};
		const struct cuckooflow_stats stats = race(
			(struct cuckooflow_config){.learn = true,
		                                   .bidirectional = two_way,
		                                   .idle_timeout = 12 * SECOND,
		                                   .active_timeout = 14 * SECOND,
		                                   .prefilter = two_way ? CUCKOOFLOW_PREFILTER_AUTO
		                                                        : CUCKOOFLOW_PREFILTER_ON},
			&tally);

		assert_true(stats.slots > 10000); /* which the configured flows do not need */
		assert_true(stats.growths > 0 && tally.records[CUCKOOFLOW_REASON_IDLE] > 0 &&
		            tally.records[CUCKOOFLOW_REASON_ACTIVE] > 0);
	}
}

TEST(a_full_stateful_engine_accounts_for_every_packet_through_bans_limits_and_reloads)
{
	const struct cuckooflow_prefix all[] = {{4}, {6}};
	const struct cuckooflow_config config = {
		.stateful = true,
		.bidirectional = true,
		.floods = {all, 2, .packets = 100, .only_reports = true},
		.max_flows = 1000,
		.default_action = action_of("limit-src:100pps")};
	const struct cuckooflow_stats stats = race(config, &(struct tally){0});

	assert_in_range(stats.flows, 1, config.max_flows);
	assert_true(stats.evicted > 0 && stats.rate_limited > 0 && stats.incidents > 0);
}

/* The workers wait for each other before each flow, so that they meet in it. */
static void *send_in_step(void *argument)
{
	struct sender *self = argument;

	for (unsigned flow = 0; flow < self->flows; flow++) {
		struct test_burst burst = {0};

		while (burst.count < 2 * CUTOFF)
			burst_add(&burst,
			          (struct test_packet){
					  flow, self->bidirectional && self->number % 2, BYTES});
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
		const struct sender like = {.bidirectional = bidirectional, .flows = 1000};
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
			a_full_stateful_engine_accounts_for_every_packet_through_bans_limits_and_reloads),
		cmocka_unit_test(workers_share_one_budget),
	};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
