/* SPDX-License-Identifier: BSD-3-Clause */
/* Each destination has a bounded queue and a thread, so that its troubles hold up nobody else. */
#include "exporter.h"

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/stop_signal.h"
#include "destination.h"
#include "memory/headroom.h"

#define BATCHES_MAX 1024U
#define QUEUE_SIZE (BATCHES_MAX + 1) /* the last batch always has a place */
/* A producer that can wait gains nothing from a backlog, and would have to drain it at the end. */
#define BATCHES_WHEN_BLOCKING 32U
/* From this backlog on, such a producer formats its batches itself, so that both cores work. */
#define BATCHES_BEFORE_HELPING 4U
#define AHEAD 16U /* records */

#define NAP 1000U /* microseconds */
#define IDLE_AFTER (MICROS_PER_SECOND / 10)
/* Destinations give up by themselves. This is for one stuck in the kernel, as on a hung mount. */
#define STUCK_SECONDS (3 * STALL_SECONDS)
/* How long a mere trickle may hold up the end of a run. */
#define ENDING_SECONDS_MAX 60U
#define ABANDONING_MAX (2 * (uint64_t)MICROS_PER_SECOND)

struct output {
	struct destination *destination;
	sem_t wake; /* posted for each push, and once more at the end */
	struct record_batch *queue[QUEUE_SIZE]; /* the first is NULL, and stands for the start */
	atomic_size_t popped; /* written by the export thread */
	atomic_size_t pushed; /* these two by the control thread */
	atomic_bool is_blocking;

	/* Private to the control thread. */
	pthread_t thread;
	bool is_running;
	bool is_closed;
	struct record_batch *filling;
	uint64_t taken;
	uint64_t dropped; /* never given to the destination */
	uint64_t settled; /* the destination's two counts together, when last seen to rise */
	struct stopwatch stuck;
	struct stopwatch ending;
};

struct exporter {
	struct output outputs[3];
	struct output *events; /* those before it take records */
	struct output *end;
	bool loss_is_failure;
};

static size_t backlog(const struct output *output)
{
	return output->pushed - output->popped;
}

static void free_batch(struct record_batch *batch)
{
	if (batch)
		free(batch->lines);
	free(batch);
}

static void *run(void *argument)
{
	struct output *output = argument;
	struct destination *destination = output->destination;

	for (;;) {
		const struct timespec until = time_in(CLOCK_MONOTONIC, IDLE_AFTER);
		struct record_batch *batch = NULL;

		if (sem_clockwait(&output->wake, CLOCK_MONOTONIC, &until) == 0) {
			if (backlog(output) == 0)
				break;
			batch = output->queue[output->popped % QUEUE_SIZE];
			output->popped++;
		}
		if (output->popped > 0 && !destination->abandoned)
			destination->write(destination, batch,
			                   !output->is_blocking &&
			                           backlog(output) > BATCHES_MAX / 2);
		free_batch(batch);
	}
	destination->close(destination);
	return NULL;
}

/* The thread inherits the control thread's CPUs, so it stays off those of the workers. */
static bool add_output(struct exporter *exporter, struct destination *destination, bool blocking)
{
	struct output *output = exporter->end;
	int error;

	if (!destination)
		return false;
	exporter->end++;
	output->destination = destination;
	output->is_blocking = blocking;
	sem_init(&output->wake, 0, 0);
	error = start_quiet_thread(&output->thread, run, output);
	if (error) {
		report("cannot start a thread for %s: %s; check the limits on memory and processes",
		       destination->name, strerror(error));
		destination->close(destination);
		return false;
	}
	output->is_running = true;
	pthread_setname_np(output->thread, "export");
	return true;
}

struct exporter *exporter_open(const struct options *options, bool blocking)
{
	struct exporter *self = calloc(1, sizeof(*self));

	if (!self) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	self->loss_is_failure = blocking;
	self->end = self->outputs;
	self->events = self->outputs + (options->ipfix != NULL) + (options->records != NULL);
	/* The collector comes first, so that an unknown host leaves no new file behind. */
	if ((!options->ipfix || add_output(self, collector_open(options), blocking)) &&
	    (!options->records || add_output(self, records_file_open(options), blocking)) &&
	    (!options->events || add_output(self, events_file_open(options->events), false)))
		return self;
	exporter_free(self);
	return NULL;
}

static void push(struct output *output)
{
	output->queue[output->pushed % QUEUE_SIZE] = output->filling;
	output->filling = NULL;
	output->pushed++;
	sem_post(&output->wake);
}

void exporter_start(struct exporter *exporter)
{
	for (struct output *output = exporter->outputs; output < exporter->end; output++)
		push(output);
}

static bool is_worth_waiting_for(struct output *output)
{
	uint64_t settled = output->destination->delivered + output->destination->lost;
	bool is_ending = output->is_closed || stop_requested();

	if (settled != output->settled)
		output->stuck = (struct stopwatch){0};
	output->settled = settled;
	return stopwatch_seconds(&output->stuck) < STUCK_SECONDS &&
	       !(is_ending && stopwatch_seconds(&output->ending) >= ENDING_SECONDS_MAX);
}

static void drop(struct output *output, uint64_t count, int error)
{
	output->dropped += count;
	if (count > 0)
		destination_complain(output->destination, error);
}

