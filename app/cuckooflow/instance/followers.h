/* SPDX-License-Identifier: BSD-3-Clause */
/* The exports that are under way, each with the changes that it has yet to send. */
#ifndef APP_FOLLOWERS_H
#define APP_FOLLOWERS_H

#include "state/state_format.h"

#define FOLLOWER_BACKLOG_MAX (64U << 20)

struct follower {
	struct follower *next;
	struct state_block waiting; /* it takes no more once it is over the limit */
	bool stays; /* after the saved state. Only then does it get what traffic changes */
	bool lacks_configured; /* a step has added or changed any number of flows */
};

/* All zero is none. */
struct followers {
	struct follower *first;
	unsigned staying;

	/* They share one search, since the engine shows each change only once. */
	struct cuckooflow_walk search;
	uint64_t search_at;
	bool has_searched; /* so that what it finds now is news */
};

void followers_add(struct followers *followers, struct follower *follower);
void followers_remove(struct followers *followers, struct follower *follower);

void followers_note(struct followers *followers, const struct saved_flow *entry, bool by_traffic);
/* A removal that holds even where the flow has had later packets. */
void followers_note_removal(struct followers *followers, const struct cuckooflow_flow *flow);
void followers_note_step(struct followers *followers);

#endif
