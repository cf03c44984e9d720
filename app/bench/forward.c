/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whole programs on one worker, on a capture that net_pcap repeats for ever. We look up and count
 * every packet; testpmd's io mode does not touch it. All get the same port options, and report
 * their own rate.
 */
#include <ctype.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

#include "child.h"
#include "traffic.h"

#define HOSTS scaled(1000000)
#define HUGE_PAGES 1400U
#define FREE_HUGE_PAGES "/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages"
#define TESTPMD "dpdk-testpmd"
#define SECONDS_TO_MITIGATE 3U
/* Connections in a capture. The table holds fewer, so each is gone before it comes round again. */
#define CONNECTIONS scaled(131072)

#define LISTED "--flows flows.csv"
/* The table is as full as in the other cases, but has none of the capture's flows. */
#define FLOOD "--flows others.csv --flow-action pass --blocklist hosts.txt"
/* What the flood has opened in its first second is soon gone. */
#define PROTECT "--protect " VICTIM " --idle-timeout 1 --answered-timeout 1"
/* Only a SYN opens a flow, so nothing passes of a connection whose opener was refused. */
#define FIREWALL "--stateful --rules syn.csv --default-action drop --mbuf-size 512 --max-flows 120K"

struct setup {
	const char *name;
	const char *options;
	enum traffic traffic;
	const char *drops_as; /* the statistic that counts its packets, if they are to be dropped */
};

/* A peer that is left out is the plain case. */
static const struct setup plain = {"plain", LISTED};
static const struct setup cases[][2] = {
	{{"burst=32", LISTED}, {TESTPMD, "--burst 32"}},
	{{"burst=64", LISTED " --burst 64"}, {TESTPMD, "--burst 64"}},
	{{"burst=32", LISTED}, {"rte_hash", LISTED " --table rte_hash"}},
	{{"learn two-way", "--learn --bidirectional"}},
	{{"stateful", "--stateful --default-action pass"}},
	{{"vlan", LISTED, TAGGED}},
	{{"decap vxlan", LISTED " --decap vxlan", TUNNELLED}},
	{{"talkers", LISTED " --talkers"}},
	{{"flood", FLOOD, PLAIN, "\"misses\":"}},
	{{"flood stateful", FLOOD " --stateful", PLAIN, "\"misses\":"}},
	{{"established", "--stateful", TALK}, {"metering", "--learn --bidirectional", TALK}},
	{{"protect", "--protect 0.0.0.0/0", TALK}, {"stateful", "--stateful", TALK}},
	{{"mitigated flood", PROTECT, REFLECTED, "\"mitigated\":"}},
	{{"challenges", PROTECT, FORGED_SYNS, "\"challenged\":"}},
};

struct forwarder {
	const char *program;
	const struct setup *setup;
	unsigned side;
	unsigned sharers; /* of its core */
	struct child child;
	double cores; /* these two are of its latest turn at opening connections */
	double dropped;
};

static bool is_huge;

static void look_for_huge_pages(void)
{
	FILE *file = bench.tiny ? NULL : fopen(FREE_HUGE_PAGES, "r");
	char line[32];

	is_huge = file && fgets(line, sizeof(line), file) && number_after(line, "") >= HUGE_PAGES;
	if (file)
		fclose(file);
	if (!is_huge)
		report("the ports run under --no-huge, which slows the driver and so brings a "
		       "ratio "
		       "nearer to 1; reserve %u hugepages of 2 MB for the true one",
		       HUGE_PAGES);
}

static bool is_testpmd(const struct forwarder *self)
{
	return strcmp(self->program, TESTPMD) == 0;
}

/* The main lcore gets the first allowed CPU, and the worker the second if there is one. */
static void start(struct forwarder *self, uint32_t flows)
{
	const uint32_t packets = flows * traffic_packets(self->setup->traffic);
	char capture[16];
	char own_options[40] = "--auto-start";
	int cpus[2] = {0};
	unsigned found = 0;
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE && found < ARRAY_SIZE(cpus); cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	}
	snprintf(capture, sizeof(capture), "%u.pcap", self->side);
	traffic_write_capture(capture, self->setup->traffic, flows, packets);
	if (!is_testpmd(self))
		snprintf(own_options, sizeof(own_options), "--socket %u --summary -", self->side);
	/* net_pcap keeps an mbuf for each packet. */
	child_start(&self->child, self->program,
	            "%s --no-pci --no-telemetry --log-level=error --lcores 0@%d,1@%d "
	            "--vdev net_pcap0,rx_pcap=%s,infinite_rx=1 -- "
	            "--forward-mode=io --no-flush-rx --stats-period=1 --total-num-mbufs=%u %s %s",
	            is_huge ? "--in-memory" : "--no-huge --no-shconf -m 2048", cpus[0],
	            cpus[found > 1], capture, packets + 10000, own_options, self->setup->options);
}

/* Millions of packets in the next second with traffic, as if the program had the whole core. */
static double next_rate(void *side)
{
	struct forwarder *self = side;
	uint64_t rate = 0;

	while (rate == 0) {
		const char *line = child_read_line(&self->child);

		rate = number_after(line, "Rx-pps:");
		/* Ours begins with the number, which has commas. */
		for (const char *at = line; strstr(line, " pps,") && *at != ' '; at++)
			rate = isdigit((unsigned char)*at) ? 10 * rate + (*at - '0') : rate;
	}
	return (double)rate * self->sharers / 1e6;
}

