/* SPDX-License-Identifier: BSD-3-Clause */
/* A live stateful engine on TCP exchanges, in the thread that makes them. */
#include <netinet/tcp.h>
#include <stdlib.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "keys.h"
#include "live_worker.h"
#include "pipeline.h"
#include "text/text.h"

#define CONNECTIONS ((uint32_t)scaled(204800))
#define LARGE_TABLE ((uint32_t)scaled(10240000))
#define SERVER 0xc0000201U
#define STEP_BURSTS 4U /* connections go through each step in groups of so many bursts */
#define RULES_HEADER \
	"proto,src,sport,dst,dport,max_conn_rate,max_src_conn_rate,max_src_conns,action\n"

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

struct exchanger {
	struct cuckooflow *engine;
	struct traffic_burst traffic;
	uint32_t next; /* the connections below this have been opened */
	uint64_t random;
};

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

static void send_burst(struct exchanger *self)
{
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	cuckooflow_classify(cuckooflow_worker(self->engine, 0), &self->traffic.burst, verdicts);
}

static void open_connections(struct exchanger *self, size_t count, unsigned step_count)
{
	for (size_t done = 0; done < count; done += (size_t)STEP_BURSTS * CUCKOOFLOW_BURST_MAX) {
		for (unsigned burst = 0; burst < step_count * STEP_BURSTS; burst++) {
			for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
				write_segment(
					self->traffic.bytes[i],
					self->next + burst % STEP_BURSTS * CUCKOOFLOW_BURST_MAX + i,
					steps[burst / STEP_BURSTS]);
			send_burst(self);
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
static void talk_beside(struct exchanger *self, size_t packets, bool forges)
{
	for (size_t done = 0; done < packets; done += CUCKOOFLOW_BURST_MAX) {
		for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++) {
			const uint32_t draw = random_below(&self->random, 2 * CONNECTIONS);

			if (forges && i % 2)
				write_segment(self->traffic.bytes[i], self->next++, steps[0]);
			else
				write_segment(self->traffic.bytes[i], draw / 2,
				              steps[HANDSHAKE - 1 + draw % 2]);
		}
		send_burst(self);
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

/* `limits` are the cells of a rule that passes everything. */
static bool start(struct exchanger *self, const struct scratch *scratch,
                  struct cuckooflow_config config, const char *limits)
{
	FILE *file = scratch_open(scratch, "limits.csv", "w");
	char path[2 * PATH_MAX];
	struct cuckooflow_policy *policy = NULL;
	char *message = NULL;

	*self = (struct exchanger){0};
	traffic_burst_init(&self->traffic);
	if (!file || fprintf(file, RULES_HEADER "any,any,any,any,any,%s,pass\n", limits) < 0 ||
	    !scratch_close(scratch, file))
		return false;
	config.size = sizeof(config);
	config.learn = config.bidirectional = true;
	snprintf(path, sizeof(path), "%s/limits.csv", scratch->path);
	if (cuckooflow_policy_read(
		    &config,
		    &(struct cuckooflow_files){sizeof(struct cuckooflow_files), .rules = path},
		    &policy, &message) == 0)
		self->engine = live_engine_with_policy(config, policy);
	report_lines(message);
	return self->engine != NULL;
}

static bool finish(struct exchanger *self)
{
	const bool good = !self->engine || cuckooflow_stats(self->engine, NULL)->dropped == 0;

	if (!good)
		report("a packet of a connection was dropped; this is a bug");
	cuckooflow_destroy(self->engine);
	self->engine = NULL;
	return good;
}

struct side {
	void (*run)(void *self, size_t count);
	struct cuckooflow_config config;
	const char *limits;
};

static bool compare(const struct pipeline *pipeline, struct result result,
                    const struct side sides[PAIR])
{
	static struct exchanger both[PAIR];
	struct figure figures[PAIR];
	bool good = true;

	for (unsigned i = 0; good && i < PAIR; i++) {
		good = start(&both[i], &pipeline->scratch, sides[i].config, sides[i].limits);
		if (good)
			open_connections(&both[i], CONNECTIONS,
			                 sides[i].run == open_and_close ? ARRAY_SIZE(steps)
			                                                : HANDSHAKE);
	}
	if (good) {
		measure_interleaved(&(struct schedule){pipeline->quick ? 1 : 15, CONNECTIONS,
		                                       (size_t)2 * CONNECTIONS},
		                    (struct contender[]){{sides[OURS].run, &both[OURS]},
		                                         {sides[PEER].run, &both[PEER]}},
		                    PAIR, figures);
		result.ours = figures[OURS];
		result.theirs = figures[PEER];
	}
	good &= finish(&both[OURS]);
	good &= finish(&both[PEER]);
	if (good)
		results_print(pipeline->results, &result);
	return good;
}

static bool weigh(const struct pipeline *pipeline)
{
	static struct exchanger self;
	struct result result = {"memory connections", "bytes/flow"};
	const struct cuckooflow_stats *stats;

	if (!start(&self, &pipeline->scratch, (struct cuckooflow_config){.stateful = true}, ",,"))
		return false;
	open_connections(&self, pipeline->quick ? LARGE_TABLE / 5 : LARGE_TABLE, HANDSHAKE);
	stats = cuckooflow_stats(self.engine, NULL);
	result.ours = summarize(&(double){(double)stats->memory_bytes / (double)stats->flows}, 1);
	results_print(pipeline->results, &result);
	return finish(&self);
}

bool pipeline_connections(const struct pipeline *pipeline)
{
	const struct cuckooflow_config full = {.stateful = true,
	                                       .max_flows = CONNECTIONS + CONNECTIONS / 4 + 2048};
	const struct cuckooflow_config brief = {.stateful = true, .close_timeout = 20000};

	return compare(pipeline, (struct result){"established", "ns/packet", .peer = "metering"},
	               (struct side[]){{talk, {.stateful = true}, ",,"}, {talk, {0}, ",,"}}) &&
	       compare(pipeline,
	               (struct result){"established in a SYN flood", "ns/packet",
	                               .peer = "no flood"},
	               (struct side[]){{talk_in_a_flood, full, ",,"}, {talk, full, ",,"}}) &&
	       compare(pipeline,
	               (struct result){"whole connections under three limits", "ns",
	                               .peer = "no limits"},
	               (struct side[]){{open_and_close, brief, "100M/s,1M/s,1000"},
	                               {open_and_close, brief, ",,"}}) &&
	       weigh(pipeline);
}
