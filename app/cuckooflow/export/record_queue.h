/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Batches of records on their way from one thread to another. Memory follows the backlog.
 *
 * Contract: one producer and one consumer. A batch belongs to whichever holds it, until
 * record_batch_free(). The lock is never held across input or output.
 */
#ifndef APP_RECORD_QUEUE_H
#define APP_RECORD_QUEUE_H

#include <pthread.h>
#include <sys/queue.h>

#include "destination.h"

struct record_batch {
	STAILQ_ENTRY(record_batch) link;
	size_t count;
	size_t text_bytes;
	void *prepared; /* by its destination's prepare(), or NULL */
	struct flow_record records[RECORDS_A_BATCH];
	char text[BATCH_TEXT_BYTES]; /* their actions and labels */
};

/* Both threads write it, under the lock. */
struct record_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	STAILQ_HEAD(, record_batch) batches;
	atomic_size_t length; /* may be read without the lock */
	atomic_bool closed; /* likewise; written by the producer */
};

/* NULL if out of memory. */
struct record_batch *record_batch_create(void);
/* NULL is allowed. */
void record_batch_free(struct record_batch *batch);
/* Copies the record and its texts. Returns false if there is no room. */
bool record_batch_add(struct record_batch *batch, const struct flow_record *record);

void record_queue_init(struct record_queue *queue);
void record_queue_destroy(struct record_queue *queue);

void record_queue_push(struct record_queue *queue, struct record_batch *batch);
/* Waits a tenth of a second at most for the queue to be shorter than `length`. */
void record_queue_await_room(struct record_queue *queue, size_t length);
/* Says that nothing more will be pushed. */
void record_queue_close(struct record_queue *queue);

/* NULL if nothing came within a tenth of a second, or nothing more will. */
struct record_batch *record_queue_pop(struct record_queue *queue);

#endif
