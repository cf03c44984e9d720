/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A bounded queue and a thread before one destination, so that its troubles hold up nobody else.
 *
 * Contract: only the control thread calls these functions, or a thread that has excluded it.
 * They wait only where they say so, and they print all messages, one for each outage.
 */
#ifndef APP_EXPORT_THREAD_H
#define APP_EXPORT_THREAD_H

#include "destination.h"

struct export_thread;

/* Takes the destination over, even on failure. NULL, having reported why, on failure. */
struct export_thread *export_thread_create(struct destination *destination);
void export_thread_start(struct export_thread *self);

/* From here on, export_thread_take() waits for room while the destination makes progress. */
void export_thread_reopen(struct export_thread *self);
void export_thread_set_blocking(struct export_thread *self);
void export_thread_take(struct export_thread *self, const struct flow_record *record);
/* Sends on a part-filled batch, and reports an outage that has begun. */
void export_thread_poll(struct export_thread *self);

/* Says that no more records will come. It is apart so that outputs can drain side by side. */
void export_thread_close(struct export_thread *self);
/* After export_thread_close(): waits a bounded time for the last records, and counts the rest as
 * lost. */
void export_thread_drain(struct export_thread *self);

uint64_t export_thread_lost(const struct export_thread *self);
/* Whether the destination itself ever failed, as opposed to falling behind. */
bool export_thread_failed(const struct export_thread *self);
void export_thread_free(struct export_thread *self);

#endif