static void hand_over(struct output *output)
{
	const struct record_format *format = output->destination->format;

	if (output->is_blocking && format && backlog(output) >= BATCHES_BEFORE_HELPING)
		record_batch_format(output->filling, *format);
	while (output->is_blocking && backlog(output) >= BATCHES_WHEN_BLOCKING &&
	       is_worth_waiting_for(output))
		usleep(NAP);
	if (backlog(output) < BATCHES_WHEN_BLOCKING ||
	    (backlog(output) < BATCHES_MAX && memory_has_room(sizeof(*output->filling)))) {
		push(output);
		return;
	}
	drop(output, output->filling->count, EAGAIN);
	free_batch(output->filling);
	output->filling = NULL;
}

/* The batch for one more record or event, with so many bytes of text. NULL when out of memory. */
static inline struct record_batch *batch_for(struct output *output, size_t text_size)
{
	struct record_batch *batch = output->filling;

	output->taken++;
	if (batch && batch->count < RECORDS_A_BATCH &&
	    batch->text_bytes + text_size <= BATCH_TEXT_BYTES)
		return batch;
	if (batch)
		hand_over(output);
	batch = output->filling = malloc(sizeof(*batch));
	if (batch) {
		batch->count = batch->text_bytes = batch->starts[0] = 0;
		batch->lines = NULL;
	}
	return batch;
}

void exporter_take(struct exporter *exporter, const struct flow_record *record)
{
	const size_t label_size = strlen(record->label) + 1;

	for (struct output *output = exporter->outputs; output < exporter->events; output++) {
		struct record_batch *batch = batch_for(output, label_size);
		struct flow_record *copy;

		if (!batch) {
			drop(output, 1, ENOMEM);
			continue;
		}
		copy = &batch->records[batch->count++];
		/* The export thread had these lines last. */
		for (size_t at = 0; batch->count + AHEAD < RECORDS_A_BATCH && at < sizeof(*copy);
		     at += 64)
			__builtin_prefetch((char *)(copy + AHEAD) + at, 1);
		*copy = *record;
		copy->label = memcpy(batch->labels + batch->text_bytes, record->label, label_size);
		batch->text_bytes += label_size;
	}
}

void exporter_take_event(struct exporter *exporter, const char *line)
{
	const size_t size = line ? strlen(line) + 1 : 0;
	struct record_batch *batch;
	char *lines;

	if (exporter->events == exporter->end)
		return;
	batch = batch_for(exporter->events, size);
	lines = batch && line ? realloc(batch->lines, batch->text_bytes + size) : NULL;
	if (!lines) {
		drop(exporter->events, 1, ENOMEM);
		return;
	}
	*stpcpy(lines + batch->text_bytes, line) = '\n';
	batch->lines = lines;
	batch->starts[++batch->count] = batch->text_bytes += size;
}

void exporter_poll(struct exporter *exporter)
{
	for (struct output *output = exporter->outputs; output < exporter->end; output++) {
		/* Behind a backlog it would leave no sooner, and use up a whole batch's room. */
		if (output->filling && backlog(output) == 0)
			push(output);
	}
}

void exporter_reopen(struct exporter *exporter)
{
	for (struct output *output = exporter->outputs; output < exporter->end; output++)
		output->destination->should_reopen = true;
}

void exporter_set_blocking(struct exporter *exporter)
{
	for (struct output *output = exporter->outputs; output < exporter->events; output++)
		output->is_blocking = true;
}

static void close_queue(struct output *output)
{
	if (output->filling)
		push(output);
	output->is_closed = true;
	sem_post(&output->wake);
}

static bool ends_within(struct output *output, uint64_t micros)
{
	if (output->is_running && join_within(output->thread, micros))
		output->is_running = false;
	return !output->is_running;
}

/* Returns whether its thread has ended. */
static bool abandon(struct output *output)
{
	const bool is_first = !atomic_exchange(&output->destination->abandoned, true);

	close_queue(output);
	return ends_within(output, is_first ? ABANDONING_MAX : 0);
}

bool exporter_finish(struct exporter *exporter)
{
	bool good = true;

	for (struct output *output = exporter->outputs; output < exporter->end; output++)
		close_queue(output);
	/* Side by side, or the times that each may take would add up. */
	for (bool waits = true; waits;) {
		waits = false;
		for (struct output *output = exporter->outputs; output < exporter->end; output++)
			waits |= !ends_within(output, NAP) && is_worth_waiting_for(output);
	}
	for (struct output *output = exporter->outputs; output < exporter->end; output++) {
		const struct destination *destination = output->destination;
		const bool has_ended = abandon(output);

		drop(output,
		     output->taken - output->dropped - destination->delivered - destination->lost,
		     EAGAIN);
		/* A file of records must not fail, though on live ports it may fall behind. */
		good &= !destination->format || (has_ended && !destination->has_failed);
	}
	return good && (!exporter->loss_is_failure || exporter_lost(exporter).records == 0);
}

struct export_losses exporter_lost(const struct exporter *exporter)
{
	struct export_losses lost = {0};

	for (const struct output *output = exporter->outputs; output < exporter->end; output++)
		*(output < exporter->events ? &lost.records : &lost.events) +=
			output->dropped + output->destination->lost;
	return lost;
}

void exporter_free(struct exporter *exporter)
{
	bool is_in_use = false;

	if (!exporter)
		return;
	for (struct output *output = exporter->outputs; output < exporter->end; output++) {
		if (abandon(output)) {
			free(output->destination);
			sem_destroy(&output->wake);
		} else {
			/* It may yet wake, so what it uses stays until the process ends. */
			pthread_detach(output->thread);
			is_in_use = true;
		}
	}
	if (!is_in_use)
		free(exporter);
}
