/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table's burst lookup, written once and compiled for each CPU path.
 *
 * A lookup costs what its cache misses cost, so each stage starts the loads of the whole burst
 * before the next stage waits for any. Stages pass on bit masks and do not branch on a key's
 * outcome, which is unpredictable. They settle the common cases, a hit on the first matching tag
 * and a miss that the home bucket proves. Everything else goes to grid_find().
 *
 * The including file defines the following. Each `count` is of whole groups, and the bits that a
 * mask has beyond it mean nothing.
 *
 *	BURST_GROUP                              how many keys it takes at once
 *	struct hash_state, hash_state_load(hasher), hash_group(state, keys, size, hashes)
 *	locate_group(lines, hashes, homes)       home_line() for a group
 *	line_probe(bucket, tag, slots)           see probe.h
 *	probe_homes(burst, count, matches)       probe_home() for a burst
 *	struct burst_matches, matching_slot(matches, i)
 *	sort_views(views, hashes, count)         prefilter_passes() for a burst
 *	keys_equal(a, b, size)
 */
#ifndef CUCKOO_BURST_H
#define CUCKOO_BURST_H

#include "probe.h"

/* An array of up to this many lines, 8 MiB, is taken to be in some cache. */
#define CACHED_LINES 131072U
/* A table of up to this many buckets has too few cache misses for a prefetch to be dropped. */
#define UNCROWDED_LINES 32768U
/* Up to this many keys that pass the prefilter have both their buckets loaded at once. */
#define FEW_PASSED 12

/* What turns a reference into an answer. Each stage makes a copy, which can stay in registers. */
struct fetcher {
	struct entry_map entries;
	size_t value_offset;
	void **values;
};

ALWAYS_INLINE void prefetch_group(struct burst *burst, size_t first, bool near)
{
	/* Reading the addresses back beats taking them out of a vector register. */
	__asm__("" : "+m"(burst->lines));
#pragma GCC unroll 8
	for (size_t i = 0; i < BURST_GROUP; i++) {
		if (near)
			cuckoo_prefetch_near(burst->lines[first + i]);
		else
			cuckoo_prefetch(burst->lines[first + i]);
	}
}

/* Keys that are not wanted all get the same hash, so that they cost no cache miss. */
ALWAYS_INLINE void stage_hash(struct burst *burst, struct burst_keys keys, size_t key_size)
{
	const struct prefilter *filter = &burst->index->filter;
	const struct lines lines =
		burst->filtered ? (struct lines){(const void *)filter->lines, filter->line_count}
				: lines_of(&burst->index->grid);
	const struct cuckoo_hasher *hasher = &burst->index->hasher;
	struct hash_state state = hash_state_load(hasher);
	const bool at_once = cuckoo_prefetches_near || lines.count > CACHED_LINES;
	bool aes = hasher->kind == CUCKOO_HASH_AES;
	uint64_t wanted = burst->wanted;
	size_t count = burst->count;

	if (UNLIKELY(!aes)) {
		CUCKOO_FOR_EACH_BIT(i, wanted)
			burst->hashes[i] =
				cuckoo_hash_portable(hasher, burst_key(keys, i, key_size));
	}
	for (size_t first = 0; first < count; first += BURST_GROUP) {
		uint64_t unwanted = ~wanted >> first & burst_mask(BURST_GROUP);
		const void *group[BURST_GROUP];

#pragma GCC unroll 8
		for (size_t i = 0; i < BURST_GROUP; i++)
			group[i] = burst_key(keys, first + i, key_size);
		if (aes)
			hash_group(&state, group, key_size, &burst->hashes[first]);
		if (UNLIKELY(unwanted)) {
			CUCKOO_FOR_EACH_BIT(i, unwanted)
				burst->hashes[first + i] = 0;
		}
		locate_group(lines, &burst->hashes[first], &burst->lines[first]);
		if (at_once)
			prefetch_group(burst, first, false);
	}
	/* Loads from memory cannot start too soon, but on Intel these hold up the hashing. */
	for (size_t first = 0; !at_once && first < count; first += BURST_GROUP)
		prefetch_group(burst, first, true);
}

