/* SPDX-License-Identifier: BSD-3-Clause */
/* The pieces of the burst kernels that the portable and NEON paths share, in plain C. */
#ifndef CUCKOO_BURST_SCALAR_H
#define CUCKOO_BURST_SCALAR_H

#include "probe.h"

ALWAYS_INLINE void hash_group(const struct hash_state *state, const void *const keys[BURST_GROUP],
                              size_t size, uint64_t hashes[BURST_GROUP])
{
#pragma GCC unroll 8
	for (unsigned i = 0; i < BURST_GROUP; i++)
		hashes[i] = hash_key(state, keys[i], size);
}

ALWAYS_INLINE void locate_group(struct lines lines, const uint64_t hashes[BURST_GROUP],
                                const void *homes[BURST_GROUP])
{
	for (unsigned i = 0; i < BURST_GROUP; i++)
		homes[i] = home_line(lines, hashes[i]);
}

ALWAYS_INLINE struct probe_masks sort_probes(uint32_t probes[], unsigned count)
{
	struct probe_masks masks = {0};

	for (unsigned i = 0; i < count; i++) {
		masks.open |= (uint64_t)probe_is_open(probes[i]) << i;
		probes[i] = probe_matches(probes[i]);
		masks.matched |= (uint64_t)(probes[i] != 0) << i;
	}
	return masks;
}

ALWAYS_INLINE uint64_t sort_views(const struct prefilter_views *views, const uint64_t hashes[],
                                  unsigned count)
{
	uint64_t passed = 0;

	for (unsigned i = 0; i < count; i++)
		passed |=
			(uint64_t)prefilter_passes(views->buckets[i], views->stashes[i], hashes[i])
			<< i;
	return passed;
}

ALWAYS_INLINE bool keys_equal(const void *a, const void *b, size_t size)
{
	return memcmp(a, b, size) == 0;
}

#endif
