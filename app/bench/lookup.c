/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hash, look up and count, on our table and on rte_hash. Both sit in an engine, and are reached
 * through the workers' own code from parsed keys on, with the same keys, load and page size.
 */
#include "engine/classify.h"
#include "harness.h"
#include "keys.h"
#include "live.h"
#include "parts.h"
#include "queries.h"

#define PACKET_BYTES 46U
#define PREFILTER_FLOWS 4000000U
#define ROUNDS 21U
/* Lookups before the clock starts, in which the automatic prefilter has its first, close trials. */
#define SETTLING scaled(8 * MEBI)

struct filled_table {
	struct cuckooflow *engine;
	enum ip_family family;
	uint64_t packets; /* what its flows' counts should add up to */
};

struct reader {
	struct cuckooflow_worker worker; /* a copy of the engine's, with its own prefilter mode */
	struct filled_table *filled;
	unsigned burst; /* a power of two */
	uint64_t now;
};

struct batch {
	struct classification work;
	struct query_answer answer;
	uint8_t verdicts[BATCH_MAX];
};

static uint64_t stopped_clock(void)
{
	return 0;
}

/* Flows with odd numbers drop. Each gets a packet, so that first-packet work is never timed. */
static void add_flows(struct filled_table *filled, uint32_t first, unsigned count)
{
	static const struct cuckooflow_action by_parity[] = {{.kind = CUCKOOFLOW_ACTION_PASS},
	                                                     {.kind = CUCKOOFLOW_ACTION_DROP}};
	const struct flow_key *pointers[BATCH_MAX] = {0};
	struct flow_key keys[BATCH_MAX];

	for (unsigned i = 0; i < count; i++) {
		keys[i] = numbered_key(first + i, filled->family);
		pointers[i] = &keys[i];
	}
	flow_table_prefetch(&filled->engine->table, pointers, count);
	for (unsigned i = 0; i < count; i++) {
		const struct flow_settings settings = {.action = &by_parity[(first + i) % 2]};
		struct flow *flow;
		int error = flow_table_set(&filled->engine->table, &keys[i], &settings, &flow);

		require(!error, "cannot add flow %u: %s; give --flows a smaller number", first + i,
		        strerror(-error));
		flow_count(flow, &filled->engine->workers->counter,
		           (struct flow_packet){.bytes = PACKET_BYTES});
	}
}

static struct filled_table fill(enum cuckooflow_table kind, enum ip_family family, uint32_t flows)
{
	const struct cuckooflow_config config = {
		.clock = stopped_clock, .table = kind, .capacity = flows, .max_flows = flows};
	struct filled_table filled = {live_engine(config, NULL, NULL), family, flows};

	for (uint32_t first = 0; first < flows; first += BATCH_MAX)
		add_flows(&filled, first, RTE_MIN(flows - first, BATCH_MAX));
	while (cuckooflow_control(filled.engine))
		;
	return filled;
}

static void add_up(void *context, const struct cuckooflow_flow *flow)
{
	struct traffic *sum = context;

	sum->packets += flow->total.packets;
	sum->bytes += flow->total.bytes;
}

static void check_and_destroy(const struct filled_table *filled)
{
	struct traffic sum = {0};
	struct cuckooflow_walk walk = {sizeof(walk), add_up, &sum};

	cuckooflow_walk(filled->engine, &walk, SIZE_MAX);
	require(sum.packets == filled->packets && sum.bytes == sum.packets * PACKET_BYTES,
	        "the %s table's counts do not add up to the packets that hit; this is a bug",
	        filled->engine->table.config.kind->name);
	cuckooflow_destroy(filled->engine);
}

/* Leaves the keys where the parser would. */
static void begin_batch(struct reader *self, struct batch *batch, const uint8_t *keys,
                        unsigned count)
{
	static const struct cuckooflow_burst burst;
	const enum ip_family family = self->filled->family;
	struct parsed_batch *parsed = &batch->work.parsed;

	parsed->count = count;
	parsed->of_family[family] = UINT64_MAX >> (BATCH_MAX - count);
	memcpy(family == FAMILY_IPV4 ? (void *)parsed->ipv4 : (void *)parsed->ipv6, keys,
	       count * flow_key_size(family));
	classify_init(&batch->work, &self->worker, self->worker.engine->generation, &burst, 0,
	              batch->verdicts);
	classify_begin(&batch->work);
}

static void complete_batch(struct reader *self, struct batch *batch)
{
	batch->work.now = self->now;
	classify_complete(&batch->work);
	self->filled->packets += bit_count(batch->answer.hits);
	require(batch->work.hits == batch->answer.hits &&
	                batch->work.dropped == batch->answer.odd_hits,
	        "the %s table gave a wrong answer; this is a bug",
	        self->filled->engine->table.config.kind->name);
}

