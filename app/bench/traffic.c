/* SPDX-License-Identifier: BSD-3-Clause */
#include "traffic.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "child.h"

#define SOURCE_BITS 18U /* flows with higher numbers have the same hosts again, on other ports */
#define VICTIM_ADDRESS RTE_IPV4(192, 0, 2, 10)
#define HIGH_PORT 1024U /* flow meters treat some low ports, such as DNS, in their own way */
#define VXLAN_PORT 4789
#define START_SECOND 1700000100U /* on a five-minute mark, so that no meter rotates its file */

/* The packets of an exchange. The numbers are how far each end has got. */
static const struct step {
	bool from_server;
	uint8_t flags; /* none makes it UDP */
	uint8_t seq;
	uint8_t ack;
} steps[] = {{false, TH_SYN},      {true, TH_SYN | TH_ACK, 0, 1},  {false, TH_ACK, 1, 1},
             {true, TH_ACK, 1, 1}, {false, TH_FIN | TH_ACK, 1, 1}, {true, TH_FIN | TH_ACK, 1, 2},
             {false, TH_ACK, 2, 2}};

static const struct step datagram = {0};

struct end {
	uint32_t address;
	uint16_t port;
	uint32_t first_seq;
};

/* Different numbers give different hosts, all over 32.0.0.0/3. */
static uint32_t source_of(uint32_t number)
{
	return 1U << 29 | number * 0x9e3779b1U % (1U << 29);
}

static struct end client_of(uint32_t flow)
{
	const uint32_t address = source_of(flow % (1U << SOURCE_BITS));

	return (struct end){address, HIGH_PORT + (address >> 8) % 32768 + (flow >> SOURCE_BITS),
	                    flow * 0x85ebca6bU};
}

/* RSS goes by the XOR of the addresses' 16-bit words, in which all but the parity cancels out. */
static struct end server_of(uint32_t flow)
{
	return (struct end){client_of(flow).address ^ 0x60006000U ^ (0x100U << flow % 2), 8000,
	                    ~flow};
}

static void put(struct frame *frame, struct end client, struct end server, struct step step)
{
	const struct end from = step.from_server ? server : client;
	const struct end to = step.from_server ? client : server;
	const size_t size = step.flags ? sizeof(frame->tcp) : sizeof(frame->udp);

	frame->ethernet.ether_type = htons(RTE_ETHER_TYPE_IPV4);
	frame->ip = (struct rte_ipv4_hdr){.version_ihl = RTE_IPV4_VHL_DEF,
	                                  .total_length = htons(sizeof(frame->ip) + size),
	                                  .time_to_live = 64,
	                                  .next_proto_id = step.flags ? IPPROTO_TCP : IPPROTO_UDP,
	                                  .src_addr = htonl(from.address),
	                                  .dst_addr = htonl(to.address)};
	if (step.flags)
		frame->tcp = (struct rte_tcp_hdr){htons(from.port),
		                                  htons(to.port),
		                                  htonl(from.first_seq + step.seq),
		                                  htonl(to.first_seq + step.ack),
		                                  .data_off = 0x50,
		                                  .tcp_flags = step.flags,
		                                  .rx_win = UINT16_MAX};
	else
		frame->udp = (struct rte_udp_hdr){htons(from.port), htons(to.port), htons(size)};
}

void traffic_frame(struct frame *frame, enum traffic traffic, uint32_t number)
{
	const uint32_t flow = traffic >= TALK ? number / traffic_packets(traffic) : number;
	const uint32_t nth = number - flow * traffic_packets(traffic);
	const struct step step =
		traffic < FORGED_SYNS ? datagram : steps[nth + 2 * (traffic == TALK)];
	struct end client = client_of(flow);
	struct end server =
		traffic == FORGED_SYNS ? (struct end){VICTIM_ADDRESS, 443} : server_of(flow);

	if (traffic == REFLECTED) {
		server = (struct end){VICTIM_ADDRESS, client.port};
		client.port = 123;
	}
	put(frame, client, server, step);
}

