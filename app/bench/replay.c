/* SPDX-License-Identifier: BSD-3-Clause */
/* From a capture to flow records on disk, from start to exit, beside nfdump's nfpcapd. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "child.h"
#include "harness.h"
#include "parts.h"
#include "traffic.h"

#define FLOWS ((uint32_t)scaled(1000000))
#define PACKETS (4 * FLOWS)
#define NODE_CACHE (FLOWS + FLOWS / 8) /* so that nfpcapd never has to extend it */
#define CAPTURE "replay.pcap"
#define RECORDS "records.csv"
#define PACKETS_COLUMN 5U

struct replay {
	const char *program;
	uint32_t flows;
	unsigned runs;
};

static void check_totals(const struct replay *replay, uint64_t flows, uint64_t packets)
{
	require(flows == replay->flows && packets == PACKETS,
	        "%s recorded %" PRIu64 " packets in %" PRIu64 " flows, and not %u in %u",
	        replay->program, packets, flows, PACKETS, replay->flows);
}

static void check_records(const struct replay *replay)
{
	FILE *file = scratch_open(RECORDS, "r");
	uint64_t flows = 0;
	uint64_t packets = 0;
	char row[512];

	while (fgets(row, sizeof(row), file)) {
		char *rest = row;
		uint64_t count;

		for (unsigned column = 0; column < PACKETS_COLUMN; column++)
			strsep(&rest, ",");
		count = rest ? strtoull(rest, NULL, 10) : 0;
		flows += count > 0; /* which leaves out the header */
		packets += count;
	}
	scratch_close(file);
	remove(scratch_path(RECORDS));
	check_totals(replay, flows, packets);
}

/* With as many flows as packets, one expires as each begins, from the second second on. */
static double run_cuckooflow(void *context)
{
	const struct replay *replay = context;
	double seconds = clock_seconds();
	struct child child;

	child_start(&child, replay->program, "replay " CAPTURE " --learn --records " RECORDS "%s",
	            replay->flows == PACKETS ? " --idle-timeout 1" : "");
	child_finish(&child);
	seconds = clock_seconds() - seconds;
	check_records(replay);
	return seconds;
}

static double run_nfpcapd(void *context)
{
	struct replay *replay = context;
	uint64_t flows = 0;
	uint64_t packets = 0;
	struct child child;
	char directory[32];
	double seconds;

	snprintf(directory, sizeof(directory), "nfdump%u", replay->runs++);
	require(mkdir(scratch_path(directory), S_IRWXU) == 0, "cannot make %s: %s",
	        scratch_path(directory), strerror(errno));
	seconds = clock_seconds();
	child_start(&child, replay->program, "-r " CAPTURE " -B %u -w %s", NODE_CACHE, directory);
	child_finish(&child);
	seconds = clock_seconds() - seconds;
	child_start(&child, "nfdump", "-R %s -I", directory);
	while (child_read_line(&child)) {
		child_number_after(&child, "Flows:", &flows);
		child_number_after(&child, "Packets:", &packets);
	}
	child_finish(&child);
	check_totals(replay, flows, packets);
	return seconds;
}

static void measure(uint32_t flows)
{
	struct replay theirs = {other_build(), flows};
	struct contender peer = {theirs.program ? run_cuckooflow : NULL, &theirs, "other"};

	if (!theirs.program && flows == FLOWS && is_installed("nfpcapd") &&
	    is_installed("nfdump")) {
		peer.name = theirs.program = "nfpcapd";
		peer.turn = run_nfpcapd;
	}
	traffic_write_capture(CAPTURE, flows, PACKETS, FRAME_PLAIN);
	race("s", 5, (struct contender){run_cuckooflow, &(struct replay){our_build(), flows}}, peer,
	     "replay packets=%u flows=%u", PACKETS, flows);
}

void bench_replay(void)
{
	measure(FLOWS);
	measure(PACKETS);
}
