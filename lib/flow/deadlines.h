/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * When to look at which flows. Entries go in blocks, by their numbers, and only the soonest
 * deadline of each block is kept, in a tournament tree. So a flow's timer costs half a byte, needs
 * no cancelling, and flows that came together are dealt with together. Control thread only.
 */
#ifndef FLOW_DEADLINES_H
#define FLOW_DEADLINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEADLINE_BLOCK 16U
#define DEADLINE_LEVELS_MAX 11U /* for 2^32 entries */

/* All zero is an empty tree. */
struct deadlines {
	/* Each cell holds the least of eight in the level below. Level 0 has one for each block. */
	uint64_t *levels[DEADLINE_LEVELS_MAX];
	size_t sizes[DEADLINE_LEVELS_MAX];
	unsigned height;
};

struct due_block {
	uint32_t first; /* the number of its first entry */
	uint64_t others_at; /* no other block is due before this */
};

/* Makes room for the entries numbered below `count`. Returns false when out of memory. */
bool deadlines_reserve(struct deadlines *tree, size_t count);
void deadlines_free(struct deadlines *tree);
size_t deadlines_bytes(const struct deadlines *tree);

/* Makes sure that the entry's block comes up by then. */
void deadlines_lower(struct deadlines *tree, uint32_t number, uint64_t deadline);
/* Replaces the deadline of the entry's block. UINT64_MAX is never. */
void deadlines_set(struct deadlines *tree, uint32_t number, uint64_t deadline);

static inline uint64_t deadlines_soonest(const struct deadlines *tree)
{
	return tree->height > 0 ? tree->levels[tree->height - 1][0] : UINT64_MAX;
}

/* The block that has that deadline, in a tree that has any. */
struct due_block deadlines_next_block(const struct deadlines *tree);

#endif
