/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Many captures as one, in the order of their packets' times. Each is first looked at for when it
 * starts, and then opened only when that time comes, so only files that overlap are open together.
 */
#ifndef APP_CAPTURE_MERGE_H
#define APP_CAPTURE_MERGE_H

#include "base/options.h"
#include "file_list.h"
#include "timeline.h"

struct capture_merge {
	struct capture_interfaces *interfaces;
	uint64_t packets; /* given so far */
	bool failed; /* some file could not be read whole, and that has been reported */
	struct clock_warnings warnings;

	struct file_list list;
	struct merge_source *sources; /* one for each file of the list */
	struct merge_source **heap; /* those that have not ended, the earliest first */
	size_t heap_count;
	size_t open_count;
	uint64_t ended_bytes;
	uint64_t total_bytes;
	bool has_pipe; /* whose bytes are not among them */
	struct capture_clock clock;
	bool first_was_given; /* the packet of the heap's first source */
};

struct merged_packet {
	const struct capture_packet *packet;
	const char *file;
	uint64_t time; /* in microseconds */
	uint64_t clock_time; /* see cuckooflow_burst */
};

/*
 * Takes the options' captures, and checks that no output would overwrite one. Reports why, if it
 * fails. Close it either way.
 */
bool capture_merge_open(struct capture_merge *merge, const struct options *options);
void capture_merge_close(struct capture_merge *merge);

/*
 * Returns false at the end. The packet lasts until the next call. A file that fails is reported,
 * unless a stop signal was the cause, and the others go on.
 */
bool capture_merge_next(struct capture_merge *merge, struct merged_packet *next);

/* How much has been read, or -1 if a pipe makes that unknown. */
int capture_merge_percent(const struct capture_merge *merge);

#endif
