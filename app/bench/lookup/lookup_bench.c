/* SPDX-License-Identifier: BSD-3-Clause */
#include "lookup_bench.h"

#include <math.h>

#include "eal.h"
#include "free_memory.h"
#include "text/text.h"

#define UNIT "ns/packet"

const unsigned hit_percents[HIT_RATE_COUNT] = {0, 5, 50, 100};

bool bench_has_memory(uint32_t flows, size_t bytes_per_flow)
{
	double needed = (double)flows * (double)bytes_per_flow + 1e9;
	double available = memory_available();

	if (needed > available)
		report("skipping %u flows, which need about %.1f GB; %.1f GB is available", flows,
		       needed / 1e9, available / 1e9);
	return needed <= available;
}

struct fill_job {
	struct filled_table *filled;
	enum cuckooflow_table kind;
	enum cuckooflow_prefilter prefilter;
	enum traffic_kind traffic;
	uint32_t flows;
	bool done;
};

static void *fill(void *context)
{
	struct fill_job *job = context;

	job->done = filled_table_init(job->filled, job->kind, job->prefilter, job->traffic,
	                              job->flows, job->flows);
	return NULL;
}

bool bench_fill(struct lookup_bench *bench, enum traffic_kind traffic, uint32_t flows,
                bool with_peer)
{
	struct fill_job ours = {&bench->tables[OURS], CUCKOOFLOW_TABLE_CUCKOO,
	                        CUCKOOFLOW_PREFILTER_AUTO, traffic, flows};
	struct fill_job peer = {&bench->tables[PEER], CUCKOOFLOW_TABLE_RTE_HASH,
	                        CUCKOOFLOW_PREFILTER_OFF, traffic, flows};
	pthread_t thread;
	/* A second CPU halves the wait, but may be on another NUMA node, which would show. */
	bool side_by_side = bench->quick && eal_start_unpinned(&thread, fill, &ours);

	bench->flows = flows;
	if (with_peer)
		fill(&peer);
	if (side_by_side)
		pthread_join(thread, NULL);
	else
		fill(&ours);
	return ours.done && (peer.done || !with_peer);
}

bool bench_release(struct lookup_bench *bench, bool done)
{
	for (unsigned side = 0; side < PAIR; side++) {
		struct filled_table *filled = &bench->tables[side];

		done = done && (!filled->table || filled_table_check(filled));
		cuckooflow_destroy(filled->engine);
		*filled = (struct filled_table){0};
	}
	return done;
}

void bench_draw(struct lookup_bench *bench, unsigned hit_percent)
{
	queries_draw(&bench->queries, (struct query_mix){.traffic = bench->tables[OURS].traffic,
	                                                 .flows = bench->flows,
	                                                 .hit_percent = hit_percent});
}

void bench_workers(struct lookup_bench *bench, struct lookup_worker workers[PAIR])
{
	lookup_worker_init(&workers[OURS], &bench->tables[OURS], CUCKOOFLOW_PREFILTER_AUTO,
	                   &bench->queries, 0);
	lookup_worker_init(&workers[PEER], &bench->tables[PEER], CUCKOOFLOW_PREFILTER_OFF,
	                   &bench->queries, bench->queries.burst_count / 2);
}

bool bench_race(const struct lookup_bench *bench, struct lookup_worker workers[PAIR],
                struct figure times[PAIR])
{
	struct contender contenders[PAIR] = {{lookup_worker_run, &workers[OURS]},
	                                     {lookup_worker_run, &workers[PEER]}};

	measure_interleaved(&bench->schedule, contenders, PAIR, times);
	return lookup_worker_finish(&workers[OURS]) && lookup_worker_finish(&workers[PEER]);
}

bool bench_challenge(struct lookup_bench *bench, const char *prefix, const char *peer,
                     struct contender challenger)
{
	struct lookup_worker worker;
	struct contender contenders[PAIR] = {{lookup_worker_run, &worker}, challenger};
	struct figure times[PAIR] = {0};

	lookup_worker_init(&worker, &bench->tables[OURS], CUCKOOFLOW_PREFILTER_AUTO,
	                   &bench->queries, bench->queries.burst_count / 2);
	measure_interleaved(&bench->schedule, contenders, peer ? PAIR : 1, times);
	if (!lookup_worker_finish(&worker))
		return false;
	bench_print(bench, prefix, peer, times);
	return true;
}

void bench_print(const struct lookup_bench *bench, const char *prefix, const char *peer,
                 const struct figure times[])
{
	struct result result = {.unit = UNIT, .ours = times[OURS], .peer = peer};

	if (peer)
		result.theirs = times[PEER];
	snprintf(result.name, sizeof(result.name), "%s flows=%u hit=%u", prefix, bench->flows,
	         bench->queries.mix.hit_percent);
	results_print(bench->results, &result);
}

void mean_add(struct geometric_mean *mean, const struct figure times[PAIR])
{
	for (unsigned side = 0; side < PAIR; side++)
		mean->logarithms[side] += log(times[side].value);
	mean->cells++;
}

void mean_print(const struct lookup_bench *bench, const struct geometric_mean *mean,
                const char *suffix, unsigned cells)
{
	struct result result = {.unit = UNIT, .peer = store_rte_hash.name};

	if (mean->cells == 0)
		return;
	result.ours.value = exp(mean->logarithms[OURS] / mean->cells);
	result.theirs.value = exp(mean->logarithms[PEER] / mean->cells);
	if (mean->cells < cells)
		snprintf(result.name, sizeof(result.name), "partial mean%s cells=%u", suffix,
		         mean->cells);
	else
		snprintf(result.name, sizeof(result.name), "geometric mean%s", suffix);
	results_print(bench->results, &result);
}
