/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that a worker keeps until the engine releases them, oldest first. It is the worker's
 * own. */
#ifndef APP_HELD_MBUFS_H
#define APP_HELD_MBUFS_H

#include <rte_bitops.h>

#include "streams.h"

struct held_mbuf {
	struct rte_mbuf *mbuf;
	const struct stream *stream;
	bool has_detail;
};

/* All zero can hold nothing. */
struct held_mbufs {
	struct held_mbuf *ring;
	struct cuckooflow_detail *details; /* beside the ring, so that only a trace touches them */
	unsigned mask;
	unsigned oldest;
	unsigned count;
};

/* With room for all that the engine may hold of so many ports. Returns false when out of memory. */
static inline bool held_mbufs_init(struct held_mbufs *held, unsigned ports)
{
	unsigned size = rte_align32pow2(ports) * CUCKOOFLOW_HOLD_MAX;

	*held = (struct held_mbufs){calloc(size, sizeof(*held->ring)),
	                            calloc(size, sizeof(*held->details)), size - 1};
	return held->ring && held->details;
}

static inline struct held_mbuf *held_mbufs_at(const struct held_mbufs *held, unsigned place)
{
	return &held->ring[(held->oldest + place) & held->mask];
}

/* NULL if the packet came without one. */
static inline struct cuckooflow_detail *held_mbufs_detail(const struct held_mbufs *held,
                                                          unsigned place)
{
	return held_mbufs_at(held, place)->has_detail
	               ? &held->details[(held->oldest + place) & held->mask]
	               : NULL;
}

/*
 * Takes the packets whose verdict is to hold out of `mbufs` and `verdicts`, and returns how many
 * are left. `details` may be NULL.
 */
static inline unsigned held_mbufs_take(struct held_mbufs *held, const struct stream *stream,
                                       struct rte_mbuf *mbufs[], uint8_t verdicts[],
                                       const struct cuckooflow_detail details[], unsigned count)
{
	unsigned left = 0;

	for (unsigned i = 0; i < count; i++) {
		if (verdicts[i] == CUCKOOFLOW_HOLD) {
			*held_mbufs_at(held, held->count) =
				(struct held_mbuf){mbufs[i], stream, details != NULL};
			if (details)
				*held_mbufs_detail(held, held->count) = details[i];
			held->count++;
		} else {
			mbufs[left] = mbufs[i];
			verdicts[left++] = verdicts[i];
		}
	}
	return left;
}

#endif
