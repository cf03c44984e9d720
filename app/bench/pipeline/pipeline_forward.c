/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Forwarding from a capture that net_pcap repeats for ever. We look up and count every packet;
 * testpmd's io mode does not touch it. All get the same port options, and report their own rate.
 *
 * The two that are compared run at once, and the scheduler gives each half of one core. So whatever
 * else slows the machine slows both alike, and a ratio is good to a few percent.
 */
#include <ctype.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "free_memory.h"
#include "pipeline.h"
#include "traffic.h"

#define FLOWS ((uint32_t)scaled(200000))
#define MBUFS (FLOWS + 10000) /* net_pcap keeps one for each packet of the file */
#define HUGE_MEGABYTES 1536U
#define FLOWS_FILE "flows.csv"
#define HOSTS ((uint32_t)scaled(1000000))
/* The table is as full as in the other runs, but has none of the capture's flows. */
#define FLOOD_OPTIONS "--flows others.csv --flow-action pass --blocklist hosts.txt"
#define ROUNDS 3U
/* Of a second each. Both programs run through the one before the last, which is the one taken. */
#define PERIODS (is_tiny ? 1U : 4U)

enum runner {
	PLAIN,
	TESTPMD,
	RTE_HASH,
	LEARNING,
	STATEFUL,
	TAGGED,
	TUNNELLED,
	TALKERS,
	FLOOD,
	STATEFUL_FLOOD,
	PLAIN_64,
	TESTPMD_64,
	RUNNERS
};

static const struct {
	const char *name;
	enum runner ours;
	enum runner theirs;
	const char *peer;
} comparisons[] = {{"burst=32", PLAIN, TESTPMD, "testpmd"},
                   {"burst=32", PLAIN, RTE_HASH, "rte_hash"},
                   {"learn two-way", LEARNING, PLAIN, "plain"},
                   {"stateful", STATEFUL, PLAIN, "plain"},
                   {"vlan", TAGGED, PLAIN, "plain"},
                   {"decap vxlan", TUNNELLED, PLAIN, "plain"},
                   {"talkers", TALKERS, PLAIN, "plain"},
                   {"flood", FLOOD, PLAIN, "plain"},
                   {"flood stateful", STATEFUL_FLOOD, PLAIN, "plain"},
                   {"burst=64", PLAIN_64, TESTPMD_64, "testpmd"}};

/* What a program has printed so far. */
struct progress {
	uint64_t rate; /* packets a second, in the latest period */
	uint64_t received;
	uint64_t handled;
	uint64_t lost;
	uint64_t flows; /* these three are ours alone */
	uint64_t hits;
	uint64_t dropped;
};

struct forwarder {
	const char *program; /* NULL if it does not run */
	const char *capture;
	const char *options;
	/* Returns whether the latest line ends a period. */
	bool (*read)(const struct child *child, struct progress *progress);
	bool drops_all;
};

struct forward_trial {
	const struct pipeline *pipeline;
	bool on_hugepages;
	char lcores[32];
};

static bool read_cuckooflow(const struct child *child, struct progress *progress)
{
	child_number_after(child, "\"packets\":", &progress->received);
	child_number_after(child, "\"passed\":", &progress->handled);
	child_number_after(child, "\"flows\":", &progress->flows);
	child_number_after(child, "\"hits\":", &progress->hits);
	child_number_after(child, "\"dropped\":", &progress->dropped);
	child_number_after(child, "\"tx_failed\":", &progress->lost);
	if (!strstr(child->line, " pps,"))
		return false;
	progress->rate = 0;
	for (const char *at = child->line; *at != ' '; at++) {
		if (isdigit((unsigned char)*at))
			progress->rate = progress->rate * 10 + (uint64_t)(*at - '0');
	}
	return true;
}

static bool read_testpmd(const struct child *child, struct progress *progress)
{
	child_number_after(child, "RX-packets:", &progress->received);
	child_number_after(child, "TX-packets:", &progress->handled);
	child_number_after(child, "TX-dropped:", &progress->lost);
	return child_number_after(child, "Rx-pps:", &progress->rate);
}

