/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The burst kernels, written once and compiled for each CPU path.
 *
 * A lookup costs what its cache misses cost, so each stage starts the loads of the whole burst
 * before the next stage waits for any. Stages pass on bit masks and do not branch on a key's
 * fate, which is unpredictable. They settle the common cases, a hit on the first matching tag
 * and a miss that the home bucket proves. Everything else goes to grid_find().
 *
 * The including file defines, with acquire order for every load from a bucket:
 *
 *	struct hash_state, hash_state_load(hasher), hash_key(state, key, size)
 *	line_probe(bucket, tag, slots)   see probe.h
 *	sort_probes(probes, count)       probe_matches() and probe_is_open() for a whole burst
 *	keys_equal(a, b, size)
 */
#ifndef CUCKOO_BURST_H
#define CUCKOO_BURST_H

#include "probe.h"
#include "table_internal.h"

/* A copy of a grid's address and size that can stay in registers across acquire loads. */
struct lines {
	const unsigned char *first;
	uint32_t count;
};

ALWAYS_INLINE struct lines lines_of(const struct cuckoo_grid *grid)
{
	return (struct lines){grid->buckets, grid->shape.buckets};
}

ALWAYS_INLINE const struct grid_bucket *home_line(struct lines lines, uint64_t hash)
{
	size_t home = cuckoo_scale((uint32_t)(hash >> 32), lines.count);

	return (const void *)(lines.first + home * CUCKOO_LINE);
}

ALWAYS_INLINE uint32_t line_ref(const struct grid_bucket *bucket, uint32_t probe)
{
	const _Atomic uint32_t *refs = (const void *)((const char *)bucket + LINE_REFS_OFFSET);

	return atomic_load_explicit(&refs[__builtin_ctz(probe_matches(probe)) / 2],
	                            memory_order_acquire);
}

/* Probes a home bucket. A change of version meanwhile reads as "may be away". */
ALWAYS_INLINE uint32_t probe_home(const struct grid_bucket *home, uint64_t tag, unsigned slots)
{
	uint32_t version = atomic_load_explicit(&home->version, memory_order_acquire);
	uint32_t probe = line_probe(home, (uint16_t)(tag & LINE_TAG_MASK), slots);

	if (UNLIKELY(atomic_load_explicit(&home->version, memory_order_acquire) != version))
		probe |= PROBE_MARKED;
	return probe;
}

static void path_hash(const struct cuckoo_hasher *hasher, const void *const keys[], unsigned count,
                      uint64_t hashes[])
{
	struct hash_state state = hash_state_load(hasher);

	for (unsigned i = 0; i < count; i++)
		hashes[i] = hasher->kind == CUCKOO_HASH_AES
		                    ? hash_key(&state, keys[i], hasher->key_size)
		                    : cuckoo_hash_portable(hasher, keys[i]);
}

static uint64_t path_filter(const struct cuckoo_grid *filter, const uint64_t hashes[],
                            unsigned count)
{
	struct lines lines = lines_of(filter);
	uint32_t probes[PROBES_ROOM];
	struct probe_masks found;
	uint64_t present;
	uint64_t unsure;

	for (unsigned i = 0; i < count; i++)
		cuckoo_prefetch(home_line(lines, hashes[i]));
	for (unsigned i = 0; i < count; i++)
		probes[i] = probe_home(home_line(lines, hashes[i]), hashes[i] >> FILTER_TAG_SHIFT,
		                       LINE_FILTER_SLOTS);
	found = sort_probes(probes, count);
	present = found.matched;
	unsure = found.open & ~present;
	CUCKOO_FOR_EACH_BIT(i, unsure)
		cuckoo_prefetch(grid_bucket(
			filter, grid_position(filter, grid_item_of(filter, hashes[i]), 1)));
	CUCKOO_FOR_EACH_BIT(i, unsure)
		present |= (uint64_t)grid_find(filter, hashes[i], NULL, NULL) << i;
	return present;
}

/* What the stages know of each key. */
struct burst {
	uint64_t hashes[CUCKOO_BURST_MAX];
	const struct grid_bucket *buckets[CUCKOO_BURST_MAX];
	uint32_t probes[PROBES_ROOM];
};

ALWAYS_INLINE void stage_hash(struct burst *burst, const struct cuckoo_hasher *hasher,
                              struct lines lines, const void *const keys[], unsigned count,
                              size_t key_size)
{
	struct hash_state state = hash_state_load(hasher);
	bool aes = hasher->kind == CUCKOO_HASH_AES;

	if (!aes)
		path_hash(hasher, keys, count, burst->hashes);
	for (unsigned i = 0; i < count; i++) {
		uint64_t hash = aes ? hash_key(&state, keys[i], key_size) : burst->hashes[i];

		burst->hashes[i] = hash;
		burst->buckets[i] = home_line(lines, hash);
		cuckoo_prefetch(burst->buckets[i]);
	}
}

