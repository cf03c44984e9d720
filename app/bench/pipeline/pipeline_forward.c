/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Forwarding from a capture that net_pcap repeats for ever. We look up and count every packet;
 * testpmd's io mode does not touch it. Both get the same options, and report their own rate.
 */
#include <ctype.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "free_memory.h"
#include "pipeline.h"
#include "traffic.h"

#define FLOWS 200000U
#define MBUFS (FLOWS + 10000) /* net_pcap keeps one for each packet of the file */
#define HUGE_MEGABYTES 768U
#define CAPTURE "forward.pcap"
#define FLOWS_FILE "flows.csv"
#define ROUNDS 3U
#define WARM_UP_PERIODS 1U /* of a second */

static const unsigned bursts[] = {32, 64};

/* What a program has printed so far. */
struct progress {
	uint64_t rate; /* packets a second, in the latest period */
	uint64_t received;
	uint64_t handled;
	uint64_t lost;
};

struct forwarder {
	const char *program;
	const char *options;
	/* Returns whether the latest line ends a period. */
	bool (*read)(const struct child *child, struct progress *progress);
};

struct forward_trial {
	const struct pipeline *pipeline;
	struct forwarder forwarders[PAIR];
	unsigned sides;
	bool on_hugepages;
	char lcores[32];
};

static bool read_cuckooflow(const struct child *child, struct progress *progress)
{
	child_number_after(child, "\"packets\":", &progress->received);
	child_number_after(child, "\"hits\":", &progress->handled);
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

static bool run_once(const struct forward_trial *trial, const struct forwarder *forwarder,
                     unsigned burst, double *mpps)
{
	struct progress progress = {0};
	unsigned periods = 0;
	struct child child;

	if (!child_start(&child, trial->pipeline->scratch.path, forwarder->program,
	                 "%s --no-pci --no-telemetry --log-level=error --lcores %s "
	                 "--vdev net_pcap0,rx_pcap=" CAPTURE ",infinite_rx=1 -- "
	                 "--forward-mode=io --no-flush-rx --stats-period=1 --total-num-mbufs=%u "
	                 "--burst=%u %s",
	                 trial->on_hugepages ? "--in-memory" : "--no-huge --no-shconf -m 1280",
	                 trial->lcores, MBUFS, burst, forwarder->options))
		return false;
	*mpps = 0;
	while (child_read_line(&child)) {
		if (forwarder->read(&child, &progress) && progress.rate > 0 &&
		    periods++ == WARM_UP_PERIODS) {
			*mpps = (double)progress.rate / 1e6;
			kill(child.pid, SIGINT);
		}
	}
	if (!child_finish(&child))
		return false;
	if (*mpps > 0 && progress.received >= FLOWS && progress.handled == progress.received &&
	    progress.lost == 0)
		return true;
	report("%s did not handle and send every packet that it received", forwarder->program);
	return false;
}

static bool measure_burst(const struct forward_trial *trial, unsigned burst)
{
	struct result result = {.unit = "Mpps", .more_is_better = true};
	unsigned rounds = trial->pipeline->quick ? 1 : ROUNDS;
	double samples[PAIR][ROUNDS];

	for (unsigned round = 0; round < rounds; round++) {
		for (unsigned turn = 0; turn < trial->sides; turn++) {
			unsigned i = (round + turn) % trial->sides;

			if (!run_once(trial, &trial->forwarders[i], burst, &samples[i][round]))
				return false;
		}
	}
	snprintf(result.name, sizeof(result.name), "forward flows=%u burst=%u%s", FLOWS, burst,
	         trial->on_hugepages ? "" : " no-huge");
	result.ours = summarize(samples[OURS], rounds);
	if (trial->sides > PEER) {
		result.peer = "testpmd";
		result.theirs = summarize(samples[PEER], rounds);
	}
	results_print(trial->pipeline->results, &result);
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
	char testpmd[PATH_MAX];
	struct forward_trial trial = {
		.pipeline = pipeline,
		.forwarders[OURS] = {pipeline->cuckooflow,
	                             "--flows " FLOWS_FILE " --socket control --summary -",
	                             read_cuckooflow},
		.forwarders[PEER] = {testpmd, "--auto-start", read_testpmd},
		.sides = find_on_path("dpdk-testpmd", testpmd) ? PAIR : 1,
		.on_hugepages = hugepage_memory_available() >= (double)(HUGE_MEGABYTES << 20)};
	bool done = traffic_write_capture(&pipeline->scratch, CAPTURE, FLOWS, FLOWS) &&
	            traffic_write_flows(&pipeline->scratch, FLOWS_FILE, FLOWS);

	if (trial.sides < PAIR)
		report("dpdk-testpmd is not on PATH; install it to compare with it");
	if (!trial.on_hugepages)
		report("forwarding runs under --no-huge, which slows the driver and so flatters "
		       "the ratio; reserve %u MB of hugepages for the true one",
		       HUGE_MEGABYTES);
	choose_lcores(&trial);
	for (size_t i = 0; done && i < ARRAY_SIZE(bursts); i++)
		done = measure_burst(&trial, bursts[i]);
	return done;
}