static bool did_its_work(const struct forwarder *forwarder, const struct progress *progress)
{
	if (progress->received < FLOWS || progress->lost > 0 ||
	    (forwarder->read == read_cuckooflow && progress->flows != FLOWS))
		return false;
	if (forwarder->drops_all)
		return progress->dropped == progress->received && progress->hits == 0;
	return progress->handled == progress->received &&
	       (forwarder->read != read_cuckooflow || progress->hits > progress->received / 2);
}

static bool start(const struct forward_trial *trial, const struct forwarder *forwarder,
                  unsigned side, struct child *child)
{
	char own_options[40] = "--auto-start";

	if (forwarder->read == read_cuckooflow)
		snprintf(own_options, sizeof(own_options), "--socket control%u --summary -", side);
	return child_start(child, trial->pipeline->scratch.path, forwarder->program,
	                   "%s --no-pci --no-telemetry --log-level=error --lcores %s "
	                   "--vdev net_pcap0,rx_pcap=%s,infinite_rx=1 -- "
	                   "--forward-mode=io --no-flush-rx --stats-period=1 --total-num-mbufs=%u "
	                   "%s %s",
	                   trial->on_hugepages ? "--in-memory" : "--no-huge --no-shconf -m 1280",
	                   trial->lcores, forwarder->capture, MBUFS, own_options,
	                   forwarder->options);
}

/* Reads to the end of a period with traffic. Returns false at the end of the output. */
static bool read_period(const struct forwarder *forwarder, struct child *child,
                        struct progress *progress)
{
	while (child_read_line(child)) {
		if (forwarder->read(child, progress) && progress->rate > 0)
			return true;
	}
	return false;
}

static bool finish(const struct forwarder *forwarder, struct child *child,
                   struct progress *progress)
{
	while (read_period(forwarder, child, progress))
		;
	if (!child_finish(child))
		return false;
	if (did_its_work(forwarder, progress))
		return true;
	report("%s did not handle every packet as it should", forwarder->program);
	return false;
}

/* A rate is for a second of the program's own share of the core. */
static bool run_together(const struct forward_trial *trial, const struct forwarder *pair[PAIR],
                         double samples[PAIR][ROUNDS], unsigned round)
{
	const unsigned wanted = pair[PEER]->program ? PAIR : 1;
	struct progress progress[PAIR] = {0};
	struct child children[PAIR];
	unsigned count = 0;
	bool good;

	while (count < wanted && start(trial, pair[count], count, &children[count]))
		count++;
	good = count == wanted;
	for (unsigned period = 1; period <= PERIODS; period++) {
		for (unsigned i = count; i-- > 0;) {
			good &= read_period(pair[i], &children[i], &progress[i]);
			if (period == 1 || period < PERIODS)
				samples[i][round] = (double)progress[i].rate * count / 1e6;
			if (period == PERIODS)
				kill(children[i].pid, SIGINT);
		}
	}
	for (unsigned i = 0; i < count; i++)
		good &= finish(pair[i], &children[i], &progress[i]);
	return good;
}

static bool compare(const struct forward_trial *trial, const struct forwarder forwarders[RUNNERS])
{
	const unsigned rounds = trial->pipeline->quick ? 1 : ROUNDS;

	for (size_t i = 0; i < ARRAY_SIZE(comparisons) && forwarders[comparisons[i].ours].program;
	     i++) {
		const struct forwarder *pair[PAIR] = {&forwarders[comparisons[i].ours],
		                                      &forwarders[comparisons[i].theirs]};
		struct result result = {.unit = "Mpps", .more_is_better = true};
		struct forwarder other = *pair[OURS];
		double samples[PAIR][ROUNDS];

		other.program = trial->pipeline->other_build;
		pair[PEER] = other.program ? &other : pair[PEER];
		for (unsigned round = 0; round < rounds; round++) {
			if (!run_together(trial, pair, samples, round))
				return false;
		}
		snprintf(result.name, sizeof(result.name), "forward flows=%u %s%s", FLOWS,
		         comparisons[i].name, trial->on_hugepages ? "" : " no-huge");
		result.ours = summarize(samples[OURS], rounds);
		if (pair[PEER]->program) {
			result.peer = other.program ? "other" : comparisons[i].peer;
			result.theirs = summarize(samples[PEER], rounds);
		}
		results_print(trial->pipeline->results, &result);
	}
	return true;
}

