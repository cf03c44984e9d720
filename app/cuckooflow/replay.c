/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow replay: one thread reads the capture and takes turns as worker and control thread. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/eal.h"
#include "base/stop_signal.h"
#include "capture_writer.h"
#include "engine/engine.h"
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
	struct engine engine;
	struct progress progress;
	struct batch batch;
	uint64_t clock; /* the greatest timestamp so far */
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

/* Returns 1 if more may follow, 0 at the end, and -1 if reading or keeping a packet failed. */
static int read_batch(struct replay *replay)
{
	struct capture *capture = &replay->capture;
	struct batch *batch = &replay->batch;

	for (batch->count = 0; batch->count < BATCH_MAX; batch->count++) {
		struct packet *packet = &batch->packets[batch->count];
		struct pcap_pkthdr *header;
		const uint8_t *data;
		int result = stop_requested() ? -1 : capture_next(capture, &header, &data);

		if (result <= 0)
			return result;
		packet->time = capture_time(capture, header);
		replay->clock = RTE_MAX(replay->clock, packet->time);
		packet_parse(packet, &(struct frame){data, header->caplen, header->len},
		             capture->link, replay->engine.classifiers->fragments, replay->clock);
		if (!capture_writer_keep(&replay->writer, batch->count, header, data))
			return -1;
	}
	return 1;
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
		result = read_batch(replay);
		classifier_judge(replay->engine.classifiers, &replay->batch);
		written = capture_writer_write(&replay->writer, &replay->batch);
		exporter_tend(replay->engine.exporter);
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
	const struct engine_input input = {.workers = 1, .ports = ACTION_ANY_PORT};
	bool good = engine_open(&replay->engine, options, &input) &&
	            capture_writer_open(&replay->writer, options->write) &&
	            capture_writer_start(&replay->writer, &replay->capture);

	if (good) {
		stop_signal_install();
		engine_start(&replay->engine);
		good = classify_capture(replay);
		good = engine_finish(&replay->engine) && good;
		overview_print(stream_for_people(options), &replay->engine);
	}
	good = capture_writer_close(&replay->writer) && good;
	engine_close(&replay->engine);
	return good;
}

int run_replay(const struct options *options)
{
	struct replay replay = {0};
	bool good = false;

	if (!outputs_are_distinct(options, NULL, 0) ||
	    !capture_open(&replay.capture, options->capture))
		return EXIT_FAILED;
	if (eal_start_if_needed(options))
		good = replay_capture(&replay, options);
	eal_stop();
	capture_close(&replay.capture);
	return good ? EXIT_DONE : EXIT_FAILED;
}
