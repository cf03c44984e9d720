/* SPDX-License-Identifier: BSD-3-Clause */
#include "timeline.h"

#include <stdlib.h>

/* Returns the time of the packet after the present one, or CLOCK_NO_NEXT. */
static uint64_t read_ahead(struct timeline *timeline)
{
	struct cuckooflow_frame *frame = &timeline->packet.frame;

	free(timeline->copy);
	timeline->copy = malloc((size_t)frame->size + 1);
	if (!timeline->copy) {
		parser_fail(&timeline->reader.parser, "out of memory", "free some and try again");
		return CLOCK_NO_NEXT;
	}
	frame->data = memcpy(timeline->copy, frame->data, frame->size);
	timeline->has_read_ahead = true;
	timeline->ahead_result = capture_reader_next(&timeline->reader, &timeline->ahead);
	return timeline->ahead_result > 0 && !timeline->ahead.is_untimed
	               ? capture_packet_time(&timeline->ahead)
	               : CLOCK_NO_NEXT;
}

int timeline_advance(struct timeline *timeline)
{
	uint64_t next = CLOCK_NO_NEXT;
	uint64_t time;
	int result;

	if (timeline->has_read_ahead) {
		timeline->has_read_ahead = false;
		timeline->packet = timeline->ahead;
		result = timeline->ahead_result;
	} else {
		result = capture_reader_next(&timeline->reader, &timeline->packet);
	}
	if (result <= 0)
		return result;
	timeline->number++;
	if (timeline->packet.is_untimed) {
		timeline->step = (struct clock_step){.clock_time = timeline->clock.previous};
		return 1;
	}
	time = capture_packet_time(&timeline->packet);
	if (capture_clock_doubts(&timeline->clock, time))
		next = read_ahead(timeline);
	timeline->step = capture_clock_take(&timeline->clock, time, next);
	return 1;
}

void timeline_close(struct timeline *timeline)
{
	capture_reader_close(&timeline->reader);
	free(timeline->copy);
}
