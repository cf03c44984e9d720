/* SPDX-License-Identifier: BSD-3-Clause */
/* From a capture to flow records on disk, from start to exit, beside nfdump's nfpcapd. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "pipeline.h"
#include "traffic.h"

#define FLOWS ((uint32_t)scaled(1000000))
#define PACKETS (4 * FLOWS)
#define NODE_CACHE (FLOWS + FLOWS / 8) /* so that nfpcapd never has to extend it */
#define CAPTURE "replay.pcap"
#define RECORDS "records.csv"
#define NFDUMP_FILES "nfdump"
#define PACKETS_COLUMN 5U
#define ROUNDS 5U

static bool totals_are_right(const char *program, uint64_t flows, uint64_t packets,
                             uint32_t all_flows)
{
	if (flows == all_flows && packets == PACKETS)
		return true;
	report("%s recorded %" PRIu64 " packets in %" PRIu64 " flows, and not %u in %u", program,
	       packets, flows, PACKETS, all_flows);
	return false;
}

static uint64_t packets_of(char *row)
{
	for (unsigned column = 0; column < PACKETS_COLUMN; column++)
		strsep(&row, ",");
	return row ? strtoull(row, NULL, 10) : 0;
}

static bool check_records(const struct scratch *scratch, uint32_t all_flows)
{
	FILE *file = scratch_open(scratch, RECORDS, "r");
	uint64_t flows = 0;
	uint64_t packets = 0;
	char row[512];

	if (!file)
		return false;
	while (fgets(row, sizeof(row), file)) {
		uint64_t count = packets_of(row);

		flows += count > 0; /* which leaves out the header */
		packets += count;
	}
	return scratch_close(scratch, file) &&
	       totals_are_right("cuckooflow", flows, packets, all_flows);
}

static bool run_cuckooflow(const struct pipeline *pipeline, const char *program,
                           const char *options, uint32_t flows, double *seconds)
{
	double start = clock_seconds();
	struct child child;
	bool done = child_start(&child, pipeline->scratch.path, program,
	                        "replay " CAPTURE " --learn --records " RECORDS "%s", options) &&
	            child_finish(&child);

	*seconds = clock_seconds() - start;
	done = done && check_records(&pipeline->scratch, flows);
	scratch_remove(&pipeline->scratch, RECORDS);
	return done;
}

static bool check_nfdump_files(const char *directory, const char *nfdump)
{
	uint64_t flows = 0;
	uint64_t packets = 0;
	struct child child;

	if (!child_start(&child, directory, nfdump, "-R " NFDUMP_FILES " -I"))
		return false;
	while (child_read_line(&child)) {
		child_number_after(&child, "Flows:", &flows);
		child_number_after(&child, "Packets:", &packets);
	}
	return child_finish(&child) && totals_are_right("nfpcapd", flows, packets, FLOWS);
}

static bool run_nfpcapd(const struct scratch *scratch, const char *nfpcapd, const char *nfdump,
                        double *seconds)
{
	struct child child;
	double start;
	bool done;

	if (!scratch_make_directory(scratch, NFDUMP_FILES))
		return false;
	start = clock_seconds();
	done = child_start(&child, scratch->path, nfpcapd, "-r " CAPTURE " -B %u -w " NFDUMP_FILES,
	                   NODE_CACHE) &&
	       child_finish(&child);
	*seconds = clock_seconds() - start;
	done = done && check_nfdump_files(scratch->path, nfdump);
	scratch_remove(scratch, NFDUMP_FILES);
	return done;
}

/* With as many flows as packets, one expires as each begins, from the second second on. */
static bool replay(const struct pipeline *pipeline, uint32_t flows)
{
	const char *options = flows == PACKETS ? " --idle-timeout 1" : "";
	struct result result = {.unit = "s", .peer = pipeline->other_build ? "other" : NULL};
	unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	double times[PAIR][ROUNDS];
	char nfpcapd[PATH_MAX];
	char nfdump[PATH_MAX];
	bool done = traffic_write_capture(&pipeline->scratch, CAPTURE, flows, PACKETS, FRAME_IPV4);

	if (!result.peer && flows == FLOWS) {
		if (find_on_path("nfpcapd", nfpcapd) && find_on_path("nfdump", nfdump))
			result.peer = "nfpcapd";
		else if (!is_tiny)
			report("nfpcapd or nfdump is not on PATH; install nfdump to compare with "
			       "it");
	}
	for (unsigned round = 0; done && round < rounds; round++) {
		done = run_cuckooflow(pipeline, pipeline->cuckooflow, options, flows,
		                      &times[OURS][round]);
		if (done && result.peer)
			done = pipeline->other_build
			               ? run_cuckooflow(pipeline, pipeline->other_build, options,
			                                flows, &times[PEER][round])
			               : run_nfpcapd(&pipeline->scratch, nfpcapd, nfdump,
			                             &times[PEER][round]);
	}
	if (!done)
		return false;
	snprintf(result.name, sizeof(result.name), "replay packets=%u flows=%u", PACKETS, flows);
	result.ours = summarize(times[OURS], rounds);
	if (result.peer)
		result.theirs = summarize(times[PEER], rounds);
	results_print(pipeline->results, &result);
	return true;
}

bool pipeline_replay(const struct pipeline *pipeline)
{
	return replay(pipeline, FLOWS) && replay(pipeline, PACKETS);
}
