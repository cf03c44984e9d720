/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/deadlines.h"

#include <stdlib.h>

#define FANOUT 8U

bool deadlines_init(struct deadlines *tree, size_t limit)
{
	size_t starts[DEADLINE_LEVELS_MAX + 1] = {0};
	unsigned height = 0;

	*tree = (struct deadlines){.blocks = limit / DEADLINE_BLOCK + 1};
	for (size_t cells = FAMILY_COUNT * tree->blocks;; cells = howmany(cells, FANOUT)) {
		starts[height + 1] = starts[height] + roundup(cells, FANOUT);
		height++;
		if (cells == 1)
			break;
	}
	tree->levels[0] = calloc(starts[height], sizeof(uint64_t));
	for (; tree->levels[0] && tree->height < height; tree->height++)
		tree->levels[tree->height] = tree->levels[0] + starts[tree->height];
	return tree->height > 0;
}

void deadlines_free(struct deadlines *tree)
{
	free(tree->levels[0]);
}

void deadlines_lower(struct deadlines *tree, enum ip_family family, uint32_t number,
                     uint64_t deadline)
{
	size_t at = family * tree->blocks + number / DEADLINE_BLOCK;

	for (unsigned level = 0; level < tree->height && ~deadline > tree->levels[level][at];
	     level++, at /= FANOUT)
		tree->levels[level][at] = ~deadline;
}

void deadlines_set(struct deadlines *tree, enum ip_family family, uint32_t number,
                   uint64_t deadline)
{
	size_t at = family * tree->blocks + number / DEADLINE_BLOCK;
	uint64_t cell = ~deadline;

	for (unsigned level = 0; level < tree->height && cell != tree->levels[level][at];
	     level++, at /= FANOUT) {
		const uint64_t *siblings = &tree->levels[level][at - at % FANOUT];

		tree->levels[level][at] = cell;
		for (unsigned i = 0; i < FANOUT; i++)
			cell = MAX(cell, siblings[i]);
	}
}

struct due_block deadlines_next_block(const struct deadlines *tree)
{
	const uint64_t soonest = ~deadlines_soonest(tree);
	uint64_t others = 0;
	size_t at = 0;

	for (unsigned level = tree->height - 1; level-- > 0;) {
		const uint64_t *children = &tree->levels[level][at * FANOUT];
		unsigned chosen = 0;

		for (unsigned i = FANOUT; i-- > 0;)
			chosen = children[i] == soonest ? i : chosen;
		for (unsigned i = 0; i < FANOUT; i++)
			others = MAX(others, i == chosen ? 0 : children[i]);
		at = at * FANOUT + chosen;
	}
	return (struct due_block){
		at >= tree->blocks,
		(uint32_t)(at < tree->blocks ? at : at - tree->blocks) * DEADLINE_BLOCK, ~others};
}

static unsigned soonest_of(const uint64_t deadlines[DEADLINE_BLOCK])
{
	uint64_t least = deadlines[0];
	unsigned soonest = 0;

	for (unsigned i = 1; i < DEADLINE_BLOCK; i++) {
		soonest = deadlines[i] < least ? i : soonest;
		least = MIN(least, deadlines[i]);
	}
	return soonest;
}

bool deadlines_run(struct deadlines *tree, const struct deadline_owner *owner, uint64_t now,
                   size_t blocks)
{
	now = MIN(now, NEVER - 1);
	for (; blocks > 0 && deadlines_soonest(tree) <= now; blocks--) {
		const struct due_block block = deadlines_next_block(tree);
		const uint64_t limit = owner->pause ? now : MIN(now, block.others_at);
		uint64_t deadlines[DEADLINE_BLOCK];
		unsigned i;

		owner->read(owner->context, block.family, block.first, deadlines);
		for (i = 0; owner->pause && i < DEADLINE_BLOCK; i++) {
			if (deadlines[i] <= limit)
				deadlines[i] = owner->expire(owner->context, block.family,
				                             block.first + i);
		}
		while (deadlines[i = soonest_of(deadlines)] <= limit)
			deadlines[i] = owner->expire(owner->context, block.family, block.first + i);
		deadlines_set(tree, block.family, block.first,
		              owner->pause ? MAX(deadlines[i], now + owner->pause) : deadlines[i]);
	}
	return deadlines_soonest(tree) <= now;
}
