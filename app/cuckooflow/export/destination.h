/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A place that records or events go to, and the account of what became of them.
 *
 * Contract: the control thread opens a destination. From then on only its own thread calls it, and
 * each call must return in bounded time. Every record that it is given ends up, by the end of
 * close(), in one of the two counts.
 */
#ifndef APP_DESTINATION_H
#define APP_DESTINATION_H

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "record.h"

/* A destination that takes nothing for this long is given up on, until it takes something. */
#define STALL_SECONDS 5U
#define STOPWATCH_GAP_MAX (MICROS_PER_SECOND / 4)
#define MOMENT_MILLISECONDS 5
/* One record that gets through is no recovery, or a struggling output would flood the log. */
#define OUTAGE_OVER_AFTER (2 * (uint64_t)MICROS_PER_SECOND)
#define NOT_RECOVERING UINT64_MAX

/*
 * Measures a wait that reads it several times a second. It leaves out long gaps between readings,
 * so that a pipeline which was suspended and resumed is not taken for a dead output. Zero it to
 * reset it. The first reading starts it.
 */
struct stopwatch {
	uint64_t read_at;
	uint64_t elapsed;
};

static inline uint64_t stopwatch_seconds(struct stopwatch *watch)
{
	uint64_t now = live_clock();
	uint64_t gap = watch->read_at ? now - watch->read_at : 0;

	watch->elapsed += gap < STOPWATCH_GAP_MAX ? gap : STOPWATCH_GAP_MAX;
	watch->read_at = now;
	return watch->elapsed / MICROS_PER_SECOND;
}

/* The first member of each kind's own structure, which is released with free(). */
struct destination {
	/*
	 * It gets no batch at the start of the run, and several times a second while there is
	 * nothing to write. `hurry` means that more will be dropped if this takes long.
	 */
	void (*write)(struct destination *destination, struct record_batch *batch, bool hurry);
	/* The last call, and the only one if the run never starts. */
	void (*close)(struct destination *destination);
	const char *contents; /* these four are for messages */
	const char *name;
	const char *remedy;
	const char *remedy_if_slow;
	const struct record_format *format; /* NULL unless it is a file of records */

	/* Written by its own thread. */
	_Atomic uint64_t delivered;
	_Atomic uint64_t lost;
	atomic_bool has_failed;
	struct stopwatch blocked; /* private to it, and reset by any progress */

	/* Written by the control thread. */
	atomic_bool abandoned;
	atomic_bool should_reopen; /* its own thread clears it */

	/* Written by both: the time of the first delivery since the latest trouble. */
	_Atomic uint64_t recovering_since;
};

/* Gives one message for each outage. EAGAIN means too slow. Either thread may call this one. */
static inline void destination_complain(struct destination *self, int error)
{
	if (atomic_exchange(&self->recovering_since, NOT_RECOVERING) >
	    live_clock() - OUTAGE_OVER_AFTER)
		return;
	report("cannot write %s to %s: %s; %s", self->contents, self->name,
	       error == EAGAIN ? "it is not keeping up" : strerror(error),
	       error == EAGAIN ? self->remedy_if_slow : output_remedy(error, self->remedy));
}

static inline void destination_lose(struct destination *self, uint64_t records, int error)
{
	destination_complain(self, error);
	self->has_failed = true;
	self->lost += records;
}

static inline void destination_deliver(struct destination *self, uint64_t records)
{
	self->delivered += records;
	if (records > 0 && self->recovering_since == NOT_RECOVERING)
		self->recovering_since = live_clock();
}

/* Waits a moment, or until `fd` (which may be -1) can be written. Returns false to give up. */
static inline bool destination_wait(struct destination *self, int fd)
{
	if (self->abandoned || stopwatch_seconds(&self->blocked) >= STALL_SECONDS)
		return false;
	poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, MOMENT_MILLISECONDS);
	return true;
}

/* These write and send nothing yet. They report why, if they return NULL. */
struct destination *collector_open(const struct options *options);
struct destination *records_file_open(const struct options *options);
struct destination *events_file_open(const char *path);

#endif
