/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Breadth-first search for the shortest chain of moves that frees a slot (Li, Andersen, Kaminsky
 * and Freedman, EuroSys 2014). It knows buckets only through the operations that it is given.
 * Writer only.
 */
#ifndef CUCKOO_SEARCH_H
#define CUCKOO_SEARCH_H

#include "base.h"

#define SEARCH_EXITS_MAX 24U /* moves out of one bucket */
#define SEARCH_BUDGET_DEFAULT 2048U
#define SEARCH_BUDGET_MAX (1U << 24)

/* The occupant of `slot` in the parent's bucket could move to `bucket`, its choice `choice`. */
struct cuckoo_hop {
	uint32_t bucket;
	uint32_t parent;
	uint8_t slot;
	uint8_t choice;
};

struct cuckoo_search_ops {
	bool (*has_room)(const void *owner, uint32_t bucket);
	/* Lists every move out of a full bucket, leaving `parent` to the search. */
	unsigned (*exits)(const void *owner, uint32_t bucket, struct cuckoo_hop *hops);
	void (*move)(void *owner, uint32_t from, const struct cuckoo_hop *hop);
};

struct cuckoo_search {
	struct cuckoo_hop *queue; /* for the budget, and one more bucket's exits */
	uint32_t budget;
	uint64_t moves;
};

/*
 * Frees a slot in one of `buckets` and returns its position in that array. The whole chain is
 * found before anything moves, so -ENOSPC changes nothing.
 */
int cuckoo_make_room(struct cuckoo_search *search, const struct cuckoo_search_ops *ops, void *owner,
                     const uint32_t *buckets, unsigned count);

#endif
