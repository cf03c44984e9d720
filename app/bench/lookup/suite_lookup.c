/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hash, look up and count, on our table and on rte_hash. Both are reached through the workers'
 * own code, with the same keys, bursts, load and page size.
 */
#include "lookup_parts.h"
#include "suite.h"
#include "text/text.h"

#define QUERY_COUNT (16 * MEBI) /* 256 MiB of keys, so that no cache can learn the stream */
#define SECONDS_AFTER_FILL 6 /* kept back, under --quick, to measure the last table */
#define MIDDLE_FLOWS 940000U
#define IPV6_BYTES 340U /* for a flow in both tables, with some to spare */
#define ZIPF_HIT_PERCENT_MIN 50U /* only the hits are skewed */
#define ZIPF_CELL_COUNT (ARRAY_SIZE(flow_counts) * 2)
#define CELL_COUNT (ARRAY_SIZE(flow_counts) * HIT_RATE_COUNT)

/* rte_hash has a power of two of slots. Each of these fills 89 to 90% of them, as it does ours. */
static const uint32_t flow_counts[] = {58000, MIDDLE_FLOWS, 3770000, 15000000};

static const struct schedule full_schedule = {7, MEBI / 2, MEBI};
static const struct schedule quick_schedule = {5, MEBI / 4, MEBI / 4};

enum part {
	IPV4,
	BURST32,
	BURST256,
	AUTO,
	PREFILTER,
	UPDATES,
	CHURN,
	LINES,
	READERS,
	LIBCUCKOO,
	IPV6,
	ZIPF,
	SCALE,
	PART_COUNT
};

static const char *const part_names[PART_COUNT] = {
	[IPV4] = "ipv4",           [BURST32] = "burst32", [BURST256] = "burst256",
	[AUTO] = "auto",           [UPDATES] = "updates", [CHURN] = "churn",
	[LINES] = "lines",         [READERS] = "readers", [LIBCUCKOO] = "libcuckoo",
	[IPV6] = "ipv6",           [ZIPF] = "zipf",       [SCALE] = "scale",
	[PREFILTER] = "prefilter",
};

#define PART(part) (1U << (part))
#define ALL_PARTS (PART(PART_COUNT) - 1)
#define HEADLINE_PARTS (PART(IPV4) | PART(AUTO))
#define CELL_PARTS (HEADLINE_PARTS | PART(BURST32) | PART(BURST256) | PART(LINES) | PART(READERS))
#define IPV4_TABLE_PARTS (CELL_PARTS | PART(UPDATES) | PART(CHURN) | PART(LIBCUCKOO))

static unsigned chosen_parts;

struct lookup_suite {
	struct lookup_bench bench;
	unsigned parts;
	double fill_deadline;
	double fill_seconds_per_flow;
	struct geometric_mean means[PART_COUNT];
	struct geometric_mean ipv6_and_zipf;
};

bool suite_lookup_choose(const char *name)
{
	for (unsigned part = 0; part < PART_COUNT; part++) {
		if (strcmp(name, part_names[part]) == 0) {
			chosen_parts |= PART(part);
			return true;
		}
	}
	return false;
}

static unsigned parts_at(const struct lookup_suite *suite, uint32_t flows)
{
	unsigned parts = suite->parts;

	if (flows != MIDDLE_FLOWS)
		parts &= ~PART(CHURN);
	if (suite->bench.quick && flows > MIDDLE_FLOWS)
		parts &= PART(IPV4);
	return parts;
}

static bool race_rte_hash(struct lookup_suite *suite, enum part part)
{
	struct lookup_worker workers[PAIR];
	struct figure times[PAIR];

	bench_workers(&suite->bench, workers);
	if (part == BURST32 || part == BURST256)
		workers[OURS].burst_size = workers[PEER].burst_size = part == BURST32 ? 32 : 256;
	if (!bench_race(&suite->bench, workers, times))
		return false;
	mean_add(&suite->means[part], times);
	if (part == IPV6 || part == ZIPF)
		mean_add(&suite->ipv6_and_zipf, times);
	bench_print(&suite->bench, part_names[part], store_rte_hash.name, times);
	return true;
}

static bool measure_ipv4_cell(struct lookup_suite *suite, unsigned parts, unsigned hit_percent)
{
	struct lookup_bench *bench = &suite->bench;
	bool done = true;

	bench_draw(bench, hit_percent);
	if (parts & HEADLINE_PARTS)
		done = measure_headline(bench, &suite->means[IPV4]);
	if (done && parts & PART(BURST32))
		done = race_rte_hash(suite, BURST32);
	if (done && parts & PART(BURST256))
		done = race_rte_hash(suite, BURST256);
	if (done && parts & PART(LINES))
		done = measure_cache_lines(bench);
	if (done && parts & PART(READERS))
		done = measure_two_readers(bench);
	return done;
}

