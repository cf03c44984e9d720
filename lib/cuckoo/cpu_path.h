/* SPDX-License-Identifier: BSD-3-Clause */
/* The functions that exist once for each instruction set. Any thread may call them. */
#ifndef CUCKOO_CPU_PATH_H
#define CUCKOO_CPU_PATH_H

#include <cuckoo/table.h>

#include "grid.h"

/* Each path takes keys in whole groups of its own BURST_GROUP, which divides this. */
#define BURST_GROUP_MAX 8U

/* The keys of a lookup. All are readable, up to the end of the last wanted one's group. */
struct burst_keys {
	const void *const *pointers; /* NULL if they lie side by side in `array` */
	const unsigned char *array;
};

/* One bit for each key of a burst. */
struct probe_masks {
	uint64_t matched; /* a tag matches */
	uint64_t open; /* the bucket does not prove the key absent */
};

/* A lookup under way, with what its stages know of each key. */
struct burst {
	_Alignas(CUCKOO_LINE) uint64_t hashes[CUCKOO_BURST_MAX];
	const void *lines[CUCKOO_BURST_MAX]; /* the one to read next */
	const struct cpu_path *path;
	const struct cuckoo_table *table;
	const struct cuckoo_index *index;
	struct burst_keys keys;
	void **values;
	uint64_t wanted;
	uint64_t passed; /* those of them that no prefilter has rejected */
	struct probe_masks found;
	unsigned count; /* in whole groups, up to the last wanted key */
	unsigned steps_left; /* of `sift` and `probe` */
	bool filtered;
} __attribute__((may_alias));

_Static_assert(sizeof(struct burst) <= sizeof(struct cuckoo_lookup), "callers hold it as that");

/* `count` is at most CUCKOO_BURST_MAX. */
struct cpu_path {
	const char *name;
	void (*hash)(const struct cuckoo_hasher *hasher, const void *const keys[], unsigned count,
	             uint64_t hashes[]);
	/* The mask of the hashes that a grid of grid_filter_shape() may hold. */
	uint64_t (*filter)(const struct cuckoo_grid *filter, const uint64_t hashes[],
	                   unsigned count);

	/* The steps of a table's lookup, in order. */
	void (*start)(struct burst *burst);
	void (*sift)(struct burst *burst); /* only if it is `filtered` */
	void (*probe)(struct burst *burst); /* only for 2 choices of 8 slots */
	uint64_t (*compare)(struct burst *burst); /* returns the hits */
};

extern const struct cpu_path cuckoo_path_portable;
extern const struct cpu_path cuckoo_path_avx2;
extern const struct cpu_path cuckoo_path_avx512;
extern const struct cpu_path cuckoo_path_neon;

/* NULL if this CPU or this build lacks the path. */
const struct cpu_path *cpu_path_find(enum cuckoo_cpu_path wanted);

ALWAYS_INLINE const void *burst_key(struct burst_keys keys, size_t i, size_t size)
{
	return keys.pointers ? keys.pointers[i] : keys.array + i * size;
}

ALWAYS_INLINE uint64_t burst_mask(unsigned count)
{
	return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

#endif
