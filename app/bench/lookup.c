/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hash, look up and count, on our table and on rte_hash. Both sit in an engine, and are reached
 * through the workers' own code from parsed keys on, with the same keys, load and page size.
 */
#include "engine/classify.h"
#include "queries.h"

#define PACKET_BYTES 46U
#define PREFILTER_FLOWS 4000000U
/* Lookups before the clock starts, in which the automatic prefilter has its first, close trials. */
#define SETTLING scaled(8 * MEBI)

/* One side of a case. */
static const struct way {
	const char *name;
	enum cuckooflow_prefilter prefilter;
} automatic = {"auto"}, filtered = {"on", CUCKOOFLOW_PREFILTER_ON},
  unfiltered = {"off", CUCKOOFLOW_PREFILTER_OFF}, dpdk = {"rte_hash", CUCKOOFLOW_PREFILTER_OFF};

static const struct lookup_case {
	const char *part;
	const char *name;
	enum ip_family family;
	unsigned batches; /* in a burst */
	const struct way *ours;
	const struct way *peers[2]; /* it races each */
} cases[] = {
	{"ipv4", "ipv4", FAMILY_IPV4, 1, &automatic, {&dpdk}},
	{"burst256", "burst256", FAMILY_IPV4, 4, &automatic, {&dpdk}},
	{"ipv6", "ipv6", FAMILY_IPV6, 1, &automatic, {&dpdk}},
	{"auto", "auto", FAMILY_IPV4, 1, &automatic, {&filtered, &unfiltered}},
	{"prefilter", "prefilter", FAMILY_IPV4, 1, &filtered, {&unfiltered}},
	{"prefilter", "prefilter burst256", FAMILY_IPV4, 4, &filtered, {&unfiltered}},
};

struct filled_table {
	struct cuckooflow *engine;
	uint32_t flows;
	uint64_t packets; /* what their counts should add up to */
};

struct reader {
	struct cuckooflow_worker worker; /* a copy of the engine's, with its own prefilter mode */
	struct filled_table *filled;
	const struct lookup_case *test;
	uint64_t now;
};

static uint64_t stopped_clock(void)
{
	return 0;
}

/* Flows with odd numbers drop. Each gets a packet, so that first-packet work is never timed. */
static struct filled_table fill(enum cuckooflow_table kind, enum ip_family family, uint32_t flows)
{
	static const struct cuckooflow_action by_parity[] = {{.kind = CUCKOOFLOW_ACTION_PASS},
	                                                     {.kind = CUCKOOFLOW_ACTION_DROP}};
	const struct cuckooflow_config config = {
		.clock = stopped_clock, .table = kind, .capacity = flows, .max_flows = flows};
	struct cuckooflow *engine = start_engine(config, NULL);

	for (uint32_t number = 0; number < flows; number++) {
		const struct flow_settings settings = {.action = &by_parity[number % 2]};
		const struct flow_key key = numbered_key(number, family);
		struct flow *flow;
		int error = flow_table_set(&engine->table, &key, &settings, &flow);

		require(!error, "cannot add flow %u: %s; give --flows a smaller number", number,
		        strerror(-error));
		flow_count(flow, &engine->workers->counter,
		           (struct flow_packet){.bytes = PACKET_BYTES});
	}
	while (cuckooflow_control(engine))
		;
	return (struct filled_table){engine, flows, flows};
}

static void add_up(void *context, const struct cuckooflow_flow *flow)
{
	struct cuckooflow_traffic *sum = context;

	sum->packets += flow->total.packets;
	sum->bytes += flow->total.bytes;
}

static void check_and_destroy(const struct filled_table *filled)
{
	struct cuckooflow_traffic sum = {0};
	struct cuckooflow_walk walk = {sizeof(walk), add_up, &sum};

	cuckooflow_walk(filled->engine, &walk, SIZE_MAX);
	require(sum.packets == filled->packets && sum.bytes == sum.packets * PACKET_BYTES,
	        "a table's counts do not add up to the packets that hit; this is a bug");
	cuckooflow_destroy(filled->engine);
}

struct batch {
	struct classification work;
	struct queries queries;
	uint8_t verdicts[BATCH_MAX];
};

/* Leaves the keys where the parser would. */
static void begin_batch(struct reader *self, struct batch *batch)
{
	static const struct cuckooflow_burst burst;
	const enum ip_family family = self->test->family;
	struct parsed_batch *parsed = &batch->work.parsed;

	batch->queries = queries_next();
	parsed->count = BATCH_MAX;
	parsed->of_family[family] = UINT64_MAX;
	memcpy(family == FAMILY_IPV4 ? (void *)parsed->ipv4 : (void *)parsed->ipv6,
	       batch->queries.keys, BATCH_MAX * flow_key_size(family));
	classify_init(&batch->work, &self->worker, self->worker.engine->generation, &burst, 0,
	              batch->verdicts);
	classify_begin(&batch->work);
}

