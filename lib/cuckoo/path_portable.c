/* SPDX-License-Identifier: BSD-3-Clause */
/* The burst kernels in plain C11. */
#include "probe.h"

#define BURST_GROUP 1U

struct hash_state {
	const struct cuckoo_hasher *hasher;
};

ALWAYS_INLINE struct hash_state hash_state_load(const struct cuckoo_hasher *hasher)
{
	return (struct hash_state){hasher};
}

ALWAYS_INLINE uint64_t hash_key(const struct hash_state *state, const void *key, size_t size)
{
	(void)size;
	return cuckoo_hash_portable(state->hasher, key);
}

ALWAYS_INLINE uint32_t line_probe(const struct grid_bucket *bucket, uint16_t bits, uint16_t away,
                                  unsigned slots)
{
	const _Atomic uint16_t *tags = (const void *)((const char *)bucket + LINE_TAGS_OFFSET);
	uint16_t tag = (bits & LINE_TAG_MASK) | away;
	uint32_t probe = PROBE_NOTHING;

	for (unsigned slot = 0; slot < slots; slot++) {
		bool equal = atomic_load_explicit(&tags[slot], memory_order_acquire) == tag;

		probe |= (equal ? 3U : 0) << (LINE_TAGS_OFFSET + 2 * (slot % LINE_TABLE_SLOTS));
	}
	return probe | (grid_may_be_away(bucket, LINE_MARKS, tag) ? PROBE_MARKED : 0);
}

#include "burst_scalar.h"

#include "burst_narrow.h"

#include "burst.h"

const struct cpu_path cuckoo_path_portable = {"portable", path_hash, path_filter, PATH_LOOKUP};
