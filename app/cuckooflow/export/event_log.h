/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The latest events, as numbered lines of JSON. Each reader keeps its own place, so none can hold
 * up those that add them. It belongs to the control thread.
 */
#ifndef APP_EVENT_LOG_H
#define APP_EVENT_LOG_H

#include "exporter.h"

#define EVENTS_KEPT 10000U

/* Get one from calloc(), and set `exporter`, which gets each event too. */
struct event_log {
	struct exporter *exporter;
	uint64_t first; /* the number of the oldest event that is kept */
	uint64_t end; /* the number that the next one will get */
	size_t bytes;
	char *lines[EVENTS_KEPT]; /* NULL where memory ran out */
};

/* Takes `members` over. `time` is in microseconds since 1970, or 0 for now. */
void event_log_add(struct event_log *log, const char *event, uint64_t time, json_t *members);
/*
 * The line at `*cursor`, which must be before the end, and is moved on. In place of those that are
 * no longer kept comes one event `lost`. Free the line, which has no newline. NULL when out of
 * memory.
 */
char *event_log_read(const struct event_log *log, uint64_t *cursor);
/* NULL is allowed. */
void event_log_free(struct event_log *log);

#endif
