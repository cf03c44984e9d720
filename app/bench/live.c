/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Live engines with no ports, so that no driver dilutes a ratio. A sender stands in for a worker,
 * and its time includes making the packets.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "child.h"
#include "traffic.h"

#define FULL_TABLE scaled(1000000)
#define LARGE_TABLE scaled(bench.quick ? 2000000 : 10000000)
#define SECONDS (bench.tiny ? 0.01 : 0.5)
#define BANS 10000U
#define BAN_LENGTHS 17U
#define BURSTS_A_CONTROL 16U

/* One side of a case. */
struct scenario {
	const char *name; /* the first side's is that of the case */
	enum traffic traffic;
	struct cuckooflow_config config;
	bool is_listed; /* its flows come from a file */
	bool has_bans;
	bool has_limits;
	bool is_flooded; /* every other packet is a forged SYN */
};

/* It belongs to one thread: its own between start_flood() and stop_flood(). */
struct sender {
	_Alignas(64) struct frame bytes[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow *engine;
	struct scenario scenario;
	unsigned worker;
	uint32_t next; /* packet of its traffic */
	uint32_t bound; /* unless it is 0, packets are drawn at random from the numbers below it */
	uint64_t random;
	uint64_t dropped; /* before the race */
	pthread_t thread;
	atomic_bool stopping; /* written by the control thread */
};

static struct sender senders[2];

static const struct cuckooflow_stats *stats_of(const struct sender *sender)
{
	return cuckooflow_stats(sender->engine, NULL);
}

static struct cuckooflow_policy *policy_of(struct scenario scenario)
{
	static const struct cuckooflow_cell limits[] = {{"max_conn_rate", "100M/s"},
	                                                {"max_src_conn_rate", "1M/s"},
	                                                {"max_src_conns", "1000"}};
	const struct cuckooflow_rule rule = {
		limits, scenario.has_limits * ARRAY_SIZE(limits), {.kind = CUCKOOFLOW_ACTION_PASS}};
	const struct cuckooflow_parts parts = {sizeof(parts), .rules = &rule, .rules_count = 1};
	const char *path = NULL;
	const struct cuckooflow_files files = {sizeof(files), &path, 1};
	struct cuckooflow_policy *policy = NULL;
	char *message = NULL;

	scenario.config.size = sizeof(scenario.config);
	if (scenario.is_listed) {
		traffic_write_flows("flows.csv", 0);
		path = scratch_path("flows.csv");
		cuckooflow_policy_read(&scenario.config, &files, &policy, &message);
	} else {
		cuckooflow_policy_build(&scenario.config, &parts, &policy, &message);
	}
	report_lines(message);
	require(policy, "cannot make the policy of a case");
	return policy;
}

static void start(struct sender *sender, struct scenario scenario)
{
	*sender = (struct sender){.engine = start_engine(scenario.config, policy_of(scenario)),
	                          .scenario = scenario};
}

static void send_burst(struct sender *self)
{
	const struct cuckooflow_burst burst = {sizeof(burst), self->frames,
	                                       .count = CUCKOOFLOW_BURST_MAX};
	const unsigned stride = RTE_MAX(self->scenario.config.workers, 1U);
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++) {
		const bool is_forged = self->scenario.is_flooded && self->bound && i % 2;
		const enum traffic traffic = is_forged ? FORGED_SYNS : self->scenario.traffic;
		uint32_t number;

		if (self->bound && !is_forged)
			number = random_below(&self->random, self->bound);
		else
			number = traffic_staggered(traffic, self->next++) * stride + self->worker;
		traffic_frame(&self->bytes[i], traffic, number);
		self->frames[i] = (struct cuckooflow_frame){(const uint8_t *)&self->bytes[i],
		                                            FRAME_BYTES, FRAME_BYTES};
	}
	cuckooflow_classify(cuckooflow_worker(self->engine, self->worker), &burst, verdicts);
}

/* As the control thread too. */
static void send_packets(void *side, size_t packets)
{
	struct sender *self = side;

	for (size_t burst = 0; burst * CUCKOOFLOW_BURST_MAX < packets; burst++) {
		send_burst(self);
		if (burst % BURSTS_A_CONTROL == 0)
			cuckooflow_control(self->engine);
	}
}

