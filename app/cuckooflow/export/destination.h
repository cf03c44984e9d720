/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A place that records or events go to, and the account of what became of them.
 *
 * Contract: the control thread opens and starts a destination. From then on only its own thread
 * calls it, and each call must return in bounded time. Every record that it is given ends up, by
 * the end of finish(), in one of the two counts.
 */
#ifndef APP_DESTINATION_H
#define APP_DESTINATION_H

#include <poll.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "record.h"

/* A destination that takes nothing for this long is given up on, until it takes something. */
#define STALL_SECONDS 5U
#define STOPWATCH_GAP_MAX (MICROS_PER_SECOND / 4)
#define MOMENT_MILLISECONDS 5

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

/* The first member of each kind's own structure. */
struct destination {
	/* Optional. Called by the control thread, once the run is sure to start. */
	void (*start)(struct destination *destination);
	/* `hurry` means that more will be dropped if this takes long. */
	void (*write)(struct destination *destination, struct record_batch *batch, bool hurry);
	/* Called at first, and then several times a second while there is nothing to write. */
	void (*idle)(struct destination *destination);
	void (*finish)(struct destination *destination);
	void (*free)(struct destination *destination);
	/* What to do about an errno, of which EAGAIN means too slow. For any thread. */
	const char *(*remedy)(int error);
	const char *name;
	const struct record_format *format; /* NULL unless it is a file of records */
	bool never_stalls; /* it is waited for until it is abandoned */

	/* Written by its own thread. */
	_Atomic uint64_t delivered;
	_Atomic uint64_t lost;
	_Atomic uint64_t faults;
	atomic_int error; /* of the latest fault */
	struct stopwatch blocked; /* private to it, and reset by any progress */

	/* Written by the control thread. */
	atomic_bool abandoned;
	atomic_bool should_reopen; /* its own thread clears it */
};

/* Notes a fault, which cost `records`. */
static inline void destination_fail(struct destination *destination, int error, uint64_t records)
{
	destination->error = error;
	destination->faults++;
	destination->lost += records;
}

/* Waits a moment, or until `fd` (which may be -1) can be written. Returns false to give up. */
static inline bool destination_wait(struct destination *destination, int fd)
{
	if (destination->abandoned || (stopwatch_seconds(&destination->blocked) >= STALL_SECONDS &&
	                               !destination->never_stalls))
		return false;
	poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, MOMENT_MILLISECONDS);
	return true;
}

/* These two write and send nothing yet. They report why, if they return NULL. */
struct destination *records_file_open(const struct options *options);
struct destination *collector_open(const struct options *options);

#endif
