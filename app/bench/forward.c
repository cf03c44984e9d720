/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Forwarding from a capture that net_pcap repeats for ever. We look up and count every packet;
 * testpmd's io mode does not touch it. All get the same port options, and report their own rate.
 *
 * The two programs of a case run at once, and the scheduler gives each half of one core. So
 * whatever else slows the machine slows both alike, and a turn is only to read the rate of one
 * second.
 */
#include <ctype.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "child.h"
#include "harness.h"
#include "parts.h"
#include "traffic.h"

#define FLOWS ((uint32_t)scaled(200000))
#define HOSTS ((uint32_t)scaled(1000000))
#define HUGE_PAGES 1400U
#define FREE_HUGE_PAGES "/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages"
#define TESTPMD "dpdk-testpmd"

#define PLAIN "--flows flows.csv"
/* The table is as full as in the other cases, but has none of the capture's flows. */
#define FLOOD "--flows others.csv --flow-action pass --blocklist hosts.txt"
/* What the flood has opened in its first second is soon gone. */
#define PROTECT "--protect " VICTIM " --idle-timeout 1 --answered-timeout 1"
#define SECONDS_TO_MITIGATE 3U

struct setup {
	const char *name;
	const char *options;
	const char *capture; /* NULL for the plain one */
	enum {
		HITS, /* has every flow, and passes every packet */
		DROPS,
		MITIGATES,
		CHALLENGES,
		IS_TESTPMD,
	} does;
};

/* A peer that is left out is the plain case. */
static const struct setup plain = {"plain", PLAIN};
static const struct setup cases[][2] = {
	{{"burst=32", PLAIN}, {"testpmd", "--burst 32", .does = IS_TESTPMD}},
	{{"burst=64", PLAIN " --burst 64"}, {"testpmd", "--burst 64", .does = IS_TESTPMD}},
	{{"burst=32", PLAIN}, {"rte_hash", PLAIN " --table rte_hash"}},
	{{"learn two-way", "--learn --bidirectional"}},
	{{"stateful", "--stateful --default-action pass"}},
	{{"vlan", PLAIN, "tagged.pcap"}},
	{{"decap vxlan", PLAIN " --decap vxlan", "vxlan.pcap"}},
	{{"talkers", PLAIN " --talkers"}},
	{{"flood", FLOOD, .does = DROPS}},
	{{"flood stateful", FLOOD " --stateful", .does = DROPS}},
	{{"established", "--stateful", "talk.pcap"},
         {"metering", "--learn --bidirectional", "talk.pcap"}},
	{{"protect", "--protect 0.0.0.0/0", "talk.pcap"}, {"stateful", "--stateful", "talk.pcap"}},
	{{"mitigated flood", PROTECT, "reflected.pcap", MITIGATES}},
	{{"challenges", PROTECT, "syn.pcap", CHALLENGES}},
};

struct forwarder {
	const struct setup *setup;
	unsigned sharers; /* of its core */
	struct child child;

	/* What it has printed so far. */
	uint64_t rate; /* packets a second, in the latest period */
	uint64_t received;
	uint64_t passed;
	uint64_t lost;
	uint64_t flows; /* these four are ours alone */
	uint64_t hits;
	uint64_t dropped;
	uint64_t mitigated; /* or challenged */
};

static void write_files(void)
{
	traffic_write_capture("plain.pcap", FLOWS, FLOWS, FRAME_PLAIN);
	traffic_write_capture("tagged.pcap", FLOWS, FLOWS, FRAME_VLAN);
	traffic_write_capture("vxlan.pcap", FLOWS, FLOWS, FRAME_VXLAN);
	traffic_write_capture("talk.pcap", 2 * FLOWS, 2 * FLOWS, FRAME_TALK);
	traffic_write_capture("reflected.pcap", FLOWS, FLOWS, FRAME_REFLECTED);
	traffic_write_capture("syn.pcap", FLOWS, FLOWS, FRAME_SYN);
	traffic_write_flows("flows.csv", 0, FLOWS);
	traffic_write_flows("others.csv", HOSTS, FLOWS);
	traffic_write_sources("hosts.txt", HOSTS);
}

/* Returns whether the latest line ends a period. */
static bool take_line(struct forwarder *self)
{
	const struct child *child = &self->child;

	if (self->setup->does == IS_TESTPMD) {
		child_number_after(child, "RX-packets:", &self->received);
		child_number_after(child, "TX-packets:", &self->passed);
		child_number_after(child, "TX-dropped:", &self->lost);
		return child_number_after(child, "Rx-pps:", &self->rate);
	}
	child_number_after(child, "\"packets\":", &self->received);
	child_number_after(child, "\"passed\":", &self->passed);
	child_number_after(child, "\"tx_failed\":", &self->lost);
	child_number_after(child, "\"flows\":", &self->flows);
	child_number_after(child, "\"hits\":", &self->hits);
	child_number_after(child, "\"dropped\":", &self->dropped);
	child_number_after(child,
	                   self->setup->does == CHALLENGES ? "\"challenged\":" : "\"mitigated\":",
	                   &self->mitigated);
	if (!strstr(child->line, " pps,"))
		return false;
	self->rate = 0;
	for (const char *at = child->line; *at != ' '; at++) {
		if (isdigit((unsigned char)*at))
			self->rate = self->rate * 10 + (uint64_t)(*at - '0');
	}
	return true;
}

