/* SPDX-License-Identifier: BSD-3-Clause */
#include "judge.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/eal.h"
#include "base/stop_signal.h"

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

static bool start_eal(const struct options *old, const struct options *fresh)
{
	/* Two of rte_hash take their room from the one heap. */
	const struct options tables = {.table = old->table | fresh->table,
	                               .max_flows = old->max_flows + fresh->max_flows};

	return eal_start_if_needed(&tables) && eal_start_if_needed(old) &&
	       eal_start_if_needed(fresh);
}

bool judge_open(struct judge *judge, const struct options *old, const struct options *fresh)
{
	static const char *const names[SIDES] = {"old", "new"};
	bool good = capture_merge_open(&judge->captures, old) &&
	            (fresh ? outputs_are_distinct(fresh, NULL, 0) && start_eal(old, fresh)
	                   : eal_start_if_needed(old));

	judge->sides = fresh ? SIDES : 1;
	judge->room.buffers_max = WAITING_MAX;
	for (unsigned side = 0; good && side < judge->sides; side++) {
		const struct instance_input input = {.workers = 1,
		                                     .ports = CUCKOOFLOW_ALL_PORTS,
		                                     .is_shared = side + 1 < judge->sides,
		                                     .side = fresh ? names[side] : NULL};

		good = instance_open(&judge->instances[side], side == SIDE_OLD ? old : fresh,
		                     &input) &&
		       run_report_open(&judge->reports[side], &judge->instances[side]);
		for (size_t i = 0; good && i < old->operand_count; i++)
			run_report_add_input(&judge->reports[side], old->operands[i]);
	}
	return good;
}

void judge_close(struct judge *judge)
{
	for (unsigned side = 0; side < SIDES; side++) {
		run_report_close(&judge->reports[side]);
		instance_close(&judge->instances[side]);
	}
	eal_stop();
	capture_merge_close(&judge->captures);
}

static struct cuckooflow_burst burst_of(const struct capture_interface *interface,
                                        const struct cuckooflow_frame frames[],
                                        const uint64_t times[], const uint64_t clock_times[],
                                        unsigned count)
{
	return (struct cuckooflow_burst){.size = sizeof(struct cuckooflow_burst),
	                                 .frames = frames,
	                                 .times = times,
	                                 .count = count,
	                                 .link = interface->link,
	                                 .may_be_sliced = true,
	                                 .clock_times = clock_times,
	                                 .interface = interface->number,
	                                 .wire = interface->number / 2 % 128};
}

static void classify(struct judge *judge, unsigned side, struct cuckooflow_burst burst)
{
	struct timeline *timeline = judge->reports[side].timeline;

	burst.details = judge->wants_details || timeline ? judge->details[side] : NULL;
	cuckooflow_classify(cuckooflow_worker(judge->instances[side].engine, 0), &burst,
	                    judge->verdicts[side]);
	if (timeline)
		timeline_add_burst(timeline, &burst);
}

static void pronounce(struct judge *judge, const struct capture_packet *packets, unsigned count)
{
	judge->has_failed = judge->has_failed || !judge->take(judge, packets, count);
}

static void judge_taken(struct judge *judge, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct copy *copy = judge->taken[i].packet;
		const struct cuckooflow_burst burst =
			burst_of(copy->packet.interface, &copy->packet.frame, &copy->time,
		                 &judge->taken[i].since, 1);

		for (unsigned side = 0; side < judge->sides; side++) {
			judge->verdicts[side][0] = copy->verdicts[side];
			judge->details[side][0] = copy->details[side];
			if (copy->verdicts[side] == CUCKOOFLOW_WAIT)
				classify(judge, side, burst);
		}
		pronounce(judge, &copy->packet, 1);
		free(copy);
	}
}

static void judge_overdue(struct judge *judge, uint64_t now)
{
	judge_taken(judge, waiting_room_take_overdue(&judge->room, now, judge->taken));
}

