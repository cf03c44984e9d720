/* SPDX-License-Identifier: BSD-3-Clause */
#include "filter_speed.h"

#include <cuckoo/filter.h>

#include <rte_member.h>
#include <rte_prefetch.h>

#include "keys.h"
#include "memory/huge_pages.h"
#include "text/text.h"

#define KEYS ((uint32_t)scaled(4000000)) /* just under a power of two, which suits rte_member */
#define KEY_SIZE 16U
#define QUERIES scaled(8 * MEBI) /* 128 MiB of keys, so that no cache can learn the stream */
#define KEYS_AHEAD 128U
#define MEMBER_HEAP_BYTES (32 * MEBI)
/* Built for any x86-64 CPU, as by Debian, DPDK leaves out rte_member's AVX2 comparison. */
#define PEER_NAME "scalar rte_member"

enum {
	LINES,
	PLAIN,
	MEMBER,
	SIDE_COUNT
};

static const char *const side_names[] = {"lines", "plain16", PEER_NAME};
static const unsigned bursts[] = {64, 32};
static const struct schedule full_schedule = {11, MEBI / 2, 2 * MEBI};
static const struct schedule quick_schedule = {5, MEBI / 8, MEBI / 2};

struct query {
	uint8_t key[KEY_SIZE];
};

/* It asks `filter` or `member`, whichever is set. */
struct asker {
	struct cuckoo_filter *filter;
	struct rte_member_setsum *member;
	const struct query *queries;
	size_t next;
	unsigned burst;
	uint64_t asked;
	uint64_t positives;
};

struct speed_trial {
	struct results *results;
	const struct schedule *schedule;
	struct query *queries;
	struct dpdk_heap heap;
	struct asker askers[SIDE_COUNT];
};

static int ask_burst(const struct asker *asker, const void *keys[])
{
	member_set_t sets[CUCKOO_BURST_MAX];

	if (asker->member)
		return rte_member_lookup_bulk(asker->member, keys, asker->burst, sets);
	return __builtin_popcountll(
		cuckoo_filter_contains_burst(asker->filter, keys, asker->burst));
}

static void ask(void *context, size_t count)
{
	struct asker *asker = context;
	const void *keys[CUCKOO_BURST_MAX];

	for (size_t done = 0; done < count; done += asker->burst) {
		const struct query *ahead =
			&asker->queries[(asker->next + KEYS_AHEAD) & (QUERIES - 1)];

		/* A caller has just made its keys, so nobody should be timed waiting for them. */
		for (unsigned i = 0; i < asker->burst; i += RTE_CACHE_LINE_SIZE / KEY_SIZE)
			rte_prefetch1(&ahead[i]);
		for (unsigned i = 0; i < asker->burst; i++)
			keys[i] = &asker->queries[asker->next + i];
		asker->positives += (uint64_t)ask_burst(asker, keys);
		asker->next = (asker->next + asker->burst) & (QUERIES - 1);
	}
	asker->asked += count;
}

static bool create_filters(struct speed_trial *trial)
{
	struct cuckoo_filter_config lines = {.key_size = KEY_SIZE,
	                                     .capacity = KEYS,
	                                     .form = CUCKOO_FILTER_LINES,
	                                     .allocator = huge_page_allocator(NUMA_NODE_ANY)};
	struct cuckoo_filter_config plain = lines;
	struct rte_member_parameters member = {.name = "filter",
	                                       .type = RTE_MEMBER_TYPE_HT,
	                                       .num_keys = KEYS,
	                                       .key_len = KEY_SIZE,
	                                       .prim_hash_seed = 1,
	                                       .sec_hash_seed = 11};

	plain.form = CUCKOO_FILTER_PLAIN;
	plain.fingerprint_bits = 16;
	if (cuckoo_filter_create(&lines, &trial->askers[LINES].filter) != 0 ||
	    cuckoo_filter_create(&plain, &trial->askers[PLAIN].filter) != 0 ||
	    dpdk_heap_create(&trial->heap, MEMBER_HEAP_BYTES, NUMA_NODE_ANY) != 0)
		return false;
	member.socket_id = trial->heap.socket;
	trial->askers[MEMBER].member = rte_member_create(&member);
	return trial->askers[MEMBER].member != NULL;
}

