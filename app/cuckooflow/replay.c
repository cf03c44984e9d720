/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow replay: one thread reads the captures and takes turns as worker and control thread. */
#include "base/eal.h"
#include "base/stop_signal.h"
#include "capture/writer.h"
#include "instance/lifecycle.h"
#include "judge.h"
#include "modes.h"
#include "overview.h"
#include "report/run_report.h"
#include "trace/dropped_writer.h"

struct replay {
	struct capture_merge captures;
	struct capture_writer writer;
	struct dropped_writer dropped;
	struct instance instance;
	struct run_report report;
};

/* Returns whether --write and --write-dropped took the result. */
static bool write_packets(void *context, const struct judgement *judged)
{
	struct replay *replay = context;

	exporter_poll(replay->instance.exporter);
	return dropped_writer_write(&replay->dropped, replay->instance.engine, judged->packets,
	                            judged->count, judged->details[0]) &&
	       capture_writer_write(&replay->writer, judged->packets, judged->count,
	                            replay->instance.options->dry_run ? NULL : judged->verdicts[0]);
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
	bool good =
		instance_open(&replay->instance, options, &input) &&
		dropped_writer_open(&replay->dropped, options->write_dropped,
	                            replay->captures.interfaces) &&
		run_report_open(&replay->report, &replay->instance) &&
		capture_writer_open(&replay->writer, options->write, replay->captures.interfaces);

	if (good) {
		const struct judge judge = {{&replay->instance},
		                            {replay->report.feed},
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
	good = capture_writer_close(&replay->writer) && good;
	good = dropped_writer_close(&replay->dropped) && good;
	run_report_close(&replay->report);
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
	capture_merge_close(&replay.captures);
	return good ? EXIT_DONE : EXIT_FAILED;
}