/* Returns the keys that may be present. */
NOINLINE uint64_t stage_prefilter(const struct burst *burst)
{
	uint32_t lefts[CUCKOO_BURST_MAX];
	uint32_t rights[CUCKOO_BURST_MAX];
	struct prefilter_views views;
	size_t count = burst->count;

	/* With a fixed length, compilers vectorise the inner loop even at -O2. */
	for (size_t first = 0; first < count; first += BURST_GROUP) {
		for (size_t i = 0; i < BURST_GROUP; i++) {
			uint32_t hash = (uint32_t)burst->hashes[first + i];

			lefts[first + i] = prefilter_left(hash);
			rights[first + i] =
				prefilter_right(lefts[first + i], prefilter_fingerprint(hash));
		}
	}
	for (size_t first = 0; first < count; first += BURST_GROUP) {
#pragma GCC unroll 8
		for (size_t i = first; i < first + BURST_GROUP; i++)
			prefilter_load(burst->lines[i], lefts[i], rights[i], views.buckets[i],
			               &views.stashes[i]);
	}
	return sort_views(&views, burst->hashes, (unsigned)count) & burst->wanted;
}

ALWAYS_INLINE const void *away_line(const struct cuckoo_grid *grid, uint64_t hash)
{
	return grid_bucket(grid, grid_position(grid, grid_item_of(grid, hash), 1));
}

/* Starts loading the entry that a slot names, and takes its value as key i's for the time being. */
ALWAYS_INLINE void fetch_slot(const struct fetcher *fetcher, size_t i, const void *bucket,
                              size_t slot)
{
	const _Atomic uint32_t *refs = (const void *)((const char *)bucket + LINE_REFS_OFFSET);
	uint32_t ref = atomic_load_explicit(&refs[slot], memory_order_acquire);

	fetcher->values[i] = entry_fetch(&fetcher->entries, ref) + fetcher->value_offset;
}

/* Does so for the first tag that a probe matched, and returns bit i if there is one. */
ALWAYS_INLINE uint64_t fetch_match(const struct fetcher *fetcher, size_t i, const void *bucket,
                                   uint32_t probe)
{
	if (!probe_matches(probe))
		return 0;
	fetch_slot(fetcher, i, bucket, (size_t)__builtin_ctz(probe_matches(probe)) / 2);
	return (uint64_t)1 << i;
}

/* AMD's CPUs drop some of a long run of prefetches, and a second request is cheaper than a miss. */
ALWAYS_INLINE void fetch_entries_again(const struct burst *burst, uint64_t matched)
{
	if (!cuckoo_prefetches_near || burst->index->grid.shape.buckets <= UNCROWDED_LINES)
		return;
	CUCKOO_FOR_EACH_BIT(i, matched)
		cuckoo_prefetch_near(burst->values[i]);
}

ALWAYS_INLINE void fetch_away_lines(struct burst *burst, struct probe_masks found)
{
	const struct cuckoo_grid *grid = &burst->index->grid;

	CUCKOO_FOR_EACH_BIT(i, found.open & ~found.matched) {
		burst->lines[i] = away_line(grid, burst->hashes[i]);
		cuckoo_prefetch(burst->lines[i]);
	}
}

ALWAYS_INLINE struct probe_masks
probe_away_lines(const struct burst *burst, const struct fetcher *fetcher, struct probe_masks found)
{
	CUCKOO_FOR_EACH_BIT(i, found.open & ~found.matched) {
		uint32_t probe = line_probe(burst->lines[i], (uint16_t)burst->hashes[i],
		                            LINE_AWAY_BIT, LINE_TABLE_SLOTS);

		found.matched |= fetch_match(fetcher, i, burst->lines[i], probe);
	}
	return found;
}

/* Probes the buckets, and starts loading the entry of each key whose tag is there. */
NOINLINE struct probe_masks stage_buckets(const struct cuckoo_table *table, struct burst *burst,
                                          void *values[])
{
	struct burst_matches matches;
	struct probe_masks found = probe_homes(burst, burst->count, &matches);
	const struct fetcher fetcher = {table->entries.map, table->value_offset, values};

	found.matched &= burst->wanted;
	found.open &= burst->wanted;
	/* Second buckets go first, so that they arrive while the entries are being asked for. */
	fetch_away_lines(burst, found);
	CUCKOO_FOR_EACH_BIT(i, found.matched)
		fetch_slot(&fetcher, i, burst->lines[i], matching_slot(&matches, i));
	found = probe_away_lines(burst, &fetcher, found);
	fetch_entries_again(burst, found.matched);
	return found;
}

