/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * When to look at which entries. They go in blocks, by their numbers, and only the soonest deadline
 * of each block is kept, in a tournament tree. So a timer costs half a byte, needs no cancelling,
 * and entries that came together are dealt with together. Packets do not touch the tree: a block
 * that comes up may turn out to have only later deadlines.
 *
 * Contract: one thread at a time. Only deadlines_init() allocates.
 */
#ifndef FLOW_DEADLINES_H
#define FLOW_DEADLINES_H

#include <cuckoo/common.h>
#include <sys/param.h>

#include "packet/key.h"

#define NEVER UINT64_MAX
#define DEADLINE_BLOCK 16U
#define DEADLINE_LEVELS_MAX 11U /* for 2^32 entries */

/* Of the entries of both families. All zero is a tree that can hold none. */
struct deadlines {
	/*
	 * Each cell holds the soonest of eight in the level below, and level 0 has one for each
	 * block. They are inverted, so that memory which was never touched means never.
	 */
	uint64_t *levels[DEADLINE_LEVELS_MAX];
	unsigned height;
	size_t blocks; /* of each family */
};

struct due_block {
	enum ip_family family;
	uint32_t first; /* the number of its first entry */
	uint64_t others_at; /* no other block is due before this */
};

/* For entries numbered below `limit`. Returns false when out of memory. */
bool deadlines_init(struct deadlines *tree, size_t limit);
void deadlines_free(struct deadlines *tree);

static inline size_t deadlines_bytes(size_t entries)
{
	return entries * sizeof(uint64_t) * 8 / 7 / DEADLINE_BLOCK;
}

/* Makes sure that the entry's block comes up by then. */
void deadlines_lower(struct deadlines *tree, enum ip_family family, uint32_t number,
                     uint64_t deadline);
/* Replaces the deadline of the entry's block. */
void deadlines_set(struct deadlines *tree, enum ip_family family, uint32_t number,
                   uint64_t deadline);

static inline uint64_t deadlines_soonest(const struct deadlines *tree)
{
	return tree->height > 0 ? ~tree->levels[tree->height - 1][0] : NEVER;
}

/* The block that has that deadline, in a tree that has any. */
struct due_block deadlines_next_block(const struct deadlines *tree);

/* A delay of 0 is for ever. */
static inline uint64_t deadline_after(uint64_t time, uint64_t delay)
{
	return time + delay <= time ? NEVER : time + delay;
}

/* How a tree's owner looks at its entries. */
struct deadline_owner {
	/* Of a block, with NEVER for the places that are empty. */
	void (*read)(void *context, enum ip_family family, uint32_t first,
	             uint64_t deadlines[DEADLINE_BLOCK]);
	/* Deals with one that is due, and returns its next deadline. */
	uint64_t (*expire)(void *context, enum ip_family family, uint32_t number);
	void *context;
	/* A block waits at least this long for its next turn. With 0, entries go in order. */
	uint64_t pause;
};

/* Looks at up to `blocks` blocks that are due by `now`. Returns whether more are. */
bool deadlines_run(struct deadlines *tree, const struct deadline_owner *owner, uint64_t now,
                   size_t blocks);

#endif
