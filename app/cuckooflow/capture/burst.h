/* SPDX-License-Identifier: BSD-3-Clause */
/* A burst of packets of one interface. They are copies, since a reader keeps only the latest. */
#ifndef APP_CAPTURE_BURST_H
#define APP_CAPTURE_BURST_H

#include "merge.h"

/* All zero is an empty burst. */
struct capture_burst {
	unsigned count;
	const struct capture_interface *interface; /* NULL until a packet has come */
	struct capture_packet packets[CUCKOOFLOW_BURST_MAX];

	/* The same for the engine. Frames of a link type that it cannot parse appear as non-IP. */
	enum cuckooflow_link link;
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	uint64_t clock_times[CUCKOOFLOW_BURST_MAX];

	uint8_t *buffers[CUCKOOFLOW_BURST_MAX];
	size_t buffer_sizes[CUCKOOFLOW_BURST_MAX];
	struct merged_packet next; /* its packet is NULL unless that starts the next burst */
	bool warned[CAPTURE_INTERFACES_MAX];
};

static inline uint8_t capture_wire(const struct capture_interface *interface)
{
	return interface->number / 2 % 128;
}

/*
 * Returns 1 if more may follow, 0 at the end, and -1 on a stop signal or for want of memory. The
 * burst holds what was read in any case.
 */
int capture_burst_read(struct capture_burst *burst, struct capture_merge *merge);
struct cuckooflow_burst capture_burst_for_engine(const struct capture_burst *burst, unsigned first,
                                                 unsigned count);
void capture_burst_free(struct capture_burst *burst);

#endif
