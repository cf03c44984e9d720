/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow replay: one thread reads the captures and takes turns as worker and control thread. */
#include <stdlib.h>

#include "base/eal.h"
#include "base/stop_signal.h"
#include "capture/writer.h"
#include "instance/instance.h"
#include "judge.h"
#include "modes.h"
#include "report/run_report.h"
#include "trace/reason.h"

struct replay {
	struct capture_merge captures;
	struct capture_writer kept;
	struct capture_writer dropped;
	struct instance instance;
	struct run_report report;
};

static bool write_dropped(struct replay *replay, const struct capture_packet *packet,
                          const struct cuckooflow_detail *detail)
{
	/* No reload can have come since the burst. */
	const struct reason reason = reason_find(replay->instance.engine, detail->reloads, detail,
	                                         packet->interface->number);
	char *comment = reason_comment(&reason);
	const bool good = comment && capture_writer_write(&replay->dropped, packet, comment);

	if (!comment)
		report(OUT_OF_MEMORY);
	free(comment);
	return good;
}

/* Returns whether --write and --write-dropped took the result. */
static bool write_packets(void *context, const struct judgement *judged)
{
	struct replay *replay = context;
	const struct options *options = replay->instance.options;
	bool good =
		capture_writer_prepare(&replay->dropped) && capture_writer_prepare(&replay->kept);

	exporter_poll(replay->instance.exporter);
	for (unsigned i = 0; good && options->write_dropped && i < judged->count; i++) {
		if (judged->details[0][i].verdict == CUCKOOFLOW_DROP)
			good = write_dropped(replay, &judged->packets[i], &judged->details[0][i]);
	}
	for (unsigned i = 0; good && options->write && i < judged->count; i++) {
		if (options->dry_run || judged->verdicts[0][i] != CUCKOOFLOW_DROP)
			good = capture_writer_write(&replay->kept, &judged->packets[i], NULL);
	}
	return good;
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
	const struct instance_input input = {.workers = 1, .ports = CUCKOOFLOW_ALL_PORTS};
	bool good = instance_open(&replay->instance, options, &input) &&
	            capture_writer_open(&replay->dropped, options->write_dropped,
	                                replay->captures.interfaces, true) &&
	            run_report_open(&replay->report, &replay->instance) &&
	            capture_writer_open(&replay->kept, options->write, replay->captures.interfaces,
	                                false);

	if (good) {
		const struct judge judge = {{&replay->instance},
		                            {replay->report.timeline},
		                            options->write_dropped != NULL,
		                            write_packets,
		                            replay};

		stop_signal_install();
		instance_start(&replay->instance);
		good = judge_captures(&judge, &replay->captures);
		replay->report.is_partial = !good;
		good = instance_finish(&replay->instance) && good;
		good = run_report_write(&replay->report) && good;
		if (good)
			explain_empty_records(&replay->instance);
		overview_print(stream_for_people(options), &replay->instance);
	}
	good = output_close(&replay->kept.output) && good;
	good = output_close(&replay->dropped.output) && good;
	run_report_close(&replay->report);
	instance_close(&replay->instance);
	return good;
}

int run_replay(const struct options *options)
{
	struct replay replay = {0};
	bool good = capture_merge_open(&replay.captures, options) && eal_start_if_needed(options) &&
	            replay_capture(&replay, options);

	eal_stop();
	capture_merge_close(&replay.captures);
	return good ? EXIT_DONE : EXIT_FAILED;
}
