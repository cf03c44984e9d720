/* SPDX-License-Identifier: BSD-3-Clause */
/* Time and memory for each flow, as the table outgrows one cache after another. */
#include "lookup_parts.h"

#define FLOWS_MIN 10000U
#define FLOWS_MAX 100000000U
#define FLOWS_MAX_QUICK 1000000U
#define PEER_FLOWS_MAX 10000000U /* the next size outgrows what rte_hash takes from the EAL */
#define OUR_BYTES 90U /* for a flow, with some to spare */
#define PEER_BYTES 160U
#define MEMORY_FLOWS ((uint32_t)scaled(1000000))
#define MEMORY_SPARE 64000U /* what the default --capacity adds */

static double bytes_per_flow(const struct flow_table *table)
{
	struct cuckooflow_stats stats = {0};

	flow_table_stats(table, &stats);
	return (double)stats.memory_bytes / (double)stats.flows;
}

static bool measure_size(struct lookup_bench *bench, bool with_peer)
{
	struct result bytes = {.unit = "bytes/flow",
	                       .ours.value = bytes_per_flow(bench->tables[OURS].table)};
	struct lookup_worker workers[PAIR];
	struct figure times[PAIR];

	if (with_peer) {
		bytes.peer = store_rte_hash.name;
		bytes.theirs.value = bytes_per_flow(bench->tables[PEER].table);
	}
	snprintf(bytes.name, sizeof(bytes.name), "scale memory flows=%u", bench->flows);
	results_print(bench->results, &bytes);
	bench_draw(bench, 100);
	if (!with_peer)
		return bench_challenge(bench, "scale", NULL, (struct contender){0});
	bench_workers(bench, workers);
	if (!bench_race(bench, workers, times))
		return false;
	bench_print(bench, "scale", store_rte_hash.name, times);
	return true;
}

bool measure_scale(struct lookup_bench *bench)
{
	uint32_t most = is_tiny ? FLOWS_MIN : bench->quick ? FLOWS_MAX_QUICK : FLOWS_MAX;
	bool done = true;

	for (uint32_t flows = FLOWS_MIN; done && flows <= most; flows *= 10) {
		bool with_peer = flows <= PEER_FLOWS_MAX;

		if (bench_has_memory(flows, OUR_BYTES + with_peer * PEER_BYTES))
			done = bench_release(bench,
			                     bench_fill(bench, TRAFFIC_IPV4, flows, with_peer) &&
			                             measure_size(bench, with_peer));
	}
	return done;
}

bool measure_memory(struct lookup_bench *bench)
{
	struct result result = {.unit = "bytes/flow"};
	struct filled_table filled;
	bool done = filled_table_init(&filled, CUCKOOFLOW_TABLE_CUCKOO, CUCKOOFLOW_PREFILTER_AUTO,
	                              TRAFFIC_IPV4, MEMORY_FLOWS, MEMORY_FLOWS + MEMORY_SPARE);

	if (done) {
		snprintf(result.name, sizeof(result.name), "memory flows=%u", MEMORY_FLOWS);
		result.ours.value = bytes_per_flow(filled.table);
		results_print(bench->results, &result);
	}
	cuckooflow_destroy(filled.engine);
	return done;
}
