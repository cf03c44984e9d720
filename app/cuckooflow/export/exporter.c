/* SPDX-License-Identifier: BSD-3-Clause */
/* Each destination has a bounded queue and a thread, so that its troubles hold up nobody else. */
#include "exporter.h"

#include <errno.h>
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
/* One record that gets through is no recovery, or a struggling output would flood the log. */
#define OUTAGE_OVER_AFTER (2 * (uint64_t)MICROS_PER_SECOND)

/* The counts are those of when trouble was last seen. */
struct outage {
	bool is_ongoing;
	uint64_t faults;
	uint64_t dropped;
	uint64_t delivered;
	uint64_t recovering_since;
};

struct output {
	struct destination *destination;
	sem_t wake; /* posted at the start, for each batch, and at the end */
	struct record_batch *queue[QUEUE_SIZE];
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
	struct outage outage;
};

struct exporter {
	struct output outputs[2];
	size_t count;
	bool loss_is_failure;
};

static size_t backlog(const struct output *output)
{
	return output->pushed - output->popped;
}

static void free_batch(struct record_batch *batch)
{
	free(batch->lines);
	free(batch);
}

static struct record_batch *pop(struct output *output)
{
	struct record_batch *batch = output->queue[output->popped % QUEUE_SIZE];

	output->popped++;
	return batch;
}

static void *run(void *argument)
{
	struct output *output = argument;
	struct destination *destination = output->destination;

	while (sem_wait(&output->wake) != 0)
		continue;
	if (destination->abandoned)
		return NULL;
	destination->idle(destination);
	while (!destination->abandoned) {
		const struct timespec until = time_in(CLOCK_MONOTONIC, IDLE_AFTER);
		struct record_batch *batch;

		if (sem_clockwait(&output->wake, CLOCK_MONOTONIC, &until) != 0) {
			destination->idle(destination);
			continue;
		}
		if (backlog(output) == 0)
			break;
		batch = pop(output);
		destination->write(destination, batch,
		                   !output->is_blocking && backlog(output) > BATCHES_MAX / 2);
		free_batch(batch);
	}
	destination->finish(destination);
	return NULL;
}

/* The thread inherits the control thread's CPUs, so it stays off those of the workers. */
static bool add_output(struct exporter *exporter, struct destination *destination)
{
	struct output *output = &exporter->outputs[exporter->count];
	int error;

	if (!destination)
		return false;
	exporter->count++;
	output->destination = destination;
	output->is_blocking = exporter->loss_is_failure;
	sem_init(&output->wake, 0, 0);
	error = start_quiet_thread(&output->thread, run, output);
	output->is_running = !error;
	if (error)
		report("cannot start a thread for %s: %s; check the limits on memory and processes",
		       destination->name, strerror(error));
	else
		pthread_setname_np(output->thread, "export");
	return !error;
}

struct exporter *exporter_open(const struct options *options, bool blocking)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	exporter->loss_is_failure = blocking;
	/* The collector comes first, so that an unknown host leaves no new file behind. */
	if ((!options->ipfix || add_output(exporter, collector_open(options))) &&
	    (!options->records || add_output(exporter, records_file_open(options))))
		return exporter;
	exporter_free(exporter);
	return NULL;
}

void exporter_start(struct exporter *exporter)
{
	for (size_t i = 0; i < exporter->count; i++) {
		struct destination *destination = exporter->outputs[i].destination;

		if (destination->start)
			destination->start(destination);
		sem_post(&exporter->outputs[i].wake);
	}
}

/* Turns a stream of troubles into one message for each outage. */
static void watch_outage(struct output *output)
{
	const struct destination *destination = output->destination;
	const uint64_t faults = destination->faults;
	struct outage *outage = &output->outage;
	const int error = faults != outage->faults ? destination->error : EAGAIN;

	if (faults != outage->faults || output->dropped != outage->dropped) {
		if (!outage->is_ongoing)
			report("cannot write records to %s: %s; %s", destination->name,
			       error == EAGAIN ? "it is not keeping up" : strerror(error),
			       destination->remedy(error));
		*outage = (struct outage){true, faults, output->dropped, destination->delivered};
	} else if (outage->is_ongoing && destination->delivered != outage->delivered) {
		if (outage->recovering_since == 0)
			outage->recovering_since = live_clock();
		outage->is_ongoing = live_clock() - outage->recovering_since < OUTAGE_OVER_AFTER;
	}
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

static void push(struct output *output)
{
	output->queue[output->pushed % QUEUE_SIZE] = output->filling;
	output->filling = NULL;
	output->pushed++;
	sem_post(&output->wake);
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
	} else {
		output->dropped += output->filling->count;
		free_batch(output->filling);
		output->filling = NULL;
	}
	watch_outage(output);
}

