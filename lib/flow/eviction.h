/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which flow of a stateful shard gives way in a full table: a closed one; the oldest that is not
 * established; one of a source that holds over a sixteenth of the table; or one that has long been
 * idle. The first two kinds wait in queues. A survey of a few entries finds the others.
 *
 * Contract: that of shard.h.
 */
#ifndef FLOW_EVICTION_H
#define FLOW_EVICTION_H

#include "flow/learned_flow.h"

#define SURVEY_SIZE 128U

enum queue {
	QUEUE_NONE,
	QUEUE_CLOSED,
	QUEUE_UNESTABLISHED,
	QUEUES,
};

/* A link is 0, or an entry's number plus 1 above its family. */
struct eviction {
	const struct pool *entries[FAMILY_COUNT]; /* the shard's */
	const struct learned_extensions *extensions;

	uint32_t oldest[QUEUES];
	uint32_t newest[QUEUES];
	uint32_t queued; /* in them all */

	uint32_t links[SURVEY_SIZE]; /* of the latest survey's flows that have yet to be tried */
	unsigned left;
	unsigned hogs; /* the last so many of those are the greatest source's */
	uint64_t hog;
	uint64_t next_survey; /* the time before which it would find no more */
	uint32_t turn;
};

static inline enum queue queue_of(enum phase phase)
{
	if (phase >= PHASE_CLOSED)
		return QUEUE_CLOSED;
	return phase == PHASE_UNANSWERED || phase == PHASE_ANSWERED ? QUEUE_UNESTABLISHED
	                                                            : QUEUE_NONE;
}

/* Takes the flow out of one queue, and puts it at the end of another. */
void eviction_move(struct eviction *self, struct learned_ref ref, enum queue from, enum queue to);
/* The first of the queues. */
struct learned_ref eviction_first(const struct eviction *self);
/* The same, or else an established flow, to make room for one with this stored key. */
struct learned_ref eviction_choose(struct eviction *self, const void *key, enum ip_family family,
                                   bool reversed, uint64_t now);
/* In its queue, or NULL. */
struct learned_flow *eviction_next(const struct eviction *self, const struct learned_flow *flow);

#endif
