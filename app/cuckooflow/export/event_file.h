/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The file of --events, which a thread of its own writes from the event log.
 *
 * Contract: the control thread makes every call, and only event_file_finish() waits for the disk.
 * All but the first take NULL, for no file.
 */
#ifndef APP_EVENT_FILE_H
#define APP_EVENT_FILE_H

#include "event_log.h"

struct event_file;

/* Reports why, if it returns NULL. */
struct event_file *event_file_open(const char *path, struct event_log *log);
/* Before the next event, opens the path anew if the file has been renamed. */
void event_file_reopen(struct event_file *file);
uint64_t event_file_lost(const struct event_file *file);
/* Writes what is left, and gives up on an output that takes too long. */
void event_file_finish(struct event_file *file);
void event_file_free(struct event_file *file);

#endif
