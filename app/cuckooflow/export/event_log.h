/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The latest events, as numbered lines of JSON. Each reader keeps its own place, so none can hold
 * up the thread that adds them.
 *
 * Contract: the control thread adds, and any thread may read. The lock is held only to copy a line.
 */
#ifndef APP_EVENT_LOG_H
#define APP_EVENT_LOG_H

#include <jansson.h>
#include <stdint.h>

struct event_log;

/* NULL when out of memory. */
struct event_log *event_log_create(void);
void event_log_free(struct event_log *log);

/* Takes `members` over. `time` is in microseconds since 1970, or 0 for now. */
void event_log_add(struct event_log *log, const char *event, uint64_t time, json_t *members);

/* The number of the oldest event that is kept, and the number that the next one will get. */
uint64_t event_log_first(struct event_log *log);
uint64_t event_log_end(struct event_log *log);

/*
 * The line at `*cursor`, which must be before the end, and is moved on. In place of those that are
 * no longer kept comes one event `lost`, and `*lost` gets their count. Free the line, which has no
 * newline. NULL when out of memory.
 */
char *event_log_read(struct event_log *log, uint64_t *cursor, uint64_t *lost);

#endif
