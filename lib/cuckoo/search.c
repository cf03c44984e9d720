/* SPDX-License-Identifier: BSD-3-Clause */
#include "search.h"

#include <errno.h>

int cuckoo_make_room(struct cuckoo_search *search, const struct cuckoo_search_ops *ops, void *owner,
                     const uint32_t *buckets, unsigned count)
{
	struct cuckoo_hop *queue = search->queue;
	uint32_t queued = count;
	uint32_t expanded = 0;
	uint32_t at = 0;

	for (unsigned i = 0; i < count; i++)
		queue[i].bucket = buckets[i];

	/* Visited buckets need no record: the first chain found is a shortest, so has no loop. */
	while (!ops->has_room(owner, queue[at].bucket)) {
		if (++at >= search->budget && at >= count)
			return -ENOSPC;
		if (at < queued)
			continue;
		unsigned exits = ops->exits(owner, queue[expanded].bucket, &queue[queued]);

		while (exits--)
			queue[queued++].parent = expanded;
		expanded++;
	}

	/* From the free end backwards, so that every item has a slot at every instant. */
	for (; at >= count; at = queue[at].parent) {
		ops->move(owner, queue[queue[at].parent].bucket, &queue[at]);
		search->moves++;
	}
	return (int)at;
}
