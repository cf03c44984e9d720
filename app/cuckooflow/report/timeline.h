/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An engine's traffic by verdict over time, and its drops by decider, in a bounded number of equal
 * buckets that widen as the span grows. It is filled packet by packet if the engine is offline, and
 * from its statistics if it is live, which costs the workers nothing. Every call is one of the
 * engine's control thread.
 */
#ifndef APP_REPORT_TIMELINE_H
#define APP_REPORT_TIMELINE_H

#include <cuckooflow.h>
#include <jansson.h>

/* NULL when out of memory. */
struct timeline *timeline_create(struct cuckooflow *engine, bool is_live);
void timeline_free(struct timeline *timeline);

/* Offline: each burst once it has been classified, with `details`. Times may come in any order. */
void timeline_add_burst(struct timeline *timeline, const struct cuckooflow_burst *burst);
/* Live: often. */
void timeline_poll(struct timeline *timeline);

/* Brings it up to now. Sets the members `first` and `last` of `run`. */
json_t *timeline_to_json(struct timeline *timeline, json_t *run);

#endif
