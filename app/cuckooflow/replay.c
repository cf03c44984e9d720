/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow replay: one thread reads the capture and takes turns as worker and control thread. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/eal.h"
#include "base/stop_signal.h"
#include "capture_writer.h"
#include "instance/lifecycle.h"
#include "modes.h"
#include "overview.h"

#define PROGRESS_AFTER MICROS_PER_SECOND
#define PROGRESS_EVERY (MICROS_PER_SECOND / 4)
#define CLEAR_LINE "\r\033[K"

struct progress {
	uint64_t next_at; /* UINT64_MAX unless stderr is a terminal */
	bool shown;
};

struct replay {
	struct capture capture;
	struct capture_writer writer;
	struct instance instance;
	struct progress progress;
	struct capture_burst burst;
};

static void show_progress(struct progress *progress, const struct capture *capture)
{
	FILE *file = pcap_file(capture->pcap);
	char count[COUNT_TEXT_SIZE];
	struct stat status;

	if (progress->next_at == UINT64_MAX || system_clock(CLOCK_MONOTONIC) < progress->next_at)
		return;
	progress->next_at = system_clock(CLOCK_MONOTONIC) + PROGRESS_EVERY;
	progress->shown = true;
	fprintf(stderr, CLEAR_LINE "%s packets", format_count(count, capture->packets));
	if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)
		fprintf(stderr, ", %d%%", (int)(100 * ftello(file) / status.st_size));
	fputc('\r', stderr);
	fflush(stderr);
}

/* Returns whether --write took the result. */
static bool classify_burst(struct replay *replay)
{
	const struct cuckooflow_burst burst = {.size = sizeof(burst),
	                                       .frames = replay->burst.frames,
	                                       .times = replay->burst.times,
	                                       .count = replay->burst.count,
	                                       .link = replay->capture.link,
	                                       .may_be_sliced = true};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	cuckooflow_classify(cuckooflow_worker(replay->instance.engine, 0), &burst, verdicts);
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
		result = capture_burst_read(&replay->burst, &replay->capture);
		written = classify_burst(replay);
		exporter_poll(replay->instance.exporter);
		show_progress(&replay->progress, &replay->capture);
	} while (result > 0 && written);

	if (replay->progress.shown) {
		fputs(CLEAR_LINE, stderr);
		fflush(stderr);
	}
	if (result < 0 && stop_requested())
		report("interrupted; the results cover the first %s packets",
		       format_count(count, replay->capture.packets));
	else if (result < 0 && *pcap_geterr(replay->capture.pcap))
		capture_report_failure(&replay->capture);
	return result == 0 && written;
}

static bool replay_capture(struct replay *replay, const struct options *options)
{
	const struct instance_input input = {.workers = 1, .ports = ACTION_ANY_PORT};
	bool good = instance_open(&replay->instance, options, &input) &&
	            capture_writer_open(&replay->writer, options->write) &&
	            capture_writer_start(&replay->writer, &replay->capture);

	if (good) {
		stop_signal_install();
		instance_start(&replay->instance);
		good = classify_capture(replay);
		good = instance_finish(&replay->instance) && good;
		overview_print(stream_for_people(options), &replay->instance);
	}
	good = capture_writer_close(&replay->writer) && good;
	instance_close(&replay->instance);
	return good;
}

int run_replay(const struct options *options)
{
	struct replay replay = {0};
	bool good = false;

	if (!outputs_are_distinct(options, NULL, 0) ||
	    !capture_open(&replay.capture, options->captures[0]))
		return EXIT_FAILED;
	if (eal_start_if_needed(options))
		good = replay_capture(&replay, options);
	eal_stop();
	capture_burst_free(&replay.burst);
	capture_close(&replay.capture);
	return good ? EXIT_DONE : EXIT_FAILED;
}