static void *send_until_stopped(void *sender)
{
	struct sender *self = sender;

	while (!atomic_load_explicit(&self->stopping, memory_order_relaxed))
		send_burst(self);
	return NULL;
}

static void run_control(double seconds)
{
	for (double end = clock_seconds() + seconds; clock_seconds() < end;) {
		if (!cuckooflow_control(senders->engine))
			usleep(500);
	}
}

/* Gives each worker of the first sender's engine a thread. Returns when the table is full. */
static void start_flood(unsigned workers)
{
	senders[1] = (struct sender){
		.engine = senders->engine, .scenario = senders->scenario, .worker = 1};
	for (unsigned i = 0; i < workers; i++)
		require(!pthread_create(&senders[i].thread, NULL, send_until_stopped, &senders[i]),
		        "cannot start a thread; raise the limit on processes");
	while (workers > 0 && stats_of(senders)->packets < FULL_TABLE + FULL_TABLE / 4)
		run_control(SECONDS / 10);
}

static void stop_flood(unsigned workers)
{
	for (unsigned i = 0; i < workers && i < ARRAY_SIZE(senders); i++) {
		atomic_store_explicit(&senders[i].stopping, true, memory_order_relaxed);
		pthread_join(senders[i].thread, NULL);
	}
}

static double open_flows(void *side)
{
	const unsigned workers = *(const unsigned *)side;
	const struct cuckooflow_stats *stats;
	uint64_t opened;
	double seconds;

	start(senders, (struct scenario){.config = {.stateful = true,
	                                            .workers = workers,
	                                            .max_flows = FULL_TABLE,
	                                            .capacity = FULL_TABLE}});
	start_flood(workers);
	opened = stats_of(senders)->learned;
	seconds = clock_seconds();
	run_control(SECONDS);
	opened = stats_of(senders)->learned - opened;
	seconds = clock_seconds() - seconds;
	stop_flood(workers);
	stats = stats_of(senders);
	require(stats->learned == stats->packets &&
	                stats->learned == stats->evicted + stats->flows &&
	                stats->flows <= FULL_TABLE,
	        "an opener was refused, or the flows do not add up; this is a bug");
	cuckooflow_destroy(senders->engine);
	return 1e-6 * (double)opened / seconds;
}

static double reload(void *side)
{
	const unsigned workers = *(const unsigned *)side;
	const struct cuckooflow_config config = {.stateful = true, .max_flows = FULL_TABLE};
	struct cuckooflow_change change = {
		sizeof(change), CUCKOOFLOW_RELOAD,
		policy_of((struct scenario){.config = config, .is_listed = true})};
	double seconds;
	int error;

	start(senders, (struct scenario){.traffic = FORGED_SYNS, .config = config});
	start_flood(workers);
	seconds = clock_seconds();
	while ((error = cuckooflow_apply(senders->engine, &change, NULL)) == -EINPROGRESS)
		cuckooflow_control(senders->engine);
	seconds = clock_seconds() - seconds;
	stop_flood(workers);
	require(!error && change.added == FLOWS,
	        "the reload failed, or missed a flow; this is a bug");
	cuckooflow_policy_free(change.policy);
	cuckooflow_destroy(senders->engine);
	return 1e3 * seconds;
}

/* Opens the scenario's flows in one order, so that they can be met in another. */
static void prepare(struct sender *self, struct scenario scenario)
{
	start(self, scenario);
	self->scenario.traffic = scenario.traffic == TALK ? HANDSHAKES : scenario.traffic;
	send_packets(self,
	             (size_t)(FLOWS + 2 * ROUND_TRIP) * traffic_packets(self->scenario.traffic));
	self->scenario = scenario;
	self->bound = scenario.traffic == EXCHANGES ? 0 : FLOWS * traffic_packets(scenario.traffic);
	self->dropped = stats_of(self)->dropped;
	/* They cover about one flow in thirty. */
	for (unsigned i = 0; scenario.has_bans && stats_of(self)->bans < BANS; i++) {
		struct cuckooflow_ban ban = {sizeof(ban), {4, 32 - i % BAN_LENGTHS}};

		memcpy(ban.prefix.address, &(uint32_t){random_below(&self->random, UINT32_MAX)}, 4);
		require(cuckooflow_ban(self->engine, &ban, NULL) == 0, OUT_OF_MEMORY);
	}
}