/* For the last packet of a part, which has that `place` in it. */
static void keep(struct judge *judge, const struct capture_packet *packet, uint64_t time,
                 unsigned place, uint32_t datagram)
{
	struct copy *copy = malloc(sizeof(*copy) + packet->frame.size);

	if (!copy) {
		report(OUT_OF_MEMORY);
		judge->has_failed = true;
		return;
	}
	copy->packet = *packet;
	copy->packet.frame.data = memcpy(copy->data, packet->frame.data, packet->frame.size);
	copy->time = time;
	for (unsigned side = 0; side < SIDES; side++) {
		copy->verdicts[side] = judge->verdicts[side][place];
		copy->details[side] = judge->details[side][place];
	}
	waiting_room_add(
		&judge->room,
		(struct waiting_packet){copy, NULL, 1 + packet->frame.size / BUFFER_SIZE, datagram},
		judge->room.now);
}

/* A part can have a fragment only at its end. */
static void judge_part(struct judge *judge, const struct capture_burst *packets, unsigned first,
                       unsigned count)
{
	struct cuckooflow_burst burst =
		burst_of(packets->interface, packets->frames + first, packets->times + first,
	                 packets->clock_times + first, count);
	uint32_t datagrams[CUCKOOFLOW_BURST_MAX];
	const unsigned last = count - 1;
	uint32_t awaited = 0;
	uint32_t arrived = 0;

	burst.datagrams = datagrams;
	for (unsigned side = 0; side < judge->sides; side++) {
		classify(judge, side, burst);
		if (datagrams[last])
			*(judge->verdicts[side][last] == CUCKOOFLOW_WAIT ? &awaited : &arrived) =
				datagrams[last];
	}
	if (awaited)
		keep(judge, &packets->packets[first + last], burst.times[last], last, awaited);
	pronounce(judge, packets->packets + first, awaited ? last : count);
	judge_taken(judge, waiting_room_take(&judge->room, arrived, judge->taken));
}

static void judge_burst(struct judge *judge, const struct capture_burst *packets)
{
	const struct options *options = judge->instances[0].options;
	const struct cuckooflow_burst whole =
		burst_of(packets->interface, packets->frames, packets->times, packets->clock_times,
	                 packets->count);

	if (!options->stateful && !judge->instances[judge->sides - 1].options->stateful) {
		for (unsigned side = 0; side < judge->sides; side++)
			classify(judge, side, whole);
		pronounce(judge, packets->packets, whole.count);
		return;
	}
	for (unsigned first = 0, count; first < whole.count; first += count) {
		judge_overdue(judge, whole.clock_times[first]);
		count = waiting_room_part(&judge->room, options, &whole, first);
		judge_part(judge, packets, first, count);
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

/* Returns as capture_merge_read() last did. */
static int judge_captures(struct judge *judge)
{
	const uint64_t first_progress = isatty(STDERR_FILENO) ? live_clock() + PROGRESS_AFTER : 0;
	uint64_t next_progress = first_progress;
	int result = 1;

	while (result > 0 && !judge->has_failed) {
		result = capture_merge_read(&judge->captures);
		if (judge->captures.burst.count > 0)
			judge_burst(judge, &judge->captures.burst);
		else
			pronounce(judge, NULL, 0); /* outputs begin even if there is no packet */
		if (next_progress && live_clock() >= next_progress) {
			next_progress = live_clock() + PROGRESS_EVERY;
			show_progress(&judge->captures);
		}
	}
	if (next_progress != first_progress) {
		fputs(CLEAR_LINE, stderr);
		fflush(stderr);
	}
	judge_overdue(judge, WAITING_FOR_NOBODY);
	return result;
}

bool judge_run(struct judge *judge)
{
	char count[COUNT_TEXT_SIZE];
	int result;
	bool good;

	stop_signal_install();
	for (unsigned side = 0; side < judge->sides; side++)
		instance_start(&judge->instances[side]);
	result = judge_captures(judge);
	clock_steps_conclude(judge->captures.clock_steps);
	if (result < 0 && stop_requested())
		report("interrupted; the results cover the first %s packets",
		       format_count(count, judge->captures.packets));
	good = result == 0 && !judge->captures.failed && !judge->has_failed;
	judge->reports[judge->sides - 1].is_partial = !good;
	for (unsigned side = 0; side < judge->sides; side++)
		good = instance_finish(&judge->instances[side]) && good;
	return good;
}
