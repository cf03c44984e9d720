/* SPDX-License-Identifier: BSD-3-Clause */
/* The library's filters: their speed beside rte_member, and their size beside a Bloom filter's. */
#include <cuckoo/filter.h>
#include <limits.h>
#include <math.h>

#include <rte_member.h>

#include "memory/huge_pages.h"
#include "queries.h"

#define KEYS scaled(4000000) /* just under a power of two, which suits rte_member */
#define KEY_SIZE 16U
#define MEMBER_HEAP_BYTES (32 * MEBI)
#define SIZED_KEYS scaled(1000000)
/* For an error of 0.7%, or of 2.2% when quick. */
#define POSITIVES (bench.tiny ? 30 : bench.quick ? 2000 : 20000)

/* It has one of the two. */
struct asker {
	struct cuckoo_filter *filter;
	struct rte_member_setsum *member;
};

static struct asker filled_filter(struct cuckoo_filter_config config, uint32_t keys)
{
	struct asker asker = {0};
	int error;

	config.key_size = KEY_SIZE;
	config.capacity = keys;
	config.hash.seed = 1;
	error = cuckoo_filter_create(&config, &asker.filter);
	for (uint32_t number = 0; !error && number < keys; number++) {
		const struct flow_key key = numbered_key(number, FAMILY_IPV4);

		error = cuckoo_filter_add(asker.filter, &key);
	}
	require(!error, "cannot put %u keys in a filter: %s", keys, strerror(-error));
	return asker;
}

static struct asker filled_member(const struct dpdk_heap *heap)
{
	const struct rte_member_parameters parameters = {.name = "filter",
	                                                 .type = RTE_MEMBER_TYPE_HT,
	                                                 .num_keys = KEYS,
	                                                 .key_len = KEY_SIZE,
	                                                 .prim_hash_seed = 1,
	                                                 .sec_hash_seed = 11,
	                                                 .socket_id = heap->socket};
	const struct asker asker = {.member = rte_member_create(&parameters)};

	require(asker.member, OUT_OF_MEMORY);
	for (uint32_t number = 0; number < KEYS; number++) {
		const struct flow_key key = numbered_key(number, FAMILY_IPV4);

		require(rte_member_add(asker.member, &key, 1) >= 0,
		        "rte_member was full after %u keys", number);
	}
	return asker;
}

/* The keys must be all present or all absent, since rte_member is only asked for a count. */
static void ask(void *context, size_t count)
{
	const struct asker *asker = context;

	for (size_t done = 0; done < count; done += CUCKOO_BURST_MAX) {
		const struct queries queries = queries_next();
		const void *keys[CUCKOO_BURST_MAX];
		member_set_t sets[CUCKOO_BURST_MAX];
		int found;

		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
			keys[i] = queries.keys + i * KEY_SIZE;
		found = asker->member ? rte_member_lookup_bulk(asker->member, keys,
		                                               CUCKOO_BURST_MAX, sets)
		                      : __builtin_popcountll(cuckoo_filter_contains_burst(
						asker->filter, keys, CUCKOO_BURST_MAX));
		require(!queries.hits || found == CUCKOO_BURST_MAX,
		        "a filter lost a key; this is a bug");
	}
}

static double take_turn(void *asker)
{
	return nanos_each(ask, asker, scaled(MEBI));
}

static void measure_speed(const char *name, enum cuckoo_filter_form form, struct asker *member)
{
	struct asker ours = filled_filter(
		(struct cuckoo_filter_config){.form = form,
	                                      .allocator = transparent_page_allocator},
		KEYS);

	for (int percent = 100; percent >= 0; percent -= 100) {
		queries_draw(FAMILY_IPV4, KEYS, percent);
		/* Built for any x86-64 CPU, as by Debian, DPDK leaves out its AVX2 comparison. */
		race(named("%s keys=%u hit=%d", name, KEYS, percent), "ns/key", 15, take_turn,
		     &ours, "scalar rte_member", member);
	}
	cuckoo_filter_destroy(ours.filter);
}

/* The peer is the least that a Bloom filter needs for the rate that ours turns out to have. */
static void measure_size(double target)
{
	const struct cuckoo_filter_config config = {.form = CUCKOO_FILTER_SEMI_SORTED,
	                                            .false_positive_rate = target};
	struct cuckoo_filter *filter = filled_filter(config, SIZED_KEYS).filter;
	const double bits =
		(double)cuckoo_filter_stats(filter).memory_bytes * CHAR_BIT / SIZED_KEYS;
	uint64_t number = 0;
	double rate;

	for (int positives = 0; positives < POSITIVES; number++) {
		const struct flow_key key = numbered_key(number, FAMILY_IPV4);
		const bool is_found = cuckoo_filter_contains(filter, &key);

		require(is_found || number >= SIZED_KEYS, "a filter lost a key; this is a bug");
		positives += is_found && number >= SIZED_KEYS;
	}
	cuckoo_filter_destroy(filter);
	rate = POSITIVES / (double)(number - SIZED_KEYS);
	print_result(named("rate fpr=%g", target), "share", rate, "target", target);
	print_result(named("bits fpr=%g", target), "bits/item", bits, "ideal Bloom",
	             -log2(rate) / M_LN2);
}

void bench_filter(void)
{
	struct dpdk_heap heap;
	struct asker member;

	need_dpdk();
	require(dpdk_heap_create(&heap, MEMBER_HEAP_BYTES, NUMA_NODE_ANY) == 0, OUT_OF_MEMORY);
	member = filled_member(&heap);
	measure_speed("lines", CUCKOO_FILTER_LINES, &member);
	measure_speed("plain16", CUCKOO_FILTER_PLAIN, &member);
	rte_member_free(member.member);
	dpdk_heap_destroy(&heap);
	measure_size(0.01);
	measure_size(0.001);
	measure_size(0.0001);
}
