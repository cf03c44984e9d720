/* SPDX-License-Identifier: BSD-3-Clause */
#include "export_thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop_signal.h"
#include "memory/headroom.h"
#include "outage.h"
#include "record_queue.h"

#define BATCHES_MAX 1024U
/* A producer that can wait gains nothing from a backlog, and would have to drain it at the end. */
#define BATCHES_WHEN_BLOCKING 16U

/* Destinations give up by themselves. This is for one stuck in the kernel, as on a hung mount. */
#define STUCK_SECONDS (3 * STALL_SECONDS)
/* How long a mere trickle may hold up the end of a run. */
#define ENDING_SECONDS_MAX 60U
#define ABANDONING_MAX (2 * MICROS_PER_SECOND)
#define JOIN_POLL 1000 /* microseconds */

struct export_thread {
	struct destination *destination;
	struct record_queue queue;
	sem_t gate; /* holds the thread until the run starts, or is called off */

	/* Written by the control thread, and read by both. */
	atomic_bool blocking;

	/* Private to the control thread. */
	pthread_t thread;
	bool running;
	struct record_batch *filling;
	uint64_t taken;
	uint64_t dropped; /* never given to the destination */
	uint64_t settled; /* the destination's two counts together, when last seen to rise */
	struct stopwatch stuck;
	struct stopwatch ending;
	struct outage outage;
};

static const void *prepare(const struct destination *destination, struct record_batch *batch)
{
	if (!batch->prepared && destination->kind->prepare)
		batch->prepared =
			destination->kind->prepare(destination, batch->records, batch->count);
	return batch->prepared;
}

static void *run(void *argument)
{
	struct export_thread *self = argument;
	struct destination *destination = self->destination;
	struct record_queue *queue = &self->queue;

	while (sem_wait(&self->gate) != 0)
		continue;
	if (destination->abandoned)
		return NULL;
	destination->kind->idle(destination);
	while (!destination->abandoned && !(queue->closed && queue->length == 0)) {
		struct record_batch *batch = record_queue_pop(queue);
		bool hurry = !self->blocking && queue->length > BATCHES_MAX / 2;

		if (batch)
			destination->kind->write(destination, batch->records, batch->count,
			                         prepare(destination, batch), hurry);
		else if (!queue->closed)
			destination->kind->idle(destination);
		record_batch_free(batch);
	}
	destination->kind->finish(destination);
	return NULL;
}

/* The thread inherits the control thread's CPUs, so it stays off those of the workers. */
static int create_thread(struct export_thread *self)
{
	int error = start_quiet_thread(&self->thread, run, self);

	self->running = !error;
	if (self->running)
		pthread_setname_np(self->thread, "export");
	return error;
}

struct export_thread *export_thread_create(struct destination *destination)
{
	struct export_thread *self = calloc(1, sizeof(*self));
	int error = ENOMEM;

	if (self) {
		self->destination = destination;
		record_queue_init(&self->queue);
		sem_init(&self->gate, 0, 0);
		error = create_thread(self);
	}
	if (!error)
		return self;
	report("cannot start a thread for %s: %s; check the limits on memory and processes",
	       destination->name, strerror(error));
	if (self)
		export_thread_free(self);
	else
		destination->kind->free(destination);
	return NULL;
}

void export_thread_start(struct export_thread *self)
{
	if (self->destination->kind->start)
		self->destination->kind->start(self->destination);
	sem_post(&self->gate);
}

void export_thread_set_blocking(struct export_thread *self)
{
	self->blocking = true;
}

void export_thread_reopen(struct export_thread *self)
{
	self->destination->should_reopen = true;
}

static bool is_worth_waiting_for(struct export_thread *self)
{
	uint64_t settled = self->destination->delivered + self->destination->lost;
	bool is_ending = self->queue.closed || stop_requested();

	if (settled != self->settled)
		self->stuck = (struct stopwatch){0};
	self->settled = settled;
	return stopwatch_seconds(&self->stuck) < STUCK_SECONDS &&
	       !(is_ending && stopwatch_seconds(&self->ending) >= ENDING_SECONDS_MAX);
}

static void hand_over(struct export_thread *self)
{
	struct record_queue *queue = &self->queue;

	/* Time that would go in waiting takes work off the thread that is behind. */
	if (self->blocking && queue->length >= BATCHES_WHEN_BLOCKING)
		prepare(self->destination, self->filling);
	while (self->blocking && queue->length >= BATCHES_WHEN_BLOCKING &&
	       is_worth_waiting_for(self))
		record_queue_await_room(queue, BATCHES_WHEN_BLOCKING);
	if (queue->length < BATCHES_WHEN_BLOCKING ||
	    (queue->length < BATCHES_MAX && memory_has_room(sizeof(*self->filling)))) {
		record_queue_push(queue, self->filling);
	} else {
		self->dropped += self->filling->count;
		record_batch_free(self->filling);
	}
	self->filling = NULL;
	outage_watch(&self->outage, self->destination, self->dropped);
}

void export_thread_take(struct export_thread *self, const struct flow_record *record)
{
	self->taken++;
	if (self->filling && record_batch_add(self->filling, record))
		return;
	if (self->filling)
		hand_over(self);
	self->filling = record_batch_create();
	if (!self->filling || !record_batch_add(self->filling, record))
		self->dropped++;
}

void export_thread_poll(struct export_thread *self)
{
	/* Behind a backlog it would leave no sooner, and would use up a whole batch's room. */
	if (self->filling && self->queue.length == 0)
		hand_over(self);
	outage_watch(&self->outage, self->destination, self->dropped);
}

void export_thread_close(struct export_thread *self)
{
	if (self->filling)
		record_queue_push(&self->queue, self->filling);
	self->filling = NULL;
	record_queue_close(&self->queue);
}

static bool has_ended(struct export_thread *self)
{
	if (self->running && pthread_tryjoin_np(self->thread, NULL) == 0)
		self->running = false;
	return !self->running;
}

static void abandon(struct export_thread *self)
{
	uint64_t until = system_clock(CLOCK_MONOTONIC) + ABANDONING_MAX;

	if (atomic_exchange(&self->destination->abandoned, true))
		return;
	export_thread_close(self);
	sem_post(&self->gate);
	while (!has_ended(self) && system_clock(CLOCK_MONOTONIC) < until)
		usleep(JOIN_POLL);
}

void export_thread_drain(struct export_thread *self)
{
	struct destination *destination = self->destination;

	while (!has_ended(self) && is_worth_waiting_for(self))
		usleep(JOIN_POLL);
	abandon(self);
	self->dropped = self->taken - destination->delivered - destination->lost;
	outage_watch(&self->outage, destination, self->dropped);
}

uint64_t export_thread_lost(const struct export_thread *self)
{
	return self->dropped + self->destination->lost;
}

bool export_thread_failed(const struct export_thread *self)
{
	return self->destination->faults > 0 || (self->queue.closed && self->running);
}

void export_thread_free(struct export_thread *self)
{
	abandon(self);
	if (!has_ended(self)) {
		/* It may yet wake, so what it uses stays until the process ends. */
		pthread_detach(self->thread);
		return;
	}
	self->destination->kind->free(self->destination);
	record_queue_destroy(&self->queue);
	sem_destroy(&self->gate);
	free(self);
}
