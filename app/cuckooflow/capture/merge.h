/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Many captures as one, in the order of their packets' times. Each is first looked at for when it
 * starts, and then opened only when that time comes, so only files that overlap are open together.
 */
#ifndef APP_CAPTURE_MERGE_H
#define APP_CAPTURE_MERGE_H

#include "base/options.h"
#include "clock_steps.h"
#include "reader.h"

/* Packets of one interface. They are copies, since a reader keeps only the latest. */
struct capture_burst {
	unsigned count;
	const struct capture_interface *interface; /* NULL until a packet has come */
	struct capture_packet packets[CUCKOOFLOW_BURST_MAX];
	uint8_t *bytes;
	size_t capacity;

	/* The same for the engine. Frames of a link type that it cannot parse appear as non-IP. */
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	uint64_t clock_times[CUCKOOFLOW_BURST_MAX];
};

struct capture_merge {
	struct capture_interfaces interfaces;
	struct capture_burst burst;
	uint64_t packets; /* given so far */
	uint64_t clock_steps; /* among those */
	bool failed; /* some file could not be read whole, and that has been reported */

	void *sources; /* a tree of tsearch(), which owns them */
	struct source **heap; /* those that have not ended, the earliest first */
	size_t heap_count;
	size_t open_count;
	uint64_t ended_bytes;
	uint64_t total_bytes;
	bool has_pipe; /* whose bytes are not among them */
	struct capture_clock clock;
};

/*
 * Takes the options' captures, and checks that no output would overwrite one. Reports why, if it
 * fails. Close it either way.
 */
bool capture_merge_open(struct capture_merge *merge, const struct options *options);
void capture_merge_close(struct capture_merge *merge);

/*
 * Fills the burst. Returns 1 if more may follow, 0 at the end, and -1 on a stop signal or for want
 * of memory. A file that fails is reported, unless a stop signal was the cause, and the others go
 * on.
 */
int capture_merge_read(struct capture_merge *merge);
/* How much has been read, or -1 if a pipe makes that unknown. */
int capture_merge_percent(const struct capture_merge *merge);

#endif