/* Of the next period with traffic, for a second of the program's own share of the core. */
static double next_rate(void *context)
{
	struct forwarder *self = context;

	do
		require(child_read_line(&self->child), "%s stopped early; its last line was: %s",
		        self->child.program, self->child.line);
	while (!take_line(self) || self->rate == 0);
	return (double)self->rate * self->sharers / 1e6;
}

/* Passes over the periods that began before both programs had traffic. */
static void settle(struct forwarder both[], unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		next_rate(&both[i]);
	for (unsigned i = 0; i < count; i++) {
		while (poll(&(struct pollfd){fileno(both[i].child.output), POLLIN}, 1, 0) > 0 &&
		       child_read_line(&both[i].child))
			;
	}
	for (unsigned i = 0; i < count; i++)
		next_rate(&both[i]);
}

static bool did_its_work(const struct forwarder *self)
{
	if (self->received < FLOWS || self->lost > 0)
		return false;
	if (self->setup->does == MITIGATES || self->setup->does == CHALLENGES)
		return self->mitigated == self->dropped && self->dropped > self->received / 2;
	if (self->setup->does == DROPS)
		return self->flows == FLOWS && self->dropped == self->received && self->hits == 0;
	return self->passed == self->received &&
	       (self->setup->does == IS_TESTPMD ||
	        (self->flows == FLOWS && self->hits > self->received / 2));
}

static void finish(struct forwarder *self)
{
	while (child_read_line(&self->child))
		take_line(self);
	child_finish(&self->child);
	require(did_its_work(self), "%s did not handle every packet as it should",
	        self->child.program);
}

static bool has_huge_pages(void)
{
	FILE *file = fopen(FREE_HUGE_PAGES, "r");
	char line[32];
	bool has = file && fgets(line, sizeof(line), file) && strtoul(line, NULL, 10) >= HUGE_PAGES;

	if (file)
		fclose(file);
	if (!has)
		report("forwarding runs under --no-huge, which slows the driver and so flatters "
		       "the ratio; reserve %u hugepages of 2 MB for the true one",
		       HUGE_PAGES);
	return has;
}

/* The main lcore gets the first allowed CPU, and the worker the second if there is one. */
static void start(struct forwarder *self, const char *program, unsigned side, bool is_huge)
{
	char own_options[40] = "--auto-start";
	int cpus[2] = {0};
	unsigned found = 0;
	cpu_set_t allowed;
	const char *capture = self->setup->capture ? self->setup->capture : "plain.pcap";
	/* net_pcap keeps an mbuf for each. */
	const uint32_t packets = strcmp(capture, "talk.pcap") == 0 ? 2 * FLOWS : FLOWS;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE && found < ARRAY_SIZE(cpus); cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	}
	if (self->setup->does != IS_TESTPMD)
		snprintf(own_options, sizeof(own_options), "--socket control%u --summary -", side);
	child_start(&self->child, program,
	            "%s --no-pci --no-telemetry --log-level=error --lcores 0@%d,1@%d "
	            "--vdev net_pcap0,rx_pcap=%s,infinite_rx=1 -- "
	            "--forward-mode=io --no-flush-rx --stats-period=1 --total-num-mbufs=%u %s %s",
	            is_huge ? "--in-memory" : "--no-huge --no-shconf -m 2048", cpus[0],
	            cpus[found > 1], capture, packets + 10000, own_options, self->setup->options);
}

static void measure(const struct setup pair[2], bool is_huge)
{
	const char *other = other_build();
	const struct setup *peer = other ? pair : pair[1].name ? &pair[1] : &plain;
	const char *programs[] = {our_build(), other                      ? other
	                                       : peer->does == IS_TESTPMD ? TESTPMD
	                                                                  : our_build()};
	const unsigned count = peer->does != IS_TESTPMD || is_installed(TESTPMD) ? 2 : 1;
	struct forwarder both[] = {{pair, count}, {peer, count}};

	for (unsigned i = 0; i < count; i++)
		start(&both[i], programs[i], i, is_huge);
	for (unsigned i = 0; strstr(pair->options, PROTECT) && i < SECONDS_TO_MITIGATE; i++)
		next_rate(both);
	if (!bench.tiny)
		settle(both, count);
	race("Mpackets/s", 7, (struct contender){next_rate, both},
	     (struct contender){count > 1 ? next_rate : NULL, &both[1],
	                        other ? "other" : peer->name},
	     "forward flows=%u %s%s", FLOWS, pair->name, is_huge ? "" : " no-huge");
	for (unsigned i = 0; i < count; i++)
		kill(both[i].child.pid, SIGINT);
	for (unsigned i = 0; i < count; i++)
		finish(&both[i]);
}

void bench_forward(void)
{
	const bool is_huge = !bench.tiny && has_huge_pages();

	write_files();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!other_build() || !strstr(cases[i]->options, "--protect"))
			measure(cases[i], is_huge);
	}
}
