/* SPDX-License-Identifier: BSD-3-Clause */
/* Live engines that learn: new flows a second, reloads in a flood, hits beside bans, and growth. */
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "harness.h"
#include "keys.h"
#include "live.h"
#include "parts.h"

#define FULL_TABLE scaled(1000000)
#define SECONDS (bench.tiny ? 0.01 : 0.5)
#define FLOWS ((uint32_t)scaled(200000))
#define FLOWS_FILE "learn.csv"
#define BANS 10000U
#define BAN_LENGTHS 17U
#define GROWN_FLOWS scaled(bench.quick ? 2000000 : 10000000)
#define ENTRIES_A_SLICE 16384U /* as `top` takes them */

static struct sender senders[2];

static const struct cuckooflow_stats *stats_of(struct cuckooflow *engine)
{
	return cuckooflow_stats(engine, NULL);
}

static void run_control(struct cuckooflow *engine, double seconds)
{
	for (double end = clock_seconds() + seconds; clock_seconds() < end;) {
		if (!cuckooflow_control(engine))
			usleep(500);
	}
}

/* Returns when the table is full. */
static void start_flood(struct cuckooflow *engine, unsigned workers)
{
	for (unsigned i = 0; i < workers; i++) {
		sender_init(&senders[i], engine, i);
		sender_start(&senders[i], send_new_flows);
	}
	while (stats_of(engine)->evicted < FULL_TABLE / 4)
		run_control(engine, SECONDS / 10);
}

static double open_flows(void *context)
{
	const unsigned workers = *(const unsigned *)context;
	const struct cuckooflow_config config = {.stateful = true,
	                                         .workers = workers,
	                                         .max_flows = FULL_TABLE,
	                                         .capacity = FULL_TABLE};
	struct cuckooflow *engine = live_engine(config, NULL, NULL);
	const struct cuckooflow_stats *stats;
	uint64_t before;
	double start;
	double rate;

	start_flood(engine, workers);
	before = stats_of(engine)->learned;
	start = clock_seconds();
	run_control(engine, SECONDS);
	rate = 1e-6 * (double)(stats_of(engine)->learned - before) / (clock_seconds() - start);
	for (unsigned i = 0; i < workers; i++)
		sender_stop(&senders[i]);
	stats = stats_of(engine);
	require(stats->learned == stats->packets &&
	                stats->learned == stats->evicted + stats->flows &&
	                stats->flows <= FULL_TABLE,
	        "an opener was refused, or the flows do not add up; this is a bug");
	cuckooflow_destroy(engine);
	return rate;
}

static double reload(void *context)
{
	const bool floods = *(const bool *)context;
	const struct cuckooflow_config config = {.stateful = true, .max_flows = FULL_TABLE};
	struct cuckooflow *engine = live_engine(config, NULL, NULL);
	struct cuckooflow_change change = {sizeof(change), CUCKOOFLOW_RELOAD,
	                                   live_policy(config, FLOWS_FILE, NULL)};
	double seconds;
	int error;

	if (floods)
		start_flood(engine, 1);
	seconds = clock_seconds();
	while ((error = cuckooflow_apply(engine, &change, NULL)) == -EINPROGRESS)
		cuckooflow_control(engine);
	seconds = clock_seconds() - seconds;
	if (floods)
		sender_stop(senders);
	require(!error && change.added == FLOWS,
	        "the reload failed, or missed a flow; this is a bug");
	cuckooflow_policy_free(change.policy);
	cuckooflow_destroy(engine);
	return 1e3 * seconds;
}

/* Its frames are made beforehand, so that the time is all the engine's. */
struct hitter {
	struct cuckooflow *engine;
	const struct cuckooflow_frame *frames; /* a burst more than FLOWS */
};

static void hit(void *context, size_t packets)
{
	const struct hitter *self = context;
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	for (size_t done = 0; done < packets; done += CUCKOOFLOW_BURST_MAX) {
		const struct cuckooflow_burst burst = {sizeof(burst), self->frames + done % FLOWS,
		                                       .count = CUCKOOFLOW_BURST_MAX};

		cuckooflow_classify(cuckooflow_worker(self->engine, 0), &burst, verdicts);
	}
}

static double time_hits(void *hitter)
{
	return nanos_each(hit, hitter, (size_t)4 * FLOWS);
}

/* They cover about one flow in thirty. */
static void ban_many(struct cuckooflow *engine)
{
	for (unsigned i = 0; stats_of(engine)->bans < BANS; i++) {
		struct cuckooflow_ban ban = {sizeof(ban), {4, 32 - i % BAN_LENGTHS}};

		memcpy(ban.prefix.address, &(uint32_t){(uint32_t)numbered_word(~(uint64_t)i)}, 4);
		require(cuckooflow_ban(engine, &ban, NULL) == 0, OUT_OF_MEMORY);
	}
}

