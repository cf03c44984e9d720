/* SPDX-License-Identifier: BSD-3-Clause */
#include "traffic.h"

#include <arpa/inet.h>
#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "child.h"
#include "harness.h"
#include "keys.h"
#include "packet/key_text.h"

#define FRAME_MIN (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)
#define HOP_LIMIT 64
#define VLAN_ID 100
#define VXLAN_PORT 4789
#define START_SECOND 1700000100U /* on a five-minute mark, so that no meter rotates its file */

static const struct {
	uint32_t magic;
	uint16_t version[2];
	uint32_t unused[2];
	uint32_t snap_length;
	uint32_t link_type;
} pcap_header = {0xa1b2c3d4, {2, 4}, {0}, UINT16_MAX, 1};

struct pcap_record {
	uint32_t seconds;
	uint32_t micros;
	uint32_t size;
	uint32_t wire_size;
	uint8_t frame[TRAFFIC_FRAME_MAX];
};

static uint8_t *put_word(uint8_t *at, uint16_t word)
{
	word = htons(word);
	return mempcpy(at, &word, sizeof(word));
}

static uint8_t *put_ipv4(uint8_t *at, const struct flow_key *key, uint16_t payload)
{
	struct rte_ipv4_hdr ip = {.version_ihl = RTE_IPV4_VHL_DEF,
	                          .total_length =
	                                  htons(sizeof(ip) + sizeof(struct rte_udp_hdr) + payload),
	                          .time_to_live = HOP_LIMIT,
	                          .next_proto_id = key->proto};

	memcpy(&ip.src_addr, flow_key_src(key), sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, flow_key_dst(key), sizeof(ip.dst_addr));
	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	return mempcpy(put_word(at, RTE_ETHER_TYPE_IPV4), &ip, sizeof(ip));
}

/* Ethernet, IP and UDP, for that many bytes to follow. */
static uint8_t *put_headers(uint8_t *at, const struct flow_key *key, bool is_tagged,
                            uint16_t payload)
{
	static const uint8_t stations[] = {2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2};
	struct rte_udp_hdr udp = {.src_port = htons(key->sport),
	                          .dst_port = htons(key->dport),
	                          .dgram_len = htons(sizeof(udp) + payload)};

	at = mempcpy(at, stations, sizeof(stations));
	if (is_tagged)
		at = put_word(put_word(at, RTE_ETHER_TYPE_VLAN), VLAN_ID);
	return mempcpy(put_ipv4(at, key, payload), &udp, sizeof(udp));
}

/* Between two hosts, with a source port for each inner flow, as RFC 7348 recommends. */
static uint8_t *put_vxlan(uint8_t *at, uint32_t number)
{
	static const uint8_t ends[2][4] = {{203, 0, 113, 1}, {203, 0, 113, 2}};
	static const uint8_t header[] = {8, 0, 0, 0, 0, 0, 7, 0};
	struct flow_key key;

	flow_key_set(&key, FAMILY_IPV4, IPPROTO_UDP, ends[0], (uint16_t)(number | 0xc000U), ends[1],
	             VXLAN_PORT);
	return mempcpy(put_headers(at, &key, false, sizeof(header) + FRAME_MIN), header,
	               sizeof(header));
}

/* TCP's header takes the place of UDP's. Both ends' numbers are 0. */
static void make_tcp(uint8_t *frame, struct flow_key key, uint8_t flags)
{
	const struct rte_tcp_hdr tcp = {htons(key.sport), htons(key.dport), .data_off = 0x50,
	                                .tcp_flags = flags, .rx_win = UINT16_MAX};

	key.proto = IPPROTO_TCP;
	memcpy(put_headers(frame, &key, false, sizeof(tcp) - sizeof(struct rte_udp_hdr)) -
	               sizeof(struct rte_udp_hdr),
	       &tcp, sizeof(tcp));
}

uint32_t traffic_frame(uint8_t frame[TRAFFIC_FRAME_MAX], uint32_t number, enum frame_shape shape)
{
	struct flow_key key = numbered_key(number >> (shape == FRAME_TALK), FAMILY_IPV4);
	uint8_t *start = memset(frame, 0, TRAFFIC_FRAME_MAX);

	if (shape == FRAME_TALK && number % 2)
		key = flow_key_reversed(&key);
	if (shape >= FRAME_REFLECTED) {
		inet_pton(AF_INET, VICTIM, key.addresses + 4);
		key.addresses[0] %= 192; /* as a host's can be */
		key.sport = shape == FRAME_SYN ? (uint16_t)(number * 40503) : 123;
		key.dport = shape == FRAME_SYN ? 443 : (uint16_t)(number * 40503);
	}
	if (shape == FRAME_TALK || shape == FRAME_SYN) {
		make_tcp(frame, key, shape == FRAME_SYN ? RTE_TCP_SYN_FLAG : RTE_TCP_ACK_FLAG);
		return FRAME_MIN;
	}
	start = shape == FRAME_VXLAN ? put_vxlan(start, number) : start;
	return (uint32_t)(RTE_MAX(put_headers(start, &key, shape == FRAME_VLAN, 0),
	                          start + FRAME_MIN) -
	                  frame);
}

void traffic_write_capture(const char *name, uint32_t flows, uint32_t packets,
                           enum frame_shape shape)
{
	uint32_t *order = calloc(packets, sizeof(*order));
	FILE *file = scratch_open(name, "w");
	uint64_t random = 0;

	require(order, OUT_OF_MEMORY);
	for (uint32_t i = 0; i < packets; i++) {
		uint32_t other = random_below(&random, i + 1);

		order[i] = order[other];
		order[other] = i % flows;
	}
	fwrite(&pcap_header, sizeof(pcap_header), 1, file);
	for (uint32_t i = 0; i < packets; i++) {
		struct pcap_record record = {START_SECOND + i / MICROS_PER_SECOND,
		                             i % MICROS_PER_SECOND};

		record.size = record.wire_size = traffic_frame(record.frame, order[i], shape);
		fwrite(&record, offsetof(struct pcap_record, frame) + record.size, 1, file);
	}
	free(order);
	scratch_close(file);
}

void traffic_write_flows(const char *name, uint32_t first, uint32_t flows)
{
	FILE *file = scratch_open(name, "w");

	fputs("proto,src,sport,dst,dport\n", file);
	for (uint32_t number = first; number < first + flows; number++) {
		struct flow_key key = numbered_key(number, FAMILY_IPV4);
		char src[ADDRESS_TEXT_SIZE];
		char dst[ADDRESS_TEXT_SIZE];

		format_address(src, FAMILY_IPV4, flow_key_src(&key));
		format_address(dst, FAMILY_IPV4, flow_key_dst(&key));
		fprintf(file, "%u,%s,%u,%s,%u\n", key.proto, src, key.sport, dst, key.dport);
	}
	scratch_close(file);
}

void traffic_write_sources(const char *name, uint32_t flows)
{
	FILE *file = scratch_open(name, "w");

	for (uint32_t number = 0; number < flows; number++) {
		struct flow_key key = numbered_key(number, FAMILY_IPV4);
		char src[ADDRESS_TEXT_SIZE];

		fprintf(file, "%s\n", format_address(src, FAMILY_IPV4, flow_key_src(&key)));
	}
	scratch_close(file);
}
