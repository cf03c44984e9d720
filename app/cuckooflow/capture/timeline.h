/* SPDX-License-Identifier: BSD-3-Clause */
/* One file's packets in their own order, each with its place in time, which a stray's is not. */
#ifndef APP_CAPTURE_TIMELINE_H
#define APP_CAPTURE_TIMELINE_H

#include "clock_steps.h"
#include "reader.h"

/* Start with all zero and an open reader. */
struct timeline {
	struct capture_reader reader;
	struct capture_packet packet; /* the present one */
	uint64_t number; /* of that in the file, from 1 */
	struct clock_step step; /* of that; its clock_time is its place */

	struct capture_clock clock;
	struct capture_packet ahead[CLOCK_LOOKAHEAD_MAX];
	unsigned ahead_count;
	uint8_t *copies[CLOCK_LOOKAHEAD_MAX +
	                1]; /* of packets that the reader has gone past, in turn */
};

/* Moves to the next packet. Returns as capture_reader_next(). */
int timeline_advance(struct timeline *timeline);
void timeline_close(struct timeline *timeline);

#endif