static void hit_beside_bans(bool stateful)
{
	const struct cuckooflow_config config = {.stateful = stateful, .capacity = FLOWS};
	uint8_t(*bytes)[TRAFFIC_FRAME_MAX] = calloc(FLOWS, TRAFFIC_FRAME_MAX);
	struct cuckooflow_frame *frames = calloc(FLOWS + CUCKOOFLOW_BURST_MAX, sizeof(*frames));
	struct hitter both[2];
	uint64_t random = 0;

	require(bytes && frames, OUT_OF_MEMORY);
	for (uint32_t i = 0; i < FLOWS + CUCKOOFLOW_BURST_MAX; i++) {
		const uint32_t size = traffic_frame(bytes[i % FLOWS], i % FLOWS, FRAME_PLAIN);

		frames[i] = (struct cuckooflow_frame){bytes[i % FLOWS], size, size};
	}
	for (unsigned i = 0; i < 2; i++) {
		both[i] = (struct hitter){live_engine(config, stateful ? NULL : FLOWS_FILE, NULL),
		                          frames};
		hit(&both[i], FLOWS);
	}
	/* The flows were learned in one order, and are met in another. */
	for (uint32_t i = 0; i < FLOWS; i++)
		traffic_frame(bytes[i], random_below(&random, FLOWS), FRAME_PLAIN);
	ban_many(both->engine);
	race("ns/packet", 15, (struct contender){time_hits, both},
	     (struct contender){time_hits, &both[1], "no bans"}, "hit %s flows=%u bans=%u",
	     stateful ? "stateful" : "configured", FLOWS, BANS);
	for (unsigned i = 0; i < 2; i++) {
		require(stats_of(both[i].engine)->flows == FLOWS, "a flow was lost; this is a bug");
		cuckooflow_destroy(both[i].engine);
	}
	free(bytes);
	free(frames);
}

void bench_learn(void)
{
	traffic_write_flows(FLOWS_FILE, 0, FLOWS);
	race("M flows/s", 5, (struct contender){open_flows, &(unsigned){2}},
	     (struct contender){open_flows, &(unsigned){1}, "one"},
	     "open in a full table, two workers");
	race("ms", 5, (struct contender){reload, &(bool){true}},
	     (struct contender){reload, &(bool){false}, "quiet"}, "reload during a flood");
	hit_beside_bans(false);
	hit_beside_bans(true);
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
	*(uint64_t *)records += flow->record.packets == 1 && reason == CUCKOOFLOW_REASON_ACTIVE;
}

/* Calls the control side, or with a `walk` that, until it is done, and notes the longest call. */
static void see_through(struct cuckooflow *engine, struct cuckooflow_walk *walk, double *longest)
{
	for (bool more = true; more;) {
		const double start = clock_seconds();

		more = walk ? cuckooflow_walk(engine, walk, ENTRIES_A_SLICE)
		            : cuckooflow_control(engine);
		*longest = fmax(*longest, clock_seconds() - start);
	}
}

/* Flows are learned from nothing, walked as for `top`, and each give an interim record. */
static void grow(const char *name, bool bidirectional)
{
	uint64_t records = 0;
	const struct cuckooflow_config config = {.clock = read_clock,
	                                         .learn = true,
	                                         .bidirectional = bidirectional,
	                                         .active_timeout = 1,
	                                         .on_record = count_record,
	                                         .context = &records};
	struct cuckooflow *engine = live_engine(config, NULL, NULL);
	struct cuckooflow_walk walk = {sizeof(walk), .min_bytes = UINT64_MAX};
	double longest = 0;

	sender_init(senders, engine, 0);
	while (senders->next < GROWN_FLOWS) {
		send_new_flows(senders, (size_t)8 * CUCKOOFLOW_BURST_MAX);
		see_through(engine, NULL, &longest);
	}
	see_through(engine, &walk, &longest);
	now++;
	see_through(engine, NULL, &longest);
	require(records == senders->next,
	        "not every flow was learned and gave its record; check for free memory");
	print_result((struct result){"ms", 1e3 * longest}, "pause %s flows=%zu", name, GROWN_FLOWS);
	print_result((struct result){"bytes/flow",
	                             (double)stats_of(engine)->memory_bytes / (double)records},
	             "memory %s flows=%zu", name, GROWN_FLOWS);
	cuckooflow_destroy(engine);
}

void bench_growth(void)
{
	grow("one-way", false);
	grow("two-way", true);
}
