/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow replay: one thread reads the captures and takes turns as worker and control thread. */
#include <unistd.h>

#include "base/clock.h"
#include "base/eal.h"
#include "base/stop_signal.h"
#include "capture/writer.h"
#include "instance/lifecycle.h"
#include "modes.h"
#include "overview.h"
#include "trace/dropped_writer.h"

#define PROGRESS_AFTER MICROS_PER_SECOND
#define PROGRESS_EVERY (MICROS_PER_SECOND / 4)
#define CLEAR_LINE "\r\033[K"

struct progress {
	uint64_t next_at; /* UINT64_MAX unless stderr is a terminal */
	bool shown;
};

struct replay {
	struct capture_merge captures;
	struct capture_writer writer;
	struct dropped_writer dropped;
	struct instance instance;
	struct progress progress;
	struct capture_burst burst;
};

static void show_progress(struct progress *progress, const struct capture_merge *captures)
{
	char count[COUNT_TEXT_SIZE];
	int percent;

	if (progress->next_at == UINT64_MAX || system_clock(CLOCK_MONOTONIC) < progress->next_at)
		return;
	progress->next_at = system_clock(CLOCK_MONOTONIC) + PROGRESS_EVERY;
	progress->shown = true;
	fprintf(stderr, CLEAR_LINE "%s packets", format_count(count, captures->packets));
	percent = capture_merge_percent(captures);
	if (percent >= 0)
		fprintf(stderr, ", %d%%", percent);
	fputc('\r', stderr);
	fflush(stderr);
}

/* Returns whether --write and --write-dropped took the result. */
static bool classify_burst(struct replay *replay)
{
	struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	const struct cuckooflow_burst burst = {
		.size = sizeof(burst),
		.frames = replay->burst.frames,
		.times = replay->burst.times,
		.count = replay->burst.count,
		.link = replay->burst.link,
		.may_be_sliced = true,
		.details = replay->dropped.output.stream ? details : NULL,
		.clock_times = replay->burst.clock_times,
		.interface = replay->burst.interface ? replay->burst.interface->number : 0};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	cuckooflow_classify(cuckooflow_worker(replay->instance.engine, 0), &burst, verdicts);
	if (!dropped_writer_write(&replay->dropped, replay->instance.engine, &replay->burst,
	                          details))
		return false;
	return capture_writer_write(&replay->writer, &replay->burst,
	                            replay->instance.options->dry_run ? NULL : verdicts);
}

/* Returns whether it got to the end. */
static bool classify_capture(struct replay *replay)
{
	char count[COUNT_TEXT_SIZE];
	bool written;
	int result;

	replay->progress.next_at =
		isatty(STDERR_FILENO) ? system_clock(CLOCK_MONOTONIC) + PROGRESS_AFTER : UINT64_MAX;
	do {
		result = capture_burst_read(&replay->burst, &replay->captures);
		written = classify_burst(replay);
		exporter_poll(replay->instance.exporter);
		clock_warnings_report(&replay->captures.warnings);
		show_progress(&replay->progress, &replay->captures);
	} while (result > 0 && written);

	if (replay->progress.shown) {
		fputs(CLEAR_LINE, stderr);
		fflush(stderr);
	}
	clock_warnings_finish(&replay->captures.warnings);
	if (result < 0 && stop_requested())
		report("interrupted; the results cover the first %s packets",
		       format_count(count, replay->captures.packets));
	return result == 0 && written && !replay->captures.failed;
}

static void explain_empty_records(const struct instance *instance)
{
	const struct options *options = instance->options;
	struct stats stats = instance_stats(instance);

	if (options->records && !options->learn && stats.values[STAT_FLOWS] == 0 &&
	    stats.values[STAT_RECORDS] == 0)
		report("warning: --records has only a header, since only flows in the table get "
		       "records, and there are none; give --learn for every flow, or --flows FILE");
}

static bool replay_capture(struct replay *replay, const struct options *options)
{
	const struct instance_input input = {.workers = 1, .ports = ACTION_ANY_PORT};
	bool good =
		instance_open(&replay->instance, options, &input) &&
		dropped_writer_open(&replay->dropped, options->write_dropped,
	                            replay->captures.interfaces) &&
		capture_writer_open(&replay->writer, options->write, replay->captures.interfaces);

	if (good) {
		stop_signal_install();
		instance_start(&replay->instance);
		good = classify_capture(replay);
		good = instance_finish(&replay->instance) && good;
		if (good)
			explain_empty_records(&replay->instance);
		overview_print(stream_for_people(options), &replay->instance);
	}
	good = capture_writer_close(&replay->writer) && good;
	good = dropped_writer_close(&replay->dropped) && good;
	instance_close(&replay->instance);
	return good;
}

int run_replay(const struct options *options)
{
	struct replay replay = {0};
	bool good = false;

	if (capture_merge_open(&replay.captures, options) && eal_start_if_needed(options))
		good = replay_capture(&replay, options);
	eal_stop();
	capture_burst_free(&replay.burst);
	capture_merge_close(&replay.captures);
	return good ? EXIT_DONE : EXIT_FAILED;
}