/* Between two hosts, with a source port for each inner flow, as RFC 7348 recommends. */
static uint8_t *put_vxlan(uint8_t *at, struct frame outer, uint32_t number)
{
	static const uint8_t header[] = {8, 0, 0, 0, 0, 0, 7, 0};
	const uint16_t size = sizeof(outer.udp) + sizeof(header) + FRAME_BYTES;

	put(&outer, (struct end){RTE_IPV4(203, 0, 113, 1), number | 0xc000U},
	    (struct end){RTE_IPV4(203, 0, 113, 2), VXLAN_PORT}, datagram);
	outer.udp.dgram_len = htons(size);
	outer.ip.total_length = htons(sizeof(outer.ip) + size);
	outer.ip.hdr_checksum = rte_ipv4_cksum(&outer.ip);
	at = mempcpy(at, &outer, offsetof(struct frame, udp) + sizeof(outer.udp));
	return mempcpy(at, header, sizeof(header));
}

static void write_record(FILE *file, uint32_t micros, enum traffic traffic, uint32_t number)
{
	static const uint8_t tag[] = {0x81, 0, 0, 100};
	const size_t stations = offsetof(struct rte_ether_hdr, ether_type);
	struct frame frame = {{{{2, 0, 0, 0, 0, 1}}, {{2, 0, 0, 0, 0, 2}}}};
	uint32_t record[32] = {START_SECOND + micros / MICROS_PER_SECOND,
	                       micros % MICROS_PER_SECOND};
	uint8_t *const start = (uint8_t *)&record[4];
	uint8_t *at = traffic == TUNNELLED ? put_vxlan(start, frame, number) : start;

	traffic_frame(&frame, traffic, number);
	frame.ip.hdr_checksum = rte_ipv4_cksum(&frame.ip);
	at = mempcpy(at, &frame, stations);
	at = mempcpy(at, tag, traffic == TAGGED ? sizeof(tag) : 0);
	at = mempcpy(at, (uint8_t *)&frame + stations, FRAME_BYTES - stations);
	record[2] = record[3] = (uint32_t)(at - start);
	fwrite(record, (size_t)(at - (uint8_t *)record), 1, file);
}

void traffic_write_capture(const char *name, enum traffic traffic, uint32_t flows, uint32_t packets)
{
	static const struct {
		uint32_t magic;
		uint16_t version[2];
		uint32_t unused[2];
		uint32_t snap_length;
		uint32_t link_type;
	} header = {0xa1b2c3d4, {2, 4}, {0}, UINT16_MAX, 1};
	const uint32_t bound = flows * traffic_packets(traffic);
	uint32_t *order = calloc(packets, sizeof(*order));
	FILE *file = scratch_open(name, "w");
	uint64_t random = 0;

	require(order, OUT_OF_MEMORY);
	for (uint32_t i = 0; i < packets; i++) {
		const uint32_t other = traffic == EXCHANGES ? i : random_below(&random, i + 1);

		order[i] = order[other];
		order[other] = (traffic_staggered(traffic, i) + bound) % bound;
	}
	fwrite(&header, sizeof(header), 1, file);
	for (uint32_t i = 0; i < packets; i++)
		write_record(file, i, traffic, order[i]);
	free(order);
	scratch_close(file);
}

static const char *dotted(uint32_t address)
{
	return inet_ntoa((struct in_addr){htonl(address)});
}

void traffic_write_flows(const char *name, uint32_t first)
{
	FILE *file = scratch_open(name, "w");

	fputs("proto,src,sport,dst,dport\n", file);
	for (uint32_t flow = first; flow < first + FLOWS; flow++) {
		fprintf(file, "udp,%s,%u,", dotted(client_of(flow).address), client_of(flow).port);
		fprintf(file, "%s,%u\n", dotted(server_of(flow).address), server_of(flow).port);
	}
	scratch_close(file);
}

void traffic_write_sources(const char *name, uint32_t count)
{
	FILE *file = scratch_open(name, "w");

	for (uint32_t number = 0; number < count; number++)
		fprintf(file, "%s\n", dotted(source_of(number)));
	scratch_close(file);
}
