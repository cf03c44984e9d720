/* SPDX-License-Identifier: BSD-3-Clause */
#include "timeline.h"

#include <stdlib.h>

/* Gives the packet that was read last bytes of its own, and reads another. */
static bool read_ahead(struct timeline *timeline)
{
	unsigned count = timeline->ahead_count;
	struct capture_packet *last = count > 0 ? &timeline->ahead[count - 1] : &timeline->packet;
	uint8_t **kept = &timeline->copies[timeline->reader.packets % ARRAY_SIZE(timeline->copies)];
	uint8_t *copy = malloc((size_t)last->frame.size + 1);

	if (!copy) {
		parser_fail(&timeline->reader.parser, "out of memory", "free some and try again");
		return false;
	}
	last->frame.data = memcpy(copy, last->frame.data, last->frame.size);
	free(*kept);
	*kept = copy;
	timeline->ahead_count +=
		capture_reader_next(&timeline->reader, &timeline->ahead[count]) > 0;
	return timeline->ahead_count > count;
}

static uint64_t time_ahead(const struct timeline *timeline, unsigned place)
{
	return place < timeline->ahead_count && !timeline->ahead[place].is_untimed
	               ? capture_packet_time(&timeline->ahead[place])
	               : CLOCK_NO_NEXT;
}

int timeline_advance(struct timeline *timeline)
{
	uint64_t time;
	int result = 1;

	if (timeline->ahead_count > 0) {
		timeline->packet = timeline->ahead[0];
		timeline->ahead[0] = timeline->ahead[1];
		timeline->ahead_count--;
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
	while (timeline->ahead_count < capture_clock_lookahead(&timeline->clock, time) &&
	       read_ahead(timeline))
		;
	timeline->step = capture_clock_take(&timeline->clock, time, time_ahead(timeline, 0),
	                                    time_ahead(timeline, 1));
	return 1;
}

void timeline_close(struct timeline *timeline)
{
	capture_reader_close(&timeline->reader);
	for (size_t i = 0; i < ARRAY_SIZE(timeline->copies); i++)
		free(timeline->copies[i]);
}