static bool measure_ipv4_tables(struct lookup_suite *suite, unsigned parts, uint32_t flows)
{
	struct lookup_bench *bench = &suite->bench;
	double start = clock_seconds();
	bool done = bench_fill(bench, TRAFFIC_IPV4, scaled(flows), true);

	suite->fill_seconds_per_flow = (clock_seconds() - start) / flows;
	for (unsigned i = 0; done && parts & CELL_PARTS && i < HIT_RATE_COUNT; i++)
		done = measure_ipv4_cell(suite, parts, hit_percents[i]);
	if (done && parts & PART(AUTO))
		done = measure_flips(bench);
	if (done && parts & PART(CHURN))
		done = measure_churn(bench);
	if (done && parts & PART(LIBCUCKOO))
		done = measure_libcuckoo(bench);
	if (done && parts & PART(UPDATES))
		done = measure_updates(bench, &suite->means[UPDATES]);
	return bench_release(bench, done);
}

static bool measure_other_tables(struct lookup_suite *suite, enum part part, uint32_t flows)
{
	struct lookup_bench *bench = &suite->bench;
	bool done;

	if (!(parts_at(suite, flows) & PART(part)) || !bench_has_memory(flows, IPV6_BYTES))
		return true;
	done = bench_fill(bench, part == ZIPF ? TRAFFIC_ZIPF : TRAFFIC_IPV6, scaled(flows), true);
	for (unsigned i = 0; done && i < HIT_RATE_COUNT; i++) {
		if (part == ZIPF && hit_percents[i] < ZIPF_HIT_PERCENT_MIN)
			continue;
		bench_draw(bench, hit_percents[i]);
		done = race_rte_hash(suite, part);
	}
	return bench_release(bench, done);
}

static bool has_time_for(const struct lookup_suite *suite, uint32_t flows)
{
	/* Only the larger tables take long enough to fill for their pace to say something. */
	double seconds = flows > MIDDLE_FLOWS ? suite->fill_seconds_per_flow * flows : 0;

	if (!suite->bench.quick || is_tiny || clock_seconds() + seconds < suite->fill_deadline)
		return true;
	report("no time for %u flows or more; run without --quick to get every cell", flows);
	return false;
}

static bool measure_sizes(struct lookup_suite *suite)
{
	bool done = true;

	for (size_t i = 0; done && i < ARRAY_SIZE(flow_counts); i++) {
		uint32_t flows = flow_counts[i];
		unsigned parts = parts_at(suite, flows);

		if (parts && !has_time_for(suite, flows))
			break;
		if (parts & IPV4_TABLE_PARTS)
			done = measure_ipv4_tables(suite, parts, flows);
		done = done && measure_other_tables(suite, IPV6, flows) &&
		       measure_other_tables(suite, ZIPF, flows);
	}
	return done;
}

static void print_means(const struct lookup_suite *suite)
{
	const struct lookup_bench *bench = &suite->bench;

	mean_print(bench, &suite->means[IPV4], "", CELL_COUNT);
	mean_print(bench, &suite->means[BURST32], " burst32", CELL_COUNT);
	mean_print(bench, &suite->means[BURST256], " burst256", CELL_COUNT);
	mean_print(bench, &suite->means[UPDATES], " updating", CELL_COUNT);
	mean_print(bench, &suite->means[IPV6], " ipv6", CELL_COUNT);
	mean_print(bench, &suite->means[ZIPF], " zipf", ZIPF_CELL_COUNT);
	if (suite->means[IPV6].cells > 0 && suite->means[ZIPF].cells > 0)
		mean_print(bench, &suite->ipv6_and_zipf, " ipv6+zipf",
		           CELL_COUNT + ZIPF_CELL_COUNT);
}

bool suite_lookup(struct results *results, bool quick)
{
	struct lookup_suite suite = {
		.bench = {results, quick, quick ? quick_schedule : full_schedule},
		.parts = chosen_parts,
		.fill_deadline = clock_seconds() + QUICK_SECONDS - SECONDS_AFTER_FILL,
	};
	struct lookup_bench *bench = &suite.bench;
	bool done = queries_init(&bench->queries, scaled(quick ? QUERY_COUNT / 2 : QUERY_COUNT));

	if (!suite.parts)
		suite.parts = quick && !is_tiny ? PART(IPV4) : ALL_PARTS;
	done = done && measure_sizes(&suite);
	if (done)
		print_means(&suite);
	if (done && suite.parts & PART(PREFILTER))
		done = measure_prefilter(bench);
	if (done && suite.parts & PART(SCALE) && has_time_for(&suite, MIDDLE_FLOWS))
		done = measure_scale(bench);
	queries_free(&bench->queries);
	return done && (!(suite.parts & PART(IPV4)) || measure_memory(bench));
}