/* Reads only the filter's home line: the table's costs no more than the filter's second. */
ALWAYS_INLINE uint64_t stage_prefilter(struct burst *burst, struct lines table, unsigned count)
{
	uint64_t passed;

	for (unsigned i = 0; i < count; i++)
		burst->probes[i] = probe_home(
			burst->buckets[i], burst->hashes[i] >> FILTER_TAG_SHIFT, LINE_FILTER_SLOTS);
	passed = sort_probes(burst->probes, count).open;
	CUCKOO_FOR_EACH_BIT(i, passed) {
		burst->buckets[i] = home_line(table, burst->hashes[i]);
		cuckoo_prefetch(burst->buckets[i]);
	}
	return passed;
}

ALWAYS_INLINE uint64_t lookup_sized(const struct cuckoo_table *table, const void *const keys[],
                                    unsigned count, void *values[], uint64_t *rejected,
                                    size_t key_size)
{
	const struct cuckoo_index *index = table_index(table);
	const struct cuckoo_grid *grid = &index->grid;
	const struct entry_map entries = table->entries.map;
	size_t value_offset = table->value_offset;
	struct probe_masks found;
	uint64_t tagged; /* a tag matched, and values[i] is its entry */
	uint64_t hits = 0;
	uint64_t away;
	struct burst burst;
	uint32_t ref;

	if (!index->filter.buckets)
		rejected = NULL;
	stage_hash(&burst, &index->hasher, lines_of(rejected ? &index->filter : grid), keys, count,
	           key_size);
	if (rejected) {
		uint64_t passed = stage_prefilter(&burst, lines_of(grid), count);

		*rejected = burst_mask(count) & ~passed;
		if (passed == 0)
			return 0;
		CUCKOO_FOR_EACH_BIT(i, passed)
			burst.probes[i] =
				probe_home(burst.buckets[i], burst.hashes[i], LINE_TABLE_SLOTS);
	} else {
		for (unsigned i = 0; i < count; i++)
			burst.probes[i] =
				probe_home(burst.buckets[i], burst.hashes[i], LINE_TABLE_SLOTS);
	}
	found = sort_probes(burst.probes, count);
	tagged = found.matched;

	/* Second buckets go first, so that they arrive while the entries are being asked for. */
	away = found.open & ~tagged;
	CUCKOO_FOR_EACH_BIT(i, away) {
		burst.buckets[i] = grid_bucket(
			grid, grid_position(grid, grid_item_of(grid, burst.hashes[i]), 1));
		cuckoo_prefetch(burst.buckets[i]);
	}
	CUCKOO_FOR_EACH_BIT(i, tagged)
		values[i] = entry_fetch(&entries, line_ref(burst.buckets[i], burst.probes[i]));
	CUCKOO_FOR_EACH_BIT(i, away) {
		uint32_t probe =
			line_probe(burst.buckets[i], (uint16_t)(burst.hashes[i] | LINE_AWAY_BIT),
		                   LINE_TABLE_SLOTS);

		if (probe_matches(probe)) {
			values[i] = entry_fetch(&entries, line_ref(burst.buckets[i], probe));
			tagged |= (uint64_t)1 << i;
		}
	}

	CUCKOO_FOR_EACH_BIT(i, tagged) {
		hits |= (uint64_t)keys_equal(values[i], keys[i], key_size) << i;
		values[i] = (unsigned char *)values[i] + value_offset;
	}
	CUCKOO_FOR_EACH_BIT(i, found.open & ~hits) {
		values[i] = table_find(table, index, keys[i], burst.hashes[i], &ref);
		hits |= (uint64_t)(values[i] != NULL) << i;
	}
	return hits;
}

/* Common sizes, five-tuples among them, get the hash and the comparison unrolled. */
static uint64_t path_lookup(const struct cuckoo_table *table, const void *const keys[],
                            unsigned count, void *values[], uint64_t *rejected)
{
	switch (table->config.key_size) {
	case 4:
		return lookup_sized(table, keys, count, values, rejected, 4);
	case 8:
		return lookup_sized(table, keys, count, values, rejected, 8);
	case 16:
		return lookup_sized(table, keys, count, values, rejected, 16);
	case 40:
		return lookup_sized(table, keys, count, values, rejected, 40);
	default:
		return lookup_sized(table, keys, count, values, rejected, table->config.key_size);
	}
}

#endif
