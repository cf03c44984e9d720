/* SPDX-License-Identifier: BSD-3-Clause */
#include "judge.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop_signal.h"
#include "instance/waiting_room.h"

#define BUFFER_SIZE 2048U /* a copy takes up as much of the room as it would in mbufs */
#define PROGRESS_AFTER MICROS_PER_SECOND
#define PROGRESS_EVERY (MICROS_PER_SECOND / 4)
#define CLEAR_LINE "\r\033[K"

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

static struct cuckooflow_burst burst_of(const struct capture_interface *interface,
                                        const struct cuckooflow_frame frames[],
                                        const uint64_t times[], const uint64_t clock_times[],
                                        unsigned count)
{
	const uint32_t number = interface ? interface->number : 0;

	return (struct cuckooflow_burst){.size = sizeof(struct cuckooflow_burst),
	                                 .frames = frames,
	                                 .times = times,
	                                 .count = count,
	                                 .link = interface ? interface->link
	                                                   : CUCKOOFLOW_LINK_ETHERNET,
	                                 .may_be_sliced = true,
	                                 .clock_times = clock_times,
	                                 .interface = number,
	                                 .wire = number / 2 % 128};
}

static void classify(struct hearing *hearing, unsigned side, struct cuckooflow_burst burst)
{
	const struct judge *judge = hearing->judge;

	if (judge->wants_details || judge->timelines[side])
		burst.details = hearing->judgement.details[side];
	cuckooflow_classify(cuckooflow_worker(judge->instances[side]->engine, 0), &burst,
	                    hearing->judgement.verdicts[side]);
	if (judge->timelines[side])
		timeline_add_burst(judge->timelines[side], &burst);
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
		const struct cuckooflow_burst burst =
			burst_of(copy->packet.interface, &copy->packet.frame, &copy->time,
		                 &hearing->taken[i].since, 1);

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
	struct cuckooflow_burst burst =
		burst_of(packets->interface, packets->frames + first, packets->times + first,
	                 packets->clock_times + first, count);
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

static void judge_burst(struct hearing *hearing, const struct capture_burst *packets)
{
	const struct cuckooflow_burst whole =
		burst_of(packets->interface, packets->frames, packets->times, packets->clock_times,
	                 packets->count);

	if (!hearing->is_stateful || whole.count == 0) {
		judge_part(hearing, packets, 0, whole.count);
		return;
	}
	for (unsigned first = 0, count; first < whole.count; first += count) {
		judge_overdue(hearing, whole.clock_times[first]);
		count = waiting_room_part(&hearing->room, hearing->judge->instances[0]->options,
		                          &whole, first);
		judge_part(hearing, packets, first, count);
	}
}

static void show_progress(const struct capture_merge *captures)
{
	const int percent = capture_merge_percent(captures);
	char count[COUNT_TEXT_SIZE];

	fprintf(stderr, CLEAR_LINE "%s packets", format_count(count, captures->packets));
	if (percent >= 0)
		fprintf(stderr, ", %d%%", percent);
	fputc('\r', stderr);
	fflush(stderr);
}

bool judge_captures(const struct judge *judge, struct capture_merge *captures)
{
	struct hearing hearing = {judge, .room.buffers_max = WAITING_MAX};
	const uint64_t first_progress = isatty(STDERR_FILENO) ? live_clock() + PROGRESS_AFTER : 0;
	uint64_t next_progress = first_progress;
	char count[COUNT_TEXT_SIZE];
	int result;

	for (; hearing.sides < SIDES && judge->instances[hearing.sides]; hearing.sides++)
		hearing.is_stateful |= judge->instances[hearing.sides]->options->stateful;
	do {
		result = capture_merge_read(captures);
		judge_burst(&hearing, &captures->burst);
		clock_warnings_report(&captures->warnings);
		if (next_progress && live_clock() >= next_progress) {
			next_progress = live_clock() + PROGRESS_EVERY;
			show_progress(captures);
		}
	} while (result > 0 && !hearing.has_failed);
	if (next_progress != first_progress) {
		fputs(CLEAR_LINE, stderr);
		fflush(stderr);
	}
	clock_warnings_finish(&captures->warnings);
	if (result < 0 && stop_requested())
		report("interrupted; the results cover the first %s packets",
		       format_count(count, captures->packets));
	judge_overdue(&hearing, WAITING_FOR_NOBODY);
	return result == 0 && !captures->failed && !hearing.has_failed;
}
