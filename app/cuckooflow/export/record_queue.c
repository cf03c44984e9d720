/* SPDX-License-Identifier: BSD-3-Clause */
#include "record_queue.h"

#include <stdlib.h>

#include "base/clock.h"

#define WAIT_MAX (MICROS_PER_SECOND / 10)

struct record_batch *record_batch_create(void)
{
	struct record_batch *batch = malloc(sizeof(*batch));

	if (batch) {
		batch->count = batch->text_bytes = 0;
		batch->prepared = NULL;
	}
	return batch;
}

void record_batch_free(struct record_batch *batch)
{
	if (batch)
		free(batch->prepared);
	free(batch);
}

bool record_batch_add(struct record_batch *batch, const struct flow_record *record)
{
	size_t label_size = strlen(record->label) + 1;
	struct flow_record *copy = &batch->records[batch->count];
	char *text = batch->text + batch->text_bytes;

	if (batch->count == RECORDS_A_BATCH || label_size > BATCH_TEXT_BYTES - batch->text_bytes)
		return false;
	/* The export thread had these lines last. */
	for (size_t at = 0; batch->count + 8 < RECORDS_A_BATCH && at < sizeof(*copy); at += 64)
		__builtin_prefetch((char *)(copy + 8) + at, 1);
	*copy = *record;
	copy->label = memcpy(text, record->label, label_size);
	batch->text_bytes += label_size;
	batch->count++;
	return true;
}

void record_queue_init(struct record_queue *queue)
{
	pthread_condattr_t attributes;

	*queue = (struct record_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
	STAILQ_INIT(&queue->batches);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->changed, &attributes);
	pthread_condattr_destroy(&attributes);
}

void record_queue_destroy(struct record_queue *queue)
{
	while (queue->length > 0)
		record_batch_free(record_queue_pop(queue));
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
}

static void await_change(struct record_queue *queue)
{
	uint64_t until = system_clock(CLOCK_MONOTONIC) + WAIT_MAX;

	pthread_cond_timedwait(&queue->changed, &queue->lock,
	                       &(struct timespec){(time_t)(until / MICROS_PER_SECOND),
	                                          (long)(until % MICROS_PER_SECOND * 1000)});
}

static void unlock_changed(struct record_queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
}

void record_queue_push(struct record_queue *queue, struct record_batch *batch)
{
	pthread_mutex_lock(&queue->lock);
	STAILQ_INSERT_TAIL(&queue->batches, batch, link);
	queue->length++;
	unlock_changed(queue);
}

void record_queue_await_room(struct record_queue *queue, size_t length)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->length >= length)
		await_change(queue);
	pthread_mutex_unlock(&queue->lock);
}

void record_queue_close(struct record_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	unlock_changed(queue);
}

struct record_batch *record_queue_pop(struct record_queue *queue)
{
	struct record_batch *batch;

	pthread_mutex_lock(&queue->lock);
	if (queue->length == 0 && !queue->closed)
		await_change(queue);
	batch = STAILQ_FIRST(&queue->batches);
	if (batch) {
		STAILQ_REMOVE_HEAD(&queue->batches, link);
		queue->length--;
	}
	unlock_changed(queue);
	return batch;
}
