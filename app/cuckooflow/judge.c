/* SPDX-License-Identifier: BSD-3-Clause */
#include "judge.h"

#include <stdlib.h>

#include "capture/playback.h"
#include "instance/waiting_room.h"

#define BUFFER_SIZE 2048U /* a copy takes up as much of the room as it would in mbufs */

/* A fragment that waits on some side, with what the other has made of it. */
struct copy {
	struct capture_packet packet;
	uint64_t time;
	uint8_t verdicts[SIDES];
	struct cuckooflow_detail details[SIDES];
	uint8_t data[];
};

struct hearing {
	const struct judge *judge;
	unsigned sides;
	bool is_stateful;
	bool has_failed;
	struct judgement judgement;
	struct waiting_room room;
	struct waiting_packet taken[WAITING_PLACES];
};

static void classify(struct hearing *hearing, unsigned side, struct cuckooflow_burst burst)
{
	const struct judge *judge = hearing->judge;

	if (judge->wants_details || judge->feeds[side])
		burst.details = hearing->judgement.details[side];
	cuckooflow_classify(cuckooflow_worker(judge->instances[side]->engine, 0), &burst,
	                    hearing->judgement.verdicts[side]);
	if (judge->feeds[side])
		timeline_feed_burst(judge->feeds[side], &burst);
}

static void pronounce(struct hearing *hearing, const struct capture_packet *packets, unsigned count)
{
	hearing->judgement.packets = packets;
	hearing->judgement.count = count;
	if (!hearing->has_failed)
		hearing->has_failed =
			!hearing->judge->take(hearing->judge->context, &hearing->judgement);
}

static void judge_taken(struct hearing *hearing, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct copy *copy = hearing->taken[i].packet;
		const struct cuckooflow_burst burst = {
			.size = sizeof(burst),
			.frames = &copy->packet.frame,
			.times = &copy->time,
			.count = 1,
			.link = copy->packet.interface->link,
			.may_be_sliced = true,
			.clock_times = &hearing->taken[i].since,
			.interface = copy->packet.interface->number,
			.wire = capture_wire(copy->packet.interface)};

		for (unsigned side = 0; side < hearing->sides; side++) {
			hearing->judgement.verdicts[side][0] = copy->verdicts[side];
			hearing->judgement.details[side][0] = copy->details[side];
			if (copy->verdicts[side] == CUCKOOFLOW_WAIT)
				classify(hearing, side, burst);
		}
		pronounce(hearing, &copy->packet, 1);
		free(copy);
	}
}

static void judge_overdue(struct hearing *hearing, uint64_t now)
{
	judge_taken(hearing, waiting_room_take_overdue(&hearing->room, now, hearing->taken));
}

/* For the last packet of a part, which has that `place` in it. */
static void keep(struct hearing *hearing, const struct capture_packet *packet, uint64_t time,
                 unsigned place, uint32_t datagram)
{
	struct copy *copy = malloc(sizeof(*copy) + packet->frame.size);

	if (!copy) {
		report(OUT_OF_MEMORY);
		hearing->has_failed = true;
		return;
	}
	copy->packet = *packet;
	copy->packet.frame.data = memcpy(copy->data, packet->frame.data, packet->frame.size);
	copy->time = time;
	for (unsigned side = 0; side < SIDES; side++) {
		copy->verdicts[side] = hearing->judgement.verdicts[side][place];
		copy->details[side] = hearing->judgement.details[side][place];
	}
	waiting_room_add(
		&hearing->room,
		(struct waiting_packet){copy, NULL, 1 + packet->frame.size / BUFFER_SIZE, datagram},
		hearing->room.now);
}

static void judge_part(struct hearing *hearing, const struct capture_burst *packets, unsigned first,
                       unsigned count)
{
	struct cuckooflow_burst burst = capture_burst_for_engine(packets, first, count);
	uint32_t datagrams[CUCKOOFLOW_BURST_MAX];
	const unsigned last = count - 1;
	uint32_t awaited = 0;
	uint32_t arrived = 0;

	burst.datagrams = hearing->is_stateful && count > 0 ? datagrams : NULL;
	for (unsigned side = 0; side < hearing->sides; side++) {
		classify(hearing, side, burst);
		if (burst.datagrams && datagrams[last])
			*(hearing->judgement.verdicts[side][last] == CUCKOOFLOW_WAIT ? &awaited
			                                                             : &arrived) =
				datagrams[last];
	}
	if (awaited)
		keep(hearing, &packets->packets[first + last], burst.times[last], last, awaited);
	pronounce(hearing, packets->packets + first, awaited ? last : count);
	judge_taken(hearing, waiting_room_take(&hearing->room, arrived, hearing->taken));
}

static bool judge_burst(void *context, const struct capture_burst *packets)
{
	struct hearing *hearing = context;
	const struct cuckooflow_burst whole = capture_burst_for_engine(packets, 0, packets->count);

	if (!hearing->is_stateful || whole.count == 0) {
		judge_part(hearing, packets, 0, whole.count);
		return !hearing->has_failed;
	}
	for (unsigned first = 0, count; first < whole.count; first += count) {
		judge_overdue(hearing, whole.clock_times[first]);
		count = waiting_room_part(&hearing->room, hearing->judge->instances[0]->options,
		                          &whole, first);
		judge_part(hearing, packets, first, count);
	}
	return !hearing->has_failed;
}

bool judge_captures(const struct judge *judge, struct capture_merge *captures)
{
	struct hearing hearing = {judge, .room.buffers_max = WAITING_MAX};
	bool good;

	for (; hearing.sides < SIDES && judge->instances[hearing.sides]; hearing.sides++)
		hearing.is_stateful |= judge->instances[hearing.sides]->options->stateful;
	good = playback_run(captures, judge_burst, &hearing);
	judge_overdue(&hearing, WAITING_FOR_NOBODY);
	return good && !hearing.has_failed;
}