static double take_turn(void *side)
{
	const struct sender *self = side;
	const unsigned packets =
		self->scenario.traffic == EXCHANGES ? traffic_packets(EXCHANGES) : 1;

	return packets * nanos_each(send_packets, side, (size_t)2 * FLOWS * packets);
}

static void finish(const struct sender *self)
{
	require(self->scenario.has_bans || stats_of(self)->dropped == self->dropped,
	        "a packet of a connection was dropped; this is a bug");
	cuckooflow_destroy(self->engine);
}

static void measure(struct scenario ours, struct scenario peer)
{
	prepare(&senders[0], ours);
	prepare(&senders[1], peer);
	race(ours.name, ours.traffic == EXCHANGES ? "ns/flow" : "ns/packet", 15, take_turn, senders,
	     peer.name, &senders[1]);
	finish(&senders[0]);
	finish(&senders[1]);
}

void bench_learn(void)
{
	const struct cuckooflow_config stateful = {.stateful = true};

	race("open in a full table, two workers", "M flows/s", 5, open_flows, &(unsigned){2}, "one",
	     &(unsigned){1});
	race("reload during a flood", "ms", 5, reload, &(unsigned){1}, "quiet", &(unsigned){0});
	measure((struct scenario){"hit configured beside bans", .is_listed = true,
	                          .has_bans = true},
	        (struct scenario){"no bans", .is_listed = true});
	measure((struct scenario){"hit stateful beside bans", PLAIN, stateful, .has_bans = true},
	        (struct scenario){"no bans", PLAIN, stateful});
}

void bench_connections(void)
{
	const struct cuckooflow_prefix all = {.ip_version = 4};
	const struct cuckooflow_config full = {.stateful = true, .max_flows = FLOWS / 4 * 5 + 2048};
	const struct cuckooflow_config brief = {.stateful = true, .close_timeout = 20000};
	/* A sample must find its connection half a second later. */
	const struct cuckooflow_config stateful = {.stateful = true, .close_timeout = 600000};
	/* The handshakes that wait out the other side's turn look like a flood. */
	const struct cuckooflow_config protects = {.close_timeout = 600000,
	                                           .floods = {&all, 1, .only_reports = true}};
	const struct scenario cases[][2] = {
		{{"established", TALK, stateful},
	         {"metering", TALK, {.learn = true, .bidirectional = true}}},
		{{"established in a SYN flood", TALK, full, .is_flooded = true},
	         {"no flood", TALK, full}},
		{{"whole connections under three limits", EXCHANGES, brief, .has_limits = true},
	         {"no limits", EXCHANGES, brief}},
		{{"established under protection", TALK, protects}, {"stateful", TALK, stateful}},
		{{"whole connections under protection", EXCHANGES, protects},
	         {"stateful", EXCHANGES, stateful}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		measure(cases[i][0], cases[i][1]);
}

/* It stands still, until the flows are to give their records. */
static uint64_t now;

static uint64_t read_clock(void)
{
	return now;
}

static void count_record(void *records, const struct cuckooflow_flow *flow,
                         enum cuckooflow_reason reason)
{
	*(uint64_t *)records += flow->record.packets > 0 && reason == CUCKOOFLOW_REASON_ACTIVE;
}

/* Flows are learned from nothing, and each gives an interim record. */
static void weigh(const char *name, enum traffic traffic, struct cuckooflow_config config)
{
	uint64_t records = 0;

	config.clock = read_clock;
	config.active_timeout = 1;
	config.on_record = count_record;
	config.context = &records;
	start(senders, (struct scenario){name, traffic, config});
	send_packets(senders, (size_t)LARGE_TABLE * traffic_packets(traffic));
	now++;
	while (cuckooflow_control(senders->engine))
		;
	require(records >= LARGE_TABLE && records == stats_of(senders)->flows,
	        "not every flow was learned and gave its record; check for free memory");
	print_result(named("memory %s flows=%u", name, LARGE_TABLE), "bytes/flow",
	             (double)stats_of(senders)->memory_bytes / (double)records, NULL, 0);
	cuckooflow_destroy(senders->engine);
}

void bench_growth(void)
{
	weigh("one-way", PLAIN, (struct cuckooflow_config){.learn = true});
	weigh("two-way", PLAIN, (struct cuckooflow_config){.learn = true, .bidirectional = true});
	weigh("connections", HANDSHAKES, (struct cuckooflow_config){.stateful = true});
}