/* For the keys that passed the prefilter, which are few wherever it is worth asking. */
ALWAYS_INLINE void fetch_passed_buckets(struct burst *burst)
{
	const struct cuckoo_grid *grid = &burst->index->grid;
	bool few = __builtin_popcountll(burst->passed) <= FEW_PASSED;

	CUCKOO_FOR_EACH_BIT(i, burst->passed) {
		burst->lines[i] = home_line(lines_of(grid), burst->hashes[i]);
		cuckoo_prefetch_near(burst->lines[i]);
		if (few)
			cuckoo_prefetch(away_line(grid, burst->hashes[i]));
	}
}

/* As stage_buckets(), for those keys. */
NOINLINE struct probe_masks stage_passed_buckets(const struct cuckoo_table *table,
                                                 struct burst *burst, void *values[])
{
	const struct fetcher fetcher = {table->entries.map, table->value_offset, values};
	struct probe_masks found = {0};

	CUCKOO_FOR_EACH_BIT(i, burst->passed) {
		uint32_t probe = probe_home(burst->lines[i], burst->hashes[i], LINE_TABLE_SLOTS);

		found.matched |= fetch_match(&fetcher, i, burst->lines[i], probe);
		found.open |= (uint64_t)probe_is_open(probe) << i;
	}
	fetch_away_lines(burst, found);
	return probe_away_lines(burst, &fetcher, found);
}

/* Compares the keys, looks again for those still in doubt, and returns the hits. */
ALWAYS_INLINE uint64_t stage_keys(const struct burst *burst, struct burst_keys keys,
                                  size_t key_size)
{
	const struct cuckoo_table *table = burst->table;
	const struct probe_masks found = burst->found;
	void **values = burst->values;
	size_t value_offset = table_value_offset(key_size);
	uint64_t hits = found.matched;
	uint32_t ref;

	fetch_entries_again(burst, found.matched);
	CUCKOO_FOR_EACH_BIT(i, found.matched) {
		if (UNLIKELY(!keys_equal((char *)values[i] - value_offset,
		                         burst_key(keys, i, key_size), key_size)))
			hits ^= (uint64_t)1 << i;
	}
	CUCKOO_FOR_EACH_BIT(i, found.open & ~hits) {
		values[i] = table_find(table, burst->index, burst_key(keys, i, key_size),
		                       burst->hashes[i], &ref);
		hits |= (uint64_t)(values[i] != NULL) << i;
	}
	return hits;
}

/*
 * Common sizes, five-tuples among them, get the hash and the comparison unrolled. Each kind of keys
 * gets its own copy too, in which burst_key() has no branch.
 */
#define WITH_SIZE(stage, burst, keys) \
	((burst)->table->config.key_size == 16   ? stage(burst, keys, 16) \
	 : (burst)->table->config.key_size == 40 ? stage(burst, keys, 40) \
	 : (burst)->table->config.key_size == 4  ? stage(burst, keys, 4) \
	 : (burst)->table->config.key_size == 8 \
	         ? stage(burst, keys, 8) \
	         : stage(burst, keys, (burst)->table->config.key_size))
#define WITH_KEYS(stage, burst) \
	((burst)->keys.pointers \
	         ? WITH_SIZE(stage, burst, (burst)->keys) \
	         : WITH_SIZE(stage, burst, (struct burst_keys){.array = (burst)->keys.array}))

static void lookup_start(struct burst *burst)
{
	const unsigned end = burst->wanted ? 64 - (unsigned)__builtin_clzll(burst->wanted) : 0;

	burst->count = (end + BURST_GROUP - 1) & -BURST_GROUP;
	WITH_KEYS(stage_hash, burst);
}

static void lookup_sift(struct burst *burst)
{
	burst->passed = stage_prefilter(burst);
	fetch_passed_buckets(burst);
}

static void lookup_probe(struct burst *burst)
{
	burst->found = burst->filtered ? stage_passed_buckets(burst->table, burst, burst->values)
	                               : stage_buckets(burst->table, burst, burst->values);
}

static uint64_t lookup_compare(struct burst *burst)
{
	return WITH_KEYS(stage_keys, burst);
}

#define PATH_LOOKUP lookup_start, lookup_sift, lookup_probe, lookup_compare

#endif
