/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The memory traffic that no lookup avoids: a bucket's cache line, and for a hit an entry's, which
 * is known only once the bucket has come. There is no hashing or comparing. The prefilter can
 * beat this on misses, as it is smaller than the buckets.
 */
#include <rte_prefetch.h>

#include "lookup_parts.h"
#include "memory/huge_pages.h"
#include "text/text.h"

struct line {
	_Alignas(RTE_CACHE_LINE_SIZE) uint32_t word;
};

struct line_walker {
	const struct queries *queries;
	size_t next_burst;
	struct line *buckets; /* each holds 0 */
	struct line *entries; /* each counts its hits */
	uint32_t bucket_count;
	uint32_t entry_count;
	uint64_t hits;
};

/* The addresses of the numbered keys are random bits already. */
static uint32_t place_of(const uint8_t *burst, unsigned key, unsigned address, uint32_t range)
{
	uint32_t bits;

	memcpy(&bits,
	       burst + key * flow_key_size(FAMILY_IPV4) + offsetof(struct flow_key, addresses) +
	               address * sizeof(bits),
	       sizeof(bits));
	return (uint32_t)((uint64_t)bits * range >> 32);
}

/* It prefetches into the second-level cache, as the table does. */
static void walk_burst(struct line_walker *walker, const uint8_t *burst, uint64_t hits)
{
	const struct line *buckets[CUCKOO_BURST_MAX];
	struct line *entries[CUCKOO_BURST_MAX];
	uint64_t misses = ~hits;

	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++) {
		buckets[i] = &walker->buckets[place_of(burst, i, 0, walker->bucket_count)];
		rte_prefetch1(buckets[i]);
	}
	CUCKOO_FOR_EACH_BIT(i, hits) {
		entries[i] = &walker->entries[place_of(burst, i, 1, walker->entry_count) +
		                              buckets[i]->word];
		rte_prefetch1(entries[i]);
	}
	CUCKOO_FOR_EACH_BIT(i, misses)
		walker->hits += buckets[i]->word;
	CUCKOO_FOR_EACH_BIT(i, hits)
		entries[i]->word++;
	walker->hits += (uint64_t)__builtin_popcountll(hits);
}

static void walk(void *context, size_t packets)
{
	struct line_walker *walker = context;
	const struct queries *queries = walker->queries;

	for (size_t done = 0; done < packets; done += CUCKOO_BURST_MAX) {
		walk_burst(walker, queries_burst(queries, walker->next_burst),
		           queries->answers[walker->next_burst].hits);
		if (++walker->next_burst == queries->burst_count)
			walker->next_burst = 0;
	}
}

static bool counts_add_up(const struct line_walker *walker)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < walker->entry_count; i++)
		sum += walker->entries[i].word;
	if (sum != walker->hits)
		report("the cache lines' counts do not add up to the packets that hit; this is a "
		       "bug");
	return sum == walker->hits;
}

bool measure_cache_lines(struct lookup_bench *bench)
{
	size_t slots = store_cuckoo.stats(bench->tables[OURS].table->stores[FAMILY_IPV4]).slots;
	unsigned bucket_slots =
		cuckoo_table_defaults(flow_key_size(FAMILY_IPV4), sizeof(struct flow), bench->flows)
			.slots;
	struct line_walker walker = {.queries = &bench->queries,
	                             .bucket_count = slots / bucket_slots,
	                             .entry_count = bench->flows};
	size_t size = (walker.bucket_count + walker.entry_count) * sizeof(struct line);
	bool done;

	walker.buckets = huge_page_allocator(NUMA_NODE_ANY).allocate(NULL, size);
	if (!walker.buckets) {
		report("out of memory for the cache lines of %u flows", bench->flows);
		return false;
	}
	memset(walker.buckets, 0, size); /* or every page would be the kernel's one page of zeros */
	walker.entries = walker.buckets + walker.bucket_count;
	done = bench_challenge(bench, "lines", "bare lines", (struct contender){walk, &walker}) &&
	       counts_add_up(&walker);
	huge_page_allocator(NUMA_NODE_ANY).release(NULL, walker.buckets, size);
	return done;
}