/* The main lcore gets the first allowed CPU, and the worker the second if there is one. */
static void choose_lcores(struct forward_trial *trial)
{
	int cpus[2] = {0};
	unsigned found = 0;
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE && found < ARRAY_SIZE(cpus); cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	}
	snprintf(trial->lcores, sizeof(trial->lcores), "0@%d,1@%d", cpus[0], cpus[found > 1]);
}

bool pipeline_forward(const struct pipeline *pipeline)
{
	char path[PATH_MAX];
	const char *ours = pipeline->cuckooflow;
	const char *testpmd = find_on_path("dpdk-testpmd", path) ? path : NULL;
	const struct forwarder forwarders[RUNNERS] = {
		[PLAIN] = {ours, "plain.pcap", "--flows " FLOWS_FILE, read_cuckooflow},
		[TESTPMD] = {testpmd, "plain.pcap", "--burst 32", read_testpmd},
		[RTE_HASH] = {ours, "plain.pcap", "--table rte_hash --flows " FLOWS_FILE,
	                      read_cuckooflow},
		[LEARNING] = {ours, "plain.pcap", "--learn --bidirectional", read_cuckooflow},
		[STATEFUL] = {ours, "plain.pcap", "--stateful --default-action pass",
	                      read_cuckooflow},
		[TAGGED] = {ours, "tagged.pcap", "--flows " FLOWS_FILE, read_cuckooflow},
		[TUNNELLED] = {ours, "vxlan.pcap", "--decap vxlan --flows " FLOWS_FILE,
	                       read_cuckooflow},
		[TALKERS] = {ours, "plain.pcap", "--talkers --flows " FLOWS_FILE, read_cuckooflow},
		[FLOOD] = {ours, "plain.pcap", FLOOD_OPTIONS, read_cuckooflow, true},
		[STATEFUL_FLOOD] = {pipeline->quick ? NULL : ours, "plain.pcap",
	                            FLOOD_OPTIONS " --stateful", read_cuckooflow, true},
		[PLAIN_64] = {pipeline->quick ? NULL : ours, "plain.pcap",
	                      "--burst 64 --flows " FLOWS_FILE, read_cuckooflow},
		[TESTPMD_64] = {pipeline->quick ? NULL : testpmd, "plain.pcap", "--burst 64",
	                        read_testpmd}};
	struct forward_trial trial = {pipeline, !is_tiny && hugepage_memory_available() >=
	                                                            (double)(HUGE_MEGABYTES << 20)};

	if (!testpmd)
		report("dpdk-testpmd is not on PATH; install it to compare with it");
	if (!trial.on_hugepages && !is_tiny)
		report("forwarding runs under --no-huge, which slows the driver and so flatters "
		       "the ratio; reserve %u MB of hugepages for the true one",
		       HUGE_MEGABYTES);
	choose_lcores(&trial);
	return traffic_write_capture(&pipeline->scratch, "plain.pcap", FLOWS, FLOWS, FRAME_IPV4) &&
	       traffic_write_capture(&pipeline->scratch, "tagged.pcap", FLOWS, FLOWS, FRAME_VLAN) &&
	       traffic_write_capture(&pipeline->scratch, "vxlan.pcap", FLOWS, FLOWS, FRAME_VXLAN) &&
	       traffic_write_flows(&pipeline->scratch, FLOWS_FILE, 0, FLOWS) &&
	       traffic_write_flows(&pipeline->scratch, "others.csv", HOSTS, FLOWS) &&
	       traffic_write_sources(&pipeline->scratch, "hosts.txt", HOSTS) &&
	       compare(&trial, forwarders);
}