static void take(struct output *output, const struct flow_record *record, size_t label_size)
{
	struct record_batch *batch = output->filling;
	struct flow_record *copy;

	output->taken++;
	if (batch && (batch->count == RECORDS_A_BATCH ||
	              label_size > BATCH_LABEL_BYTES - batch->label_bytes)) {
		hand_over(output);
		batch = NULL;
	}
	if (!batch) {
		batch = output->filling = malloc(sizeof(*batch));
		if (!batch) {
			output->dropped++;
			return;
		}
		batch->count = batch->label_bytes = 0;
		batch->lines = NULL;
	}
	copy = &batch->records[batch->count++];
	/* The export thread had these lines last. */
	for (size_t at = 0; batch->count + AHEAD < RECORDS_A_BATCH && at < sizeof(*copy); at += 64)
		__builtin_prefetch((char *)(copy + AHEAD) + at, 1);
	*copy = *record;
	copy->label = memcpy(batch->labels + batch->label_bytes, record->label, label_size);
	batch->label_bytes += label_size;
}

void exporter_take(struct exporter *exporter, const struct flow_record *record)
{
	for (size_t i = 0; i < exporter->count; i++)
		take(&exporter->outputs[i], record, strlen(record->label) + 1);
}

void exporter_poll(struct exporter *exporter)
{
	for (size_t i = 0; i < exporter->count; i++) {
		struct output *output = &exporter->outputs[i];

		/* Behind a backlog it would leave no sooner, and use up a whole batch's room. */
		if (output->filling && backlog(output) == 0)
			hand_over(output);
		watch_outage(output);
	}
}

void exporter_reopen(struct exporter *exporter)
{
	for (size_t i = 0; i < exporter->count; i++)
		exporter->outputs[i].destination->should_reopen = true;
}

void exporter_set_blocking(struct exporter *exporter)
{
	for (size_t i = 0; i < exporter->count; i++)
		exporter->outputs[i].is_blocking = true;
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

static void abandon(struct output *output)
{
	if (atomic_exchange(&output->destination->abandoned, true))
		return;
	close_queue(output);
	ends_within(output, ABANDONING_MAX);
}

bool exporter_finish(struct exporter *exporter)
{
	bool good = true;

	/* First, so that the outputs drain side by side. */
	for (size_t i = 0; i < exporter->count; i++)
		close_queue(&exporter->outputs[i]);
	for (size_t i = 0; i < exporter->count; i++) {
		struct output *output = &exporter->outputs[i];
		const struct destination *destination = output->destination;

		while (!ends_within(output, IDLE_AFTER) && is_worth_waiting_for(output))
			continue;
		abandon(output);
		output->dropped = output->taken - destination->delivered - destination->lost;
		watch_outage(output);
		/* A file must not fail, though on live ports it may fall behind. */
		good &= !destination->format || (destination->faults == 0 && !output->is_running);
	}
	return good && (!exporter->loss_is_failure || exporter_lost(exporter) == 0);
}

uint64_t exporter_lost(const struct exporter *exporter)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < exporter->count; i++)
		lost += exporter->outputs[i].dropped + exporter->outputs[i].destination->lost;
	return lost;
}

void exporter_free(struct exporter *exporter)
{
	bool is_in_use = false;

	for (size_t i = 0; exporter && i < exporter->count; i++) {
		struct output *output = &exporter->outputs[i];

		abandon(output);
		if (!ends_within(output, 0)) {
			/* It may yet wake, so what it uses stays until the process ends. */
			pthread_detach(output->thread);
			is_in_use = true;
			continue;
		}
		output->destination->free(output->destination);
		while (backlog(output) > 0)
			free_batch(pop(output));
		sem_destroy(&output->wake);
	}
	if (!is_in_use)
		free(exporter);
}
