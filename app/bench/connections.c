/* SPDX-License-Identifier: BSD-3-Clause */
/* A live stateful engine on TCP exchanges, in the thread that makes them. */
#include <netinet/tcp.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "harness.h"
#include "keys.h"
#include "live.h"
#include "parts.h"

#define CONNECTIONS ((uint32_t)scaled(204800))
#define LARGE_TABLE ((uint32_t)scaled(10240000))
#define SERVER 0xc0000201U
#define STEP_BURSTS 4U /* connections go through each step in groups of so many bursts */
#define RULE(limits) \
	"proto,src,sport,dst,dport,max_conn_rate,max_src_conn_rate,max_src_conns,action\n" \
	"any,any,any,any,any," limits ",pass\n"

/* The numbers are how far each end has got. */
static const struct step {
	bool from_server;
	uint8_t flags;
	uint8_t seq;
	uint8_t ack;
} steps[] = {{false, TH_SYN},      {true, TH_SYN | TH_ACK, 0, 1},  {false, TH_ACK, 1, 1},
             {true, TH_ACK, 1, 1}, {false, TH_FIN | TH_ACK, 1, 1}, {true, TH_FIN | TH_ACK, 1, 2},
             {false, TH_ACK, 2, 2}};

#define HANDSHAKE 3U

static void write_segment(uint8_t *frame, uint32_t number, struct step step)
{
	const uint32_t client = 0x0a000000U + number % (1U << 18);
	const uint16_t port = 1024 + (number >> 18);
	const uint32_t starts[] = {number * 0x9e3779b1U, number * 0x85ebca6bU};
	struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(frame + RTE_ETHER_HDR_LEN);

	ip->next_proto_id = IPPROTO_TCP;
	ip->total_length = htons(sizeof(*ip) + sizeof(struct rte_tcp_hdr));
	ip->src_addr = htonl(step.from_server ? SERVER : client);
	ip->dst_addr = htonl(step.from_server ? client : SERVER);
	*(struct rte_tcp_hdr *)(ip + 1) =
		(struct rte_tcp_hdr){htons(step.from_server ? 80 : port),
	                             htons(step.from_server ? port : 80),
	                             htonl(starts[step.from_server] + step.seq),
	                             htonl(starts[!step.from_server] + step.ack),
	                             0x50,
	                             step.flags,
	                             UINT16_MAX};
}

static void open_connections(struct sender *self, size_t count, unsigned step_count)
{
	for (size_t done = 0; done < count; done += (size_t)STEP_BURSTS * CUCKOOFLOW_BURST_MAX) {
		for (unsigned burst = 0; burst < step_count * STEP_BURSTS; burst++) {
			for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
				write_segment(
					self->bytes[i],
					self->next + burst % STEP_BURSTS * CUCKOOFLOW_BURST_MAX + i,
					steps[burst / STEP_BURSTS]);
			sender_classify(self);
		}
		self->next += STEP_BURSTS * CUCKOOFLOW_BURST_MAX;
		cuckooflow_control(self->engine);
	}
}

static void open_and_close(void *self, size_t count)
{
	open_connections(self, count, ARRAY_SIZE(steps));
}

/* With `forges`, every other packet is a SYN that nobody answers. */
static void talk_beside(struct sender *self, size_t packets, bool forges)
{
	for (size_t done = 0; done < packets; done += CUCKOOFLOW_BURST_MAX) {
		for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++) {
			const uint32_t draw = random_below(&self->random, 2 * CONNECTIONS);

			if (forges && i % 2)
				write_segment(self->bytes[i], self->next++, steps[0]);
			else
				write_segment(self->bytes[i], draw / 2,
				              steps[HANDSHAKE - 1 + draw % 2]);
		}
		sender_classify(self);
	}
}

static void talk(void *self, size_t packets)
{
	talk_beside(self, packets, false);
}

static void talk_in_a_flood(void *self, size_t packets)
{
	talk_beside(self, packets, true);
}

/* One side of a case. Its engine starts with CONNECTIONS, and must drop nothing. */
struct side {
	const char *name; /* the first side's is that of the case */
	void (*send)(void *sender, size_t count);
	struct cuckooflow_config config;
	const char *rules; /* NULL passes everything */
};

static void start(struct sender *sender, struct side side)
{
	side.config.learn = side.config.bidirectional = true;
	sender_init(sender, live_engine(side.config, NULL, side.rules ? side.rules : RULE(",,")),
	            0);
	sender->send = side.send;
	open_connections(sender, CONNECTIONS,
	                 side.send == open_and_close ? ARRAY_SIZE(steps) : HANDSHAKE);
}

static double take_turn(void *context)
{
	struct sender *sender = context;

	return nanos_each(sender->send, sender, (size_t)2 * CONNECTIONS);
}

static void finish(const struct sender *sender)
{
	require(cuckooflow_stats(sender->engine, NULL)->dropped == 0,
	        "a packet of a connection was dropped; this is a bug");
	cuckooflow_destroy(sender->engine);
}

static void weigh(struct sender *sender)
{
	const struct cuckooflow_stats *stats;

	start(sender, (struct side){.config.stateful = true});
	open_connections(sender, LARGE_TABLE / (bench.quick ? 5 : 1) - CONNECTIONS, HANDSHAKE);
	stats = cuckooflow_stats(sender->engine, NULL);
	print_result(
		(struct result){"bytes/flow", (double)stats->memory_bytes / (double)stats->flows},
		"memory connections");
	finish(sender);
}

void bench_connections(void)
{
	const struct cuckooflow_config full = {.stateful = true,
	                                       .max_flows = CONNECTIONS + CONNECTIONS / 4 + 2048};
	const struct cuckooflow_config brief = {.stateful = true, .close_timeout = 20000};
	const struct cuckooflow_prefix server = {4, 24, {192, 0, 2}};
	/* A sample must find its connection half a second later. */
	const struct cuckooflow_config unprotected = {.stateful = true, .close_timeout = 600000};
	const struct cuckooflow_config protects = {.close_timeout = 600000, .floods = {&server, 1}};
	const struct side cases[][2] = {
		{{"established", talk, {.stateful = true}}, {"metering", talk}},
		{{"established in a SYN flood", talk_in_a_flood, full}, {"no flood", talk, full}},
		{{"whole connections under three limits", open_and_close, brief,
	          RULE("100M/s,1M/s,1000")},
	         {"no limits", open_and_close, brief}},
		{{"established under protection", talk, protects}, {"stateful", talk, unprotected}},
		{{"whole connections under protection", open_and_close, protects},
	         {"stateful", open_and_close, unprotected}},
	};
	static struct sender both[2];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		start(&both[0], cases[i][0]);
		start(&both[1], cases[i][1]);
		race(cases[i]->send == open_and_close ? "ns/flow" : "ns/packet", 15,
		     (struct contender){take_turn, both},
		     (struct contender){take_turn, &both[1], cases[i][1].name}, "%s",
		     cases[i]->name);
		finish(&both[0]);
		finish(&both[1]);
	}
	weigh(both);
}
