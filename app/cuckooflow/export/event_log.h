/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The latest events, as numbered lines of JSON. Each reader keeps its own place, so none can hold
 * up the thread that adds them. One reader is the thread that writes the file of --events.
 *
 * Contract: the control thread adds, and any thread may read. The lock is held only to copy a line.
 * The calls of the file are the control thread's, and only event_file_finish() waits for the disk.
 */
#ifndef APP_EVENT_LOG_H
#define APP_EVENT_LOG_H

#include <jansson.h>
#include <stdint.h>

struct event_log;
struct event_file;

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

/* Reports why, if it returns NULL. The others take NULL, for no file. */
struct event_file *event_file_open(const char *path, struct event_log *log);
/* Before the next event, opens the path anew if the file has been renamed. */
void event_file_reopen(struct event_file *file);
uint64_t event_file_lost(const struct event_file *file);
/* Writes what is left, and gives up on an output that takes too long. */
void event_file_finish(struct event_file *file);
void event_file_free(struct event_file *file);

#endif
