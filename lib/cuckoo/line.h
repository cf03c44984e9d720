/* SPDX-License-Identifier: BSD-3-Clause */
/* What every CPU path knows of a burst and of buckets that fill a cache line. Any thread. */
#ifndef CUCKOO_LINE_H
#define CUCKOO_LINE_H

#include "table_internal.h"

/* An array of cache lines. It is a copy, so that it can stay in registers across acquire loads. */
struct lines {
	const unsigned char *first;
	uint32_t count;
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
	const struct lookup_steps *steps;
	const struct cuckoo_table *table;
	const struct cuckoo_index *index;
	struct burst_keys keys;
	void **values;
	uint64_t wanted;
	uint64_t passed; /* those of them that no prefilter has rejected */
	struct probe_masks found;
	unsigned count; /* in whole groups, up to the last wanted key */
	unsigned steps_left; /* of `filter` and `probe` */
	bool filtered;
} __attribute__((may_alias));

_Static_assert(sizeof(struct burst) <= sizeof(struct cuckoo_lookup), "callers hold it as that");

/* What a prefilter's lines hold for each key. */
struct prefilter_views {
	_Alignas(CUCKOO_LINE) uint32_t buckets[CUCKOO_BURST_MAX][2];
	uint64_t stashes[CUCKOO_BURST_MAX];
};

ALWAYS_INLINE struct lines lines_of(const struct cuckoo_grid *grid)
{
	return (struct lines){grid->buckets, grid->shape.buckets};
}

ALWAYS_INLINE const void *home_line(struct lines lines, uint64_t hash)
{
	return lines.first +
	       (size_t)cuckoo_scale((uint32_t)(hash >> 32), lines.count) * CUCKOO_LINE;
}

#endif
