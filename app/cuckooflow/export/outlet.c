/* SPDX-License-Identifier: BSD-3-Clause */
#include "outlet.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop_signal.h"
#include "outage.h"
#include "record_queue.h"

#define BATCHES_MAX 1024U
/* A producer that can wait gains nothing from a backlog, and would have to drain it at the end. */
#define BATCHES_WHEN_PATIENT 16U

/* Destinations give up by themselves. This is for one stuck in the kernel, as on a hung mount. */
#define STUCK_SECONDS (3 * STALL_SECONDS)
/* How long a mere trickle may hold up the end of a run. */
#define ENDING_SECONDS_MAX 60U
#define ABANDONING_MAX (2 * MICROS_PER_SECOND)
#define JOIN_POLL 1000 /* microseconds */

struct outlet {
	struct destination *destination;
	struct record_queue queue;
	sem_t gate; /* holds the thread until the run starts, or is called off */

	/* Written by the control thread, and read by both. */
	atomic_bool patient;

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

static void *run(void *argument)
{
	struct outlet *outlet = argument;
	struct destination *destination = outlet->destination;
	struct record_queue *queue = &outlet->queue;

	while (sem_wait(&outlet->gate) != 0)
		continue;
	if (destination->abandoned)
		return NULL;
	destination->kind->idle(destination);
	while (!destination->abandoned && !(queue->closed && queue->length == 0)) {
		struct record_batch *batch = record_queue_pop(queue);
		bool hurry = !outlet->patient && queue->length > BATCHES_MAX / 2;

		if (batch)
			destination->kind->write(destination, batch->records, batch->count, hurry);
		else if (!queue->closed)
			destination->kind->idle(destination);
		free(batch);
	}
	destination->kind->finish(destination);
	return NULL;
}

/* The thread inherits the control thread's CPUs, so it stays off those of the workers. */
static int create_thread(struct outlet *outlet)
{
	sigset_t all;
	sigset_t before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&outlet->thread, NULL, run, outlet);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	outlet->running = !error;
	if (outlet->running)
		pthread_setname_np(outlet->thread, "export");
	return error;
}

struct outlet *outlet_create(struct destination *destination)
{
	struct outlet *outlet = calloc(1, sizeof(*outlet));
	int error = ENOMEM;

	if (outlet) {
		outlet->destination = destination;
		record_queue_init(&outlet->queue);
		sem_init(&outlet->gate, 0, 0);
		error = create_thread(outlet);
	}
	if (!error)
		return outlet;
	report("cannot start a thread for %s: %s; check the limits on memory and processes",
	       destination->name, strerror(error));
	if (outlet)
		outlet_free(outlet);
	else
		destination->kind->free(destination);
	return NULL;
}

void outlet_start(struct outlet *outlet)
{
	if (outlet->destination->kind->start)
		outlet->destination->kind->start(outlet->destination);
	sem_post(&outlet->gate);
}

void outlet_be_patient(struct outlet *outlet)
{
	outlet->patient = true;
}

static bool is_worth_waiting_for(struct outlet *outlet)
{
	uint64_t settled = outlet->destination->delivered + outlet->destination->lost;
	bool is_ending = outlet->queue.closed || stop_requested();

	if (settled != outlet->settled)
		outlet->stuck = (struct stopwatch){0};
	outlet->settled = settled;
	return stopwatch_seconds(&outlet->stuck) < STUCK_SECONDS &&
	       !(is_ending && stopwatch_seconds(&outlet->ending) >= ENDING_SECONDS_MAX);
}

static void hand_over(struct outlet *outlet)
{
	struct record_queue *queue = &outlet->queue;

	while (outlet->patient && queue->length >= BATCHES_WHEN_PATIENT &&
	       is_worth_waiting_for(outlet))
		record_queue_await_room(queue, BATCHES_WHEN_PATIENT);
	if (queue->length < BATCHES_MAX) {
		record_queue_push(queue, outlet->filling);
	} else {
		outlet->dropped += outlet->filling->count;
		free(outlet->filling);
	}
	outlet->filling = NULL;
	outage_watch(&outlet->outage, outlet->destination, outlet->dropped);
}

void outlet_take(struct outlet *outlet, const struct flow_record *record)
{
	outlet->taken++;
	if (outlet->filling && record_batch_add(outlet->filling, record))
		return;
	if (outlet->filling)
		hand_over(outlet);
	outlet->filling = record_batch_create();
	if (!outlet->filling || !record_batch_add(outlet->filling, record))
		outlet->dropped++;
}

void outlet_tend(struct outlet *outlet)
{
	/* Behind a backlog it would leave no sooner, and would use up a whole batch's room. */
	if (outlet->filling && outlet->queue.length == 0)
		hand_over(outlet);
	outage_watch(&outlet->outage, outlet->destination, outlet->dropped);
}

void outlet_close(struct outlet *outlet)
{
	if (outlet->filling)
		record_queue_push(&outlet->queue, outlet->filling);
	outlet->filling = NULL;
	record_queue_close(&outlet->queue);
}

static bool has_ended(struct outlet *outlet)
{
	if (outlet->running && pthread_tryjoin_np(outlet->thread, NULL) == 0)
		outlet->running = false;
	return !outlet->running;
}

static void abandon(struct outlet *outlet)
{
	uint64_t until = system_clock(CLOCK_MONOTONIC) + ABANDONING_MAX;

	if (atomic_exchange(&outlet->destination->abandoned, true))
		return;
	outlet_close(outlet);
	sem_post(&outlet->gate);
	while (!has_ended(outlet) && system_clock(CLOCK_MONOTONIC) < until)
		usleep(JOIN_POLL);
}

void outlet_drain(struct outlet *outlet)
{
	struct destination *destination = outlet->destination;

	while (!has_ended(outlet) && is_worth_waiting_for(outlet))
		usleep(JOIN_POLL);
	abandon(outlet);
	outlet->dropped = outlet->taken - destination->delivered - destination->lost;
	outage_watch(&outlet->outage, destination, outlet->dropped);
}

uint64_t outlet_lost(const struct outlet *outlet)
{
	return outlet->dropped + outlet->destination->lost;
}

bool outlet_failed(const struct outlet *outlet)
{
	return outlet->destination->faults > 0 || (outlet->queue.closed && outlet->running);
}

void outlet_free(struct outlet *outlet)
{
	abandon(outlet);
	if (!has_ended(outlet)) {
		/* It may yet wake, so what it uses stays until the process ends. */
		pthread_detach(outlet->thread);
		return;
	}
	outlet->destination->kind->free(outlet->destination);
	record_queue_destroy(&outlet->queue);
	sem_destroy(&outlet->gate);
	free(outlet);
}
