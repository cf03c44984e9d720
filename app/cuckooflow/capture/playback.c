/* SPDX-License-Identifier: BSD-3-Clause */
#include "playback.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/stop_signal.h"

#define PROGRESS_AFTER MICROS_PER_SECOND
#define PROGRESS_EVERY (MICROS_PER_SECOND / 4)
#define CLEAR_LINE "\r\033[K"

struct progress {
	uint64_t next_at; /* UINT64_MAX unless stderr is a terminal */
	bool shown;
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

bool playback_run(struct capture_merge *captures, burst_taker *take, void *context)
{
	struct progress progress = {isatty(STDERR_FILENO)
	                                    ? system_clock(CLOCK_MONOTONIC) + PROGRESS_AFTER
	                                    : UINT64_MAX};
	struct capture_burst burst = {0};
	char count[COUNT_TEXT_SIZE];
	bool taken;
	int result;

	do {
		result = capture_burst_read(&burst, captures);
		taken = take(context, &burst);
		clock_warnings_report(&captures->warnings);
		show_progress(&progress, captures);
	} while (result > 0 && taken);
	capture_burst_free(&burst);

	if (progress.shown) {
		fputs(CLEAR_LINE, stderr);
		fflush(stderr);
	}
	clock_warnings_finish(&captures->warnings);
	if (result < 0 && stop_requested())
		report("interrupted; the results cover the first %s packets",
		       format_count(count, captures->packets));
	return result == 0 && taken && !captures->failed;
}