/* Passes over the seconds that began before both programs had traffic. */
static void settle(struct forwarder both[], unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		next_rate(&both[i]);
	for (unsigned i = 0; i < count; i++) {
		while (poll(&(struct pollfd){fileno(both[i].child.output), POLLIN}, 1, 0) > 0)
			child_read_line(&both[i].child);
	}
	for (unsigned i = 0; i < count; i++)
		next_rate(&both[i]);
}

static bool did_its_work(const struct forwarder *self, const char *summary)
{
	const char *totals = strstr(summary, "Accumulated"); /* testpmd's */
	const uint64_t packets = number_after(summary, "\"packets\":");
	const uint64_t dropped = number_after(summary, "\"dropped\":");

	if (is_testpmd(self))
		return number_after(totals, "RX-packets:") >= FLOWS &&
		       number_after(totals, "RX-packets:") == number_after(totals, "TX-packets:");
	if (packets < FLOWS || number_after(summary, "\"tx_failed\":") > 0)
		return false;
	if (self->setup->drops_as)
		return number_after(summary, self->setup->drops_as) == dropped &&
		       dropped > packets / 2;
	return dropped == 0 && number_after(summary, "\"flows\":") == FLOWS &&
	       number_after(summary, "\"hits\":") > packets / 2;
}

/*
 * The two programs run at once, and the scheduler gives each half of one core. So whatever else
 * slows the machine slows both alike, and a turn is only to read the rate of one second.
 */
static void measure(const struct setup pair[2])
{
	const char *other = other_build();
	const struct setup *peer = other ? pair : pair[1].name ? &pair[1] : &plain;
	const bool needs_testpmd = strcmp(peer->name, TESTPMD) == 0;
	const unsigned count = !needs_testpmd || is_installed(TESTPMD) ? 2 : 1;
	struct forwarder both[] = {{our_build(), pair, 0, count}, {our_build(), peer, 1, count}};
	const char *peer_name = other ? "other" : peer->name;

	if (other || needs_testpmd)
		both[1].program = other ? other : TESTPMD;
	for (unsigned i = 0; i < count; i++)
		start(&both[i], FLOWS);
	for (unsigned i = 0; strstr(pair->options, PROTECT) && i < SECONDS_TO_MITIGATE; i++)
		next_rate(both);
	if (!bench.tiny)
		settle(both, count);
	race(named("forward flows=%u %s%s", FLOWS, pair->name, is_huge ? "" : " no-huge"),
	     "Mpackets/s", 7, next_rate, both, count > 1 ? peer_name : NULL, &both[1]);
	for (unsigned i = 0; i < count; i++)
		kill(both[i].child.pid, SIGINT);
	for (unsigned i = 0; i < count; i++)
		require(did_its_work(&both[i], child_finish(&both[i].child)),
		        "%s did not handle every packet as it should", both[i].program);
}

void bench_forward(void)
{
	look_for_huge_pages();
	traffic_write_flows("flows.csv", 0);
	traffic_write_flows("others.csv", HOSTS);
	traffic_write_sources("hosts.txt", HOSTS);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!other_build() || !strstr(cases[i]->options, "--protect"))
			measure(cases[i]);
	}
}

static double cpu_seconds(const struct child *child)
{
	struct timespec used = {0};
	clockid_t clock;

	if (clock_getcpuclockid(child->pid, &clock) == 0)
		clock_gettime(clock, &used);
	return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/*
 * Millions of connections a second that got an entry, and whose later packets all hit it. Each side
 * has the machine to itself, since a build may do this work on its control core too.
 */
static double open_and_close(void *side)
{
	struct forwarder *self = side;
	const char *summary;
	double packets;
	double rate;

	start(self, CONNECTIONS);
	next_rate(self);
	self->cores = -cpu_seconds(&self->child);
	rate = next_rate(self);
	self->cores += cpu_seconds(&self->child);
	kill(self->child.pid, SIGINT);
	summary = child_finish(&self->child);
	packets = (double)number_after(summary, "\"packets\":");
	self->dropped = (double)number_after(summary, "\"dropped\":") / packets;
	return rate / packets *
	       fmin((double)number_after(summary, "\"learned\":"),
	            (double)number_after(summary, "\"hits\":") / (traffic_packets(EXCHANGES) - 1));
}

void bench_open(void)
{
	const struct setup setup = {.options = FIREWALL, .traffic = EXCHANGES};
	struct forwarder both[] = {{our_build(), &setup, 0, 1}, {other_build(), &setup, 1, 1}};
	const char *peer = other_build() ? "other" : NULL;
	FILE *rules = scratch_open("syn.csv", "w");

	fputs("proto,src,sport,dst,dport,tcp_flags,action\ntcp,any,any,any,8000,S/SA,pass\n",
	      rules);
	scratch_close(rules);
	look_for_huge_pages();
	race(named("whole connections%s", is_huge ? "" : " no-huge"), "M flows/s", 5,
	     open_and_close, both, peer, &both[1]);
	print_result("whole connections, cores busy", "cores", both[0].cores, peer, both[1].cores);
	print_result("whole connections, packets dropped", "share", both[0].dropped, peer,
	             both[1].dropped);
}
