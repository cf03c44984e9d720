/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fills a timeline from an engine: packet by packet if it is offline, and from its statistics if it
 * is live, which costs the workers nothing. Every call is one of the engine's control thread.
 */
#ifndef APP_TIMELINE_FEED_H
#define APP_TIMELINE_FEED_H

#include <cuckooflow.h>

#include "timeline.h"

struct timeline_feed {
	struct report_timeline timeline;
	struct cuckooflow *engine;
	uint64_t reloads; /* the statistic, as it was when the deciders got their numbers */

	/* Offline, a packet waits for the next, which tells whether its time is a stray. */
	struct cuckooflow_detail waiting;
	uint64_t waiting_time;
	uint64_t previous_time;
	bool has_waiting;

	/* Live: what the last sample saw. */
	uint64_t sampled_at;
	uint64_t packets[TIMELINE_VERDICTS];
	uint64_t bytes[TIMELINE_VERDICTS];
	uint64_t *decided; /* packets by decider */
	uint32_t decider_count;
};

/* NULL when out of memory. */
struct timeline_feed *timeline_feed_create(struct cuckooflow *engine, bool is_live);
void timeline_feed_free(struct timeline_feed *feed);

/* Offline: each burst once it has been classified, with `details`, and at the end a flush. */
void timeline_feed_burst(struct timeline_feed *feed, const struct cuckooflow_burst *burst);
void timeline_feed_flush(struct timeline_feed *feed);

/* Live: poll often, and take a last sample once the workers have stopped. */
void timeline_feed_poll(struct timeline_feed *feed, uint64_t calendar_time);
void timeline_feed_sample(struct timeline_feed *feed, uint64_t calendar_time);

#endif