static void complete_batch(struct reader *self, struct batch *batch)
{
	batch->work.now = self->now;
	classify_complete(&batch->work);
	self->filled->packets += bit_count(batch->queries.hits);
	require(batch->work.hits == batch->queries.hits &&
	                batch->work.dropped == batch->queries.odd_hits,
	        "a table gave a wrong answer; this is a bug");
}

/* In the order of classify_burst(). */
static void read_bursts(void *side, size_t packets)
{
	struct reader *self = side;
	struct rte_rcu_qsbr *grace = self->filled->engine->table.grace;
	const unsigned count = self->test->batches;
	struct batch batches[BURST_BATCHES] = {0};

	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
		batches[i / BATCH_MAX].work.parsed.bytes[i % BATCH_MAX] = PACKET_BYTES;
	for (size_t done = 0; done < packets; done += (size_t)count * BATCH_MAX, self->now++) {
		const unsigned steps = classify_steps(&self->worker);

		prefilter_burst_begin(&self->worker.prefilter);
		rte_rcu_qsbr_thread_online(grace, self->worker.number);
		for (unsigned i = 0; i < count; i++)
			begin_batch(self, &batches[i]);
		for (unsigned step = 1; step <= steps; step++) {
			for (unsigned i = 0; i < count; i++)
				classify_advance(&batches[i].work, step);
		}
		for (unsigned i = 0; i < count; i++)
			complete_batch(self, &batches[i]);
		rte_rcu_qsbr_thread_offline(grace, self->worker.number);
		prefilter_burst_end(&self->worker.prefilter);
	}
}

/* Short turns see less noise, but one must be long enough to bring its lines into the cache. */
static double take_turn(void *side)
{
	const struct reader *self = side;

	return nanos_each(read_bursts, side, MIN(rte_align32pow2(2 * self->filled->flows), MEBI));
}

static void enter(struct reader *reader, struct filled_table *filled,
                  const struct lookup_case *test, const struct way *way)
{
	*reader = (struct reader){*filled->engine->workers, filled, test};
	reader->worker.prefilter = prefilter_choice_for(way->prefilter);
	if (way == &automatic)
		read_bursts(reader, SETTLING);
}

static void measure(const struct lookup_case *test, uint32_t flows, const int percents[])
{
	const bool has_dpdk = test->peers[0] == &dpdk;
	struct filled_table tables[2];
	struct reader readers[2];
	uint64_t bytes;

	tables[0] = fill(CUCKOOFLOW_TABLE_CUCKOO, test->family, flows);
	bytes = cuckooflow_stats(tables->engine, NULL)->memory_bytes;
	if (has_dpdk)
		tables[1] = fill(CUCKOOFLOW_TABLE_RTE_HASH, test->family, flows);
	for (const int *percent = percents; *percent >= 0; percent++) {
		queries_draw(test->family, flows, *percent);
		enter(&readers[0], &tables[0], test, test->ours);
		for (size_t i = 0; i < ARRAY_SIZE(test->peers) && test->peers[i]; i++) {
			enter(&readers[1], has_dpdk ? &tables[1] : &tables[0], test,
			      test->peers[i]);
			race(named("%s flows=%u hit=%d", test->name, flows, *percent), "ns/packet",
			     21, take_turn, &readers[0], test->peers[i]->name, &readers[1]);
		}
	}
	print_result(named("memory flows=%u", flows), "bytes/flow", (double)bytes / flows, NULL, 0);
	for (unsigned i = 0; i <= has_dpdk; i++)
		check_and_destroy(&tables[i]);
}

void bench_lookup(void)
{
	need_dpdk();
	for (const struct lookup_case *test = cases; test < cases + ARRAY_SIZE(cases); test++) {
		if (strcmp(test->part, bench.part) != 0)
			continue;
		begin_mean();
		if (test->ours == &filtered)
			measure(test, bench.flows ? bench.flows : scaled(PREFILTER_FLOWS),
			        (const int[]){0, 1, 5, 10, 20, -1});
		for (const uint32_t *flows = table_sizes(); test->ours != &filtered && *flows;
		     flows++)
			measure(test, *flows, hit_percents);
		if (test->peers[0] == &dpdk)
			print_mean(named("geometric mean %s", test->name));
	}
}
