/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What comparing a tag with a line-sized bucket gives: one bit for each of the bucket's first 32
 * bytes, as a vector comparison yields them. Making sense of the bits is left for later, when it
 * can be done for many keys at once.
 *
 *	bits 0..3    nothing                   bit 15       `unmarked` is 0
 *	bits 4..14   that mark matches         bits 16..31  two for each tag, both set if it matches
 *
 * A filter's further tags fold onto the first eight.
 */
#ifndef CUCKOO_PROBE_H
#define CUCKOO_PROBE_H

#include "table_internal.h"

#define PROBE_NOTHING 0x00008000U
#define PROBE_MARKED 0x00000010U
#define PROBE_HEAD 0x0000fff0U
#define PROBE_TAGS 0x55550000U

/* An array of cache lines. It is a copy, so that it can stay in registers across acquire loads. */
struct lines {
	const unsigned char *first;
	uint32_t count;
};

/* What a prefilter's lines hold for each key. */
struct prefilter_views {
	_Alignas(CUCKOO_LINE) uint32_t buckets[CUCKOO_BURST_MAX][2];
	uint64_t stashes[CUCKOO_BURST_MAX];
};

/* If its buckets are narrower, home_line() still comes close enough to one for a prefetch. */
ALWAYS_INLINE struct lines lines_of(const struct cuckoo_grid *grid)
{
	return (struct lines){grid->buckets, (uint32_t)(grid_bytes(grid) / CUCKOO_LINE)};
}

ALWAYS_INLINE const void *home_line(struct lines lines, uint64_t hash)
{
	return lines.first +
	       (size_t)cuckoo_scale((uint32_t)(hash >> 32), lines.count) * CUCKOO_LINE;
}

/* Bit 2 * slot is set for each matching tag. */
ALWAYS_INLINE uint32_t probe_matches(uint32_t probe)
{
	return (probe & probe >> 1 & PROBE_TAGS) >> 16;
}

/* Whether the bucket fails to prove the key absent. */
ALWAYS_INLINE bool probe_is_open(uint32_t probe)
{
	return probe_matches(probe) || (probe & PROBE_HEAD) != PROBE_NOTHING;
}

/*
 * Looks for the tag in a hash's `bits`, with `away` 0 or LINE_AWAY_BIT. Each CPU path defines it,
 * with acquire order for every load.
 */
ALWAYS_INLINE uint32_t line_probe(const struct grid_bucket *bucket, uint16_t bits, uint16_t away,
                                  unsigned slots);

/* Probes a home bucket. A change of version meanwhile reads as "may be away". */
ALWAYS_INLINE uint32_t probe_home(const struct grid_bucket *home, uint64_t tag, unsigned slots)
{
	uint32_t version = atomic_load_explicit(&home->version, memory_order_acquire);
	uint32_t probe = line_probe(home, (uint16_t)tag, 0, slots);

	if (UNLIKELY(atomic_load_explicit(&home->version, memory_order_acquire) != version))
		probe |= PROBE_MARKED;
	return probe;
}

#endif