/* In the order of classify_burst(). */
static void read_bursts(void *context, size_t packets)
{
	struct reader *self = context;
	struct rte_rcu_qsbr *grace = self->filled->engine->table.grace;
	const size_t key_size = flow_key_size(self->filled->family);
	const unsigned size = RTE_MIN(self->burst, BATCH_MAX);
	const unsigned count = self->burst / size;
	const uint64_t mask = UINT64_MAX >> (BATCH_MAX - size);
	struct batch batches[BURST_BATCHES] = {0};
	struct query_answer answer = {0};
	const uint8_t *keys = NULL;

	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
		batches[i / BATCH_MAX].work.parsed.bytes[i % BATCH_MAX] = PACKET_BYTES;
	for (size_t done = 0; done < packets; done += self->burst, self->now++) {
		const unsigned steps = classify_steps(&self->worker);
		const unsigned first = done % BATCH_MAX;

		prefilter_burst_begin(&self->worker.prefilter);
		rte_rcu_qsbr_thread_online(grace, self->worker.number);
		for (unsigned i = 0; i <= count + steps; i++) {
			if (i < count) {
				keys = first == 0 ? queries_next(&answer) : keys + size * key_size;
				batches[i].answer =
					(struct query_answer){answer.hits >> first & mask,
				                              answer.odd_hits >> first & mask};
				begin_batch(self, &batches[i], keys, size);
			}
			for (unsigned step = 1; step <= steps; step++) {
				if (i >= step && i - step < count)
					classify_advance(&batches[i - step].work, step);
			}
			if (i > steps)
				complete_batch(self, &batches[i - steps - 1]);
		}
		rte_rcu_qsbr_thread_offline(grace, self->worker.number);
		prefilter_burst_end(&self->worker.prefilter);
	}
}

/* Short turns see less noise, but one must be long enough to bring its lines into the cache. */
static double take_turn(void *context)
{
	struct reader *reader = context;
	const uint32_t flows = flow_table_count(&reader->filled->engine->table);

	return nanos_each(read_bursts, reader, RTE_MIN(rte_align32pow2(2 * flows), MEBI));
}

/* One side of a case. */
struct way {
	const char *name;
	enum cuckooflow_prefilter prefilter;
};

static const struct way automatic = {"auto"};
static const struct way filtered = {"on", CUCKOOFLOW_PREFILTER_ON};
static const struct way unfiltered = {"off", CUCKOOFLOW_PREFILTER_OFF};
static const struct way dpdk = {"rte_hash", CUCKOOFLOW_PREFILTER_OFF};

struct lookup_case {
	const char *name;
	enum ip_family family;
	unsigned burst;
	const struct way *ours;
	const struct way *peers[2]; /* it races each */
};

static struct contender enter(struct reader *reader, struct filled_table *filled,
                              const struct way *way, unsigned burst)
{
	*reader = (struct reader){*filled->engine->workers, filled, burst};
	reader->worker.prefilter = prefilter_choice_for(way->prefilter);
	if (way->prefilter == CUCKOOFLOW_PREFILTER_AUTO)
		read_bursts(reader, SETTLING);
	return (struct contender){take_turn, reader, way->name};
}

static void measure(struct lookup_case test, const uint32_t *sizes, const int percents[])
{
	const bool has_dpdk = test.peers[0] == &dpdk;
	struct mean mean = {0};

	need_dpdk();
	for (uint32_t flows; (flows = *sizes++);) {
		struct filled_table own = fill(CUCKOOFLOW_TABLE_CUCKOO, test.family, flows);
		struct filled_table theirs =
			has_dpdk ? fill(CUCKOOFLOW_TABLE_RTE_HASH, test.family, flows)
				 : (struct filled_table){0};
		const size_t bytes = cuckooflow_stats(own.engine, NULL)->memory_bytes;

		for (const int *percent = percents; *percent >= 0; percent++) {
			struct reader readers[2];
			struct contender ours;

			queries_draw(test.family, flows, *percent);
			ours = enter(readers, &own, test.ours, test.burst);
			for (size_t i = 0; i < ARRAY_SIZE(test.peers) && test.peers[i]; i++)
				mean_add(&mean,
				         race("ns/packet", ROUNDS, ours,
				              enter(&readers[1], has_dpdk ? &theirs : &own,
				                    test.peers[i], test.burst),
				              "%s flows=%u hit=%d", test.name, flows, *percent));
		}
		print_result((struct result){"bytes/flow", (double)bytes / flows},
		             "memory flows=%u", flows);
		check_and_destroy(&own);
		if (has_dpdk)
			check_and_destroy(&theirs);
	}
	if (has_dpdk)
		print_mean(&mean, test.name);
}

void bench_ipv4(void)
{
	measure((struct lookup_case){"ipv4", FAMILY_IPV4, 64, &automatic, {&dpdk}}, table_sizes(),
	        hit_percents);
}

void bench_burst32(void)
{
	measure((struct lookup_case){"burst32", FAMILY_IPV4, 32, &automatic, {&dpdk}},
	        table_sizes(), hit_percents);
}

void bench_burst256(void)
{
	measure((struct lookup_case){"burst256", FAMILY_IPV4, 256, &automatic, {&dpdk}},
	        table_sizes(), hit_percents);
}

void bench_ipv6(void)
{
	measure((struct lookup_case){"ipv6", FAMILY_IPV6, 64, &automatic, {&dpdk}}, table_sizes(),
	        hit_percents);
}

void bench_auto(void)
{
	measure((struct lookup_case){"auto", FAMILY_IPV4, 64, &automatic, {&filtered, &unfiltered}},
	        table_sizes(), hit_percents);
}

void bench_prefilter(void)
{
	static const int percents[] = {0, 1, 5, 10, 20, -1};
	const uint32_t sizes[] = {bench.flows ? bench.flows : scaled(PREFILTER_FLOWS), 0};

	measure((struct lookup_case){"prefilter", FAMILY_IPV4, 64, &filtered, {&unfiltered}}, sizes,
	        percents);
	measure(
		(struct lookup_case){
			"prefilter burst256", FAMILY_IPV4, 256, &filtered, {&unfiltered}},
		sizes, percents);
}
