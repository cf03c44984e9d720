/* SPDX-License-Identifier: BSD-3-Clause */
/* From a capture to flow records on disk, from start to exit, beside nfdump's nfpcapd. */
#include <inttypes.h>

#include "child.h"
#include "traffic.h"

#define PACKETS scaled(4000000)
#define PACKETS_COLUMN 5U
#define NFPCAPD "nfpcapd"

struct replay {
	const char *program;
	uint32_t flows;
};

struct totals {
	uint64_t flows;
	uint64_t packets;
};

static struct totals add_up_records(void)
{
	FILE *file = scratch_open("records.csv", "r");
	struct totals totals = {0};
	char row[512];

	while (fgets(row, sizeof(row), file)) {
		char *rest = row;

		for (unsigned column = 0; column < PACKETS_COLUMN; column++)
			strsep(&rest, ",");
		totals.flows += number_after(rest, "") > 0; /* which leaves out the header */
		totals.packets += number_after(rest, "");
	}
	scratch_close(file);
	remove(scratch_path("records.csv"));
	return totals;
}

static struct totals ask_nfdump(void)
{
	struct child child;

	child_start(&child, "sh", "-c 'nfdump -r nfcapd.2* -I && rm nfcapd.*'");
	child_finish(&child);
	return (struct totals){number_after(child.text, "Flows:"),
	                       number_after(child.text, "Packets:")};
}

static double take_turn(void *side)
{
	const struct replay *self = side;
	const bool is_nfpcapd = strcmp(self->program, NFPCAPD) == 0;
	double seconds = clock_seconds();
	struct totals totals;
	struct child child;

	/*
	 * nfpcapd gets a cache that it never has to extend. With as many flows as packets, one
	 * expires as each begins, from the second second on.
	 */
	if (is_nfpcapd)
		child_start(&child, NFPCAPD, "-r replay.pcap -B %u -w .", self->flows / 8 * 9);
	else
		child_start(&child, self->program,
		            "replay replay.pcap --learn --records records.csv%s",
		            self->flows == PACKETS ? " --idle-timeout 1" : "");
	child_finish(&child);
	seconds = clock_seconds() - seconds;
	totals = is_nfpcapd ? ask_nfdump() : add_up_records();
	require(totals.flows == self->flows && totals.packets == PACKETS,
	        "%s recorded %" PRIu64 " packets in %" PRIu64 " flows, and not %u in %u",
	        self->program, totals.packets, totals.flows, PACKETS, self->flows);
	return seconds;
}

static void measure(uint32_t flows)
{
	struct replay theirs = {other_build(), flows};
	const char *peer = theirs.program ? "other" : NULL;

	if (!peer && flows < PACKETS && is_installed(NFPCAPD) && is_installed("nfdump"))
		peer = theirs.program = NFPCAPD;
	traffic_write_capture("replay.pcap", PLAIN, flows, PACKETS);
	race(named("replay packets=%u flows=%u", PACKETS, flows), "s", 5, take_turn,
	     &(struct replay){our_build(), flows}, peer, &theirs);
}

void bench_replay(void)
{
	measure(PACKETS / 4);
	measure(PACKETS);
}
