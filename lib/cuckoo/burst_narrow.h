/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hashing and probing for the CPU paths that take one key at a time. The including file defines:
 *
 *	struct hash_state, hash_state_load(hasher), hash_key(state, key, size)
 *	line_probe()                 see probe.h
 *	sort_probes(probes, count)   returns the masks, and leaves probe_matches() in each probe
 */
#ifndef CUCKOO_BURST_NARROW_H
#define CUCKOO_BURST_NARROW_H

#include "probe.h"

struct burst_matches {
	_Alignas(CUCKOO_LINE) uint32_t probes[CUCKOO_BURST_MAX];
};

/* The empty statement stops GCC from putting off the additions, and spilling every version. */
ALWAYS_INLINE uint32_t add_version(uint32_t sum, const struct grid_bucket *home)
{
	sum += atomic_load_explicit(&home->version, memory_order_acquire);
	__asm__("" : "+r"(sum));
	return sum;
}

/*
 * Versions only rise, so two sums are equal only if none has changed. The first loop is so short
 * that the CPU waits for all the lines at once, also those whose prefetch it has dropped.
 */
ALWAYS_INLINE struct probe_masks probe_homes(const struct burst *burst, unsigned count,
                                             struct burst_matches *matches)
{
	struct probe_masks masks;
	uint32_t before = 0;
	uint32_t after = 0;

	for (size_t first = 0; first < count; first += BURST_GROUP) {
#pragma GCC unroll 8
		for (size_t i = first; i < first + BURST_GROUP; i++)
			before = add_version(before, burst->lines[i]);
	}
	for (size_t first = 0; first < count; first += BURST_GROUP) {
#pragma GCC unroll 8
		for (size_t i = first; i < first + BURST_GROUP; i++) {
			const struct grid_bucket *home = burst->lines[i];

			matches->probes[i] =
				line_probe(home, (uint16_t)burst->hashes[i], 0, LINE_TABLE_SLOTS);
			after = add_version(after, home);
		}
	}
	masks = sort_probes(matches->probes, count);
	/* It is too rare to be worth knowing whose home changed. */
	if (UNLIKELY(before != after))
		masks.open = UINT64_MAX;
	return masks;
}

ALWAYS_INLINE size_t matching_slot(const struct burst_matches *matches, size_t i)
{
	return (size_t)__builtin_ctz(matches->probes[i]) / 2;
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
	uint32_t probes[CUCKOO_BURST_MAX + BURST_GROUP];
	struct probe_masks found;
	uint64_t present;
	uint64_t unsure;

	for (unsigned i = 0; i < count; i++)
		cuckoo_prefetch(home_line(lines, hashes[i]));
	for (unsigned i = 0; i < count; i++)
		probes[i] = probe_home(home_line(lines, hashes[i]), hashes[i] >> FILTER_TAG_SHIFT,
		                       LINE_FILTER_SLOTS);
	for (unsigned i = 0; i < BURST_GROUP; i++)
		probes[count + i] = PROBE_NOTHING;
	found = sort_probes(probes, count);
	present = found.matched;
	unsure = found.open & ~present;
	CUCKOO_FOR_EACH_BIT(i, unsure)
		grid_prefetch(filter, grid_item_of(filter, hashes[i]), 1);
	CUCKOO_FOR_EACH_BIT(i, unsure)
		present |= (uint64_t)grid_find(filter, hashes[i], NULL, NULL) << i;
	return present;
}

#endif
