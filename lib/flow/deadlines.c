/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/deadlines.h"

#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#define FANOUT 8U
#define BLOCKS_MIN 64U

static bool widen(struct deadlines *tree, unsigned level, size_t cells)
{
	size_t size = RTE_ALIGN_CEIL(cells, FANOUT);
	uint64_t *wider;

	if (size <= tree->sizes[level])
		return true;
	wider = reallocarray(tree->levels[level], size, sizeof(*wider));
	if (!wider)
		return false;
	memset(wider + tree->sizes[level], 0xff, (size - tree->sizes[level]) * sizeof(*wider));
	tree->levels[level] = wider;
	tree->sizes[level] = size;
	return true;
}

bool deadlines_reserve(struct deadlines *tree, size_t count)
{
	uint64_t soonest = deadlines_soonest(tree);
	size_t cells[DEADLINE_LEVELS_MAX];
	unsigned height = 1;

	cells[0] = count / DEADLINE_BLOCK + 1;
	if (cells[0] <= tree->sizes[0])
		return true;
	cells[0] = RTE_ALIGN_CEIL(cells[0] + cells[0] / 8 + BLOCKS_MIN, FANOUT);
	for (; cells[height - 1] > 1; height++)
		cells[height] = (cells[height - 1] + FANOUT - 1) / FANOUT;
	/* From the top, so that after a failure every cell still has a parent. */
	for (unsigned level = height; level-- > 0;) {
		if (!widen(tree, level, cells[level]))
			return false;
	}
	while (tree->height < height)
		tree->levels[tree->height++][0] = soonest;
	return true;
}

void deadlines_free(struct deadlines *tree)
{
	for (unsigned level = 0; level < DEADLINE_LEVELS_MAX; level++)
		free(tree->levels[level]);
}

size_t deadlines_bytes(const struct deadlines *tree)
{
	size_t cells = 0;

	for (unsigned level = 0; level < tree->height; level++)
		cells += tree->sizes[level];
	return cells * sizeof(uint64_t);
}

void deadlines_lower(struct deadlines *tree, uint32_t number, uint64_t deadline)
{
	size_t at = number / DEADLINE_BLOCK;

	for (unsigned level = 0; level < tree->height && deadline < tree->levels[level][at];
	     level++, at /= FANOUT)
		tree->levels[level][at] = deadline;
}

void deadlines_set(struct deadlines *tree, uint32_t number, uint64_t deadline)
{
	size_t at = number / DEADLINE_BLOCK;

	for (unsigned level = 0; level < tree->height && deadline != tree->levels[level][at];
	     level++, at /= FANOUT) {
		const uint64_t *siblings = &tree->levels[level][at - at % FANOUT];

		tree->levels[level][at] = deadline;
		for (unsigned i = 0; i < FANOUT; i++)
			deadline = RTE_MIN(deadline, siblings[i]);
	}
}

struct due_block deadlines_next_block(const struct deadlines *tree)
{
	uint64_t soonest = deadlines_soonest(tree);
	uint64_t others_at = UINT64_MAX;
	size_t at = 0;

	for (unsigned level = tree->height - 1; level-- > 0;) {
		const uint64_t *children = &tree->levels[level][at * FANOUT];
		unsigned chosen = 0;

		for (unsigned i = FANOUT; i-- > 0;)
			chosen = children[i] == soonest ? i : chosen;
		for (unsigned i = 0; i < FANOUT; i++)
			others_at = RTE_MIN(others_at, i == chosen ? UINT64_MAX : children[i]);
		at = at * FANOUT + chosen;
	}
	return (struct due_block){(uint32_t)(at * DEADLINE_BLOCK), others_at};
}