static bool fill(const struct asker *asker, const char *name)
{
	for (uint32_t number = 0; number < KEYS; number++) {
		struct flow_key key = numbered_ipv4_key(number);

		if ((asker->member ? rte_member_add(asker->member, &key, 1)
		                   : cuckoo_filter_add(asker->filter, &key)) < 0) {
			report("the %s filter was full after %u of %u keys", name, number, KEYS);
			return false;
		}
	}
	return true;
}

static void draw_queries(struct query queries[], bool present)
{
	uint64_t random = 0;

	for (size_t i = 0; i < QUERIES; i++) {
		struct flow_key key =
			numbered_ipv4_key(present ? random_below(&random, KEYS) : KEYS + i);

		memcpy(&queries[i], &key, KEY_SIZE);
	}
}

static bool measure_cell(struct speed_trial *trial, bool present, unsigned burst)
{
	struct contender contenders[SIDE_COUNT];
	struct figure times[SIDE_COUNT];

	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		struct asker *asker = &trial->askers[side];

		/* They start far apart in the stream, so that none fetches for the next. */
		*asker = (struct asker){asker->filter, asker->member, trial->queries,
		                        .next = QUERIES / 4 * side, .burst = burst};
		contenders[side] = (struct contender){ask, asker};
	}
	measure_interleaved(trial->schedule, contenders, SIDE_COUNT, times);
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		if (present && trial->askers[side].positives != trial->askers[side].asked) {
			report("the %s filter lost a key; this is a bug", side_names[side]);
			return false;
		}
	}
	for (unsigned side = 0; side < MEMBER; side++) {
		struct result result = {.unit = "ns/key",
		                        .ours = times[side],
		                        .peer = PEER_NAME,
		                        .theirs = times[MEMBER]};

		snprintf(result.name, sizeof(result.name), "%s keys=%u hit=%u burst=%u",
		         side_names[side], KEYS, present ? 100 : 0, burst);
		results_print(trial->results, &result);
	}
	return true;
}

static bool measure_bursts(struct speed_trial *trial, bool present)
{
	draw_queries(trial->queries, present);
	for (size_t i = 0; i < ARRAY_SIZE(bursts); i++) {
		if (!measure_cell(trial, present, bursts[i]))
			return false;
	}
	return true;
}

static struct figure share_of_positives(const struct asker *asker)
{
	return (struct figure){.value = (double)asker->positives / (double)asker->asked};
}

/* From the latest cell, which must have asked for absent keys. */
static void print_rates(const struct speed_trial *trial)
{
	for (unsigned side = 0; side < MEMBER; side++) {
		struct result result = {.unit = "share",
		                        .ours = share_of_positives(&trial->askers[side]),
		                        .peer = PEER_NAME,
		                        .theirs = share_of_positives(&trial->askers[MEMBER])};

		snprintf(result.name, sizeof(result.name), "false positives %s keys=%u",
		         side_names[side], KEYS);
		results_print(trial->results, &result);
	}
}

bool measure_filter_speed(struct results *results, bool quick)
{
	struct speed_trial trial = {
		.results = results,
		.schedule = quick ? &quick_schedule : &full_schedule,
		.queries = huge_page_allocator(NUMA_NODE_ANY)
	                           .allocate(NULL, QUERIES * sizeof(struct query))};
	bool done = trial.queries && create_filters(&trial);

	if (!done)
		report("out of memory; this suite needs about 300 MB");
	for (unsigned side = 0; done && side < SIDE_COUNT; side++)
		done = fill(&trial.askers[side], side_names[side]);
	done = done && measure_bursts(&trial, true) && measure_bursts(&trial, false);
	if (done)
		print_rates(&trial);

	cuckoo_filter_destroy(trial.askers[LINES].filter);
	cuckoo_filter_destroy(trial.askers[PLAIN].filter);
	rte_member_free(trial.askers[MEMBER].member);
	dpdk_heap_destroy(&trial.heap);
	if (trial.queries)
		huge_page_allocator(NUMA_NODE_ANY)
			.release(NULL, trial.queries, QUERIES * sizeof(struct query));
	return done;
}
