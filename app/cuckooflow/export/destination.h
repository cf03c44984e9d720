/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A place that records go to, and the account of what became of them.
 *
 * Contract: the control thread opens and starts a destination. From then on only its export
 * thread calls it, and each call must return in bounded time. Every record that it is given ends
 * up, by the end of finish(), in one of the two counts.
 */
#ifndef APP_DESTINATION_H
#define APP_DESTINATION_H

#include <stdatomic.h>

#include "export/record.h"
#include "stopwatch.h"

/* A destination that takes nothing for this long is given up on, until it takes something. */
#define STALL_SECONDS 5U
#define RECORDS_A_BATCH 512U
#define BATCH_TEXT_BYTES 16384U /* of its actions and labels together */

struct destination;

struct destination_kind {
	/* Optional. Called by the control thread, once the run is sure to start. */
	void (*start)(struct destination *destination);
	/*
	 * Optional, and for any thread. Does the part of write() that needs only the records.
	 * Returns what to give write() as `prepared` and then free(), or NULL if out of memory.
	 */
	void *(*prepare)(const struct destination *destination, const struct flow_record records[],
	                 size_t count);
	/* At most RECORDS_A_BATCH. `hurry` means that more will be dropped if this takes long. */
	void (*write)(struct destination *destination, const struct flow_record records[],
	              size_t count, const void *prepared, bool hurry);
	/* Called at first, and then several times a second while there is nothing to write. */
	void (*idle)(struct destination *destination);
	void (*finish)(struct destination *destination);
	void (*free)(struct destination *destination);
	/* What to do about an errno, of which EAGAIN means too slow. For any thread. */
	const char *(*remedy)(int error);
};

/* The first member of each kind's own structure. */
struct destination {
	const struct destination_kind *kind;
	const char *name;

	/* Written by the export thread. */
	_Atomic uint64_t delivered;
	_Atomic uint64_t lost;
	_Atomic uint64_t faults;
	atomic_int error; /* of the latest fault */
	struct stopwatch blocked; /* private to it */

	/* Written by the control thread. */
	atomic_bool abandoned;
	atomic_bool should_reopen; /* the export thread clears it */
};

static inline void destination_note_progress(struct destination *destination)
{
	destination->blocked = (struct stopwatch){0};
}

/* Notes a fault, which cost `records`. */
void destination_fail(struct destination *destination, int error, uint64_t records);

/*
 * Waits a moment, or until `fd` (which may be -1) can be written. Returns false instead if the
 * destination has stalled or been abandoned.
 */
bool destination_wait(struct destination *destination, int fd);

#endif
