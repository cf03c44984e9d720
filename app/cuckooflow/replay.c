/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow replay: the packets of captures get their verdicts, and may be written out again. */
#include <stdlib.h>

#include "capture/writer.h"
#include "judge.h"
#include "modes.h"
#include "trace/reason.h"

struct replay {
	struct judge judge;
	struct capture_writer kept;
	struct capture_writer dropped;
};

static bool write_dropped(struct replay *replay, const struct capture_packet *packet,
                          const struct cuckooflow_detail *detail)
{
	/* No reload can have come since the burst. */
	const struct reason reason = reason_find(replay->judge.instances->engine, detail->reloads,
	                                         detail, packet->interface->number);
	char *comment = reason_comment(&reason);
	const bool good = comment && capture_writer_write(&replay->dropped, packet, comment);

	if (!comment)
		report(OUT_OF_MEMORY);
	free(comment);
	return good;
}

/* Returns whether --write and --write-dropped took the result. */
static bool write_packets(struct judge *judge, const struct capture_packet packets[],
                          unsigned count)
{
	struct replay *replay = (struct replay *)judge;
	const struct options *options = judge->instances->options;
	bool good =
		capture_writer_prepare(&replay->dropped) && capture_writer_prepare(&replay->kept);

	exporter_poll(judge->instances->exporter);
	for (unsigned i = 0; good && options->write_dropped && i < count; i++) {
		if (judge->details[0][i].verdict == CUCKOOFLOW_DROP)
			good = write_dropped(replay, &packets[i], &judge->details[0][i]);
	}
	for (unsigned i = 0; good && options->write && i < count; i++) {
		if (options->dry_run || judge->verdicts[0][i] != CUCKOOFLOW_DROP)
			good = capture_writer_write(&replay->kept, &packets[i], NULL);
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

int run_replay(const struct options *options)
{
	struct replay replay = {{write_packets, options->write_dropped != NULL}};
	struct judge *judge = &replay.judge;
	struct capture_interfaces *interfaces = &judge->captures.interfaces;
	bool good =
		judge_open(judge, options, NULL) &&
		capture_writer_open(&replay.dropped, options->write_dropped, interfaces, true) &&
		capture_writer_open(&replay.kept, options->write, interfaces, false);

	if (good) {
		good = judge_run(judge);
		good = run_report_write(judge->reports) && good;
		if (good)
			explain_empty_records(judge->instances);
		overview_print(stream_for_people(options), judge->instances);
	}
	good = output_close(&replay.kept.output) && good;
	good = output_close(&replay.dropped.output) && good;
	judge_close(judge);
	return good ? EXIT_DONE : EXIT_FAILED;
}
