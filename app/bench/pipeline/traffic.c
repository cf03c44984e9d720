/* SPDX-License-Identifier: BSD-3-Clause */
#include "traffic.h"

#include <stdlib.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "keys.h"
#include "packet/key_text.h"
#include "text/text.h"

#define FRAME_MIN (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)
#define HIGH_PORT 1024U /* flow meters treat some low ports, such as DNS, in their own way */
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

struct flow_key generated_key(uint32_t number, enum frame_shape shape)
{
	struct flow_key seed = numbered_ipv4_key(number);
	uint8_t src[16] = {0};
	uint8_t dst[16] = {0};
	struct flow_key key;

	memcpy(src, flow_key_src(&seed), address_size(FAMILY_IPV4));
	memcpy(dst, flow_key_dst(&seed), address_size(FAMILY_IPV4));
	flow_key_set(&key, shape == FRAME_IPV6 ? FAMILY_IPV6 : FAMILY_IPV4, IPPROTO_UDP, src,
	             seed.sport | HIGH_PORT, dst, seed.dport | HIGH_PORT);
	return key;
}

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

static uint8_t *put_ipv6(uint8_t *at, const struct flow_key *key)
{
	struct rte_ipv6_hdr ip = {.vtc_flow = htonl(6U << 28),
	                          .payload_len = htons(sizeof(struct rte_udp_hdr)),
	                          .proto = key->proto,
	                          .hop_limits = HOP_LIMIT};

	memcpy(&ip.src_addr, flow_key_src(key), sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, flow_key_dst(key), sizeof(ip.dst_addr));
	return mempcpy(put_word(at, RTE_ETHER_TYPE_IPV6), &ip, sizeof(ip));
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
	at = key->family == FAMILY_IPV6 ? put_ipv6(at, key) : put_ipv4(at, key, payload);
	return mempcpy(at, &udp, sizeof(udp));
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

uint32_t traffic_frame(uint8_t frame[TRAFFIC_FRAME_MAX], uint32_t number, enum frame_shape shape)
{
	struct flow_key key = generated_key(number, shape);
	uint8_t *start = memset(frame, 0, TRAFFIC_FRAME_MAX);

	start = shape == FRAME_VXLAN ? put_vxlan(start, number) : start;
	return (uint32_t)(RTE_MAX(put_headers(start, &key, shape == FRAME_VLAN, 0),
	                          start + FRAME_MIN) -
	                  frame);
}

void traffic_burst_init(struct traffic_burst *self)
{
	self->burst = (struct cuckooflow_burst){sizeof(self->burst), self->frames,
	                                        .count = CUCKOOFLOW_BURST_MAX};
	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++) {
		uint32_t size = traffic_frame(self->bytes[i], i, FRAME_IPV4);

		self->frames[i] = (struct cuckooflow_frame){self->bytes[i], size, size};
	}
}

void traffic_burst_renew(struct traffic_burst *self, uint64_t *next, unsigned worker)
{
	/* RSS goes by the XOR of the 16-bit words, in which the number cancels out. */
	const uint32_t mark = worker == 0 ? 1 : 2;

	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++, ++*next) {
		const uint32_t number = (uint32_t)*next;

		memcpy(&self->bytes[i][RTE_ETHER_HDR_LEN + offsetof(struct rte_ipv4_hdr, src_addr)],
		       (uint32_t[]){number, (number << 16 | number >> 16) ^ mark},
		       2 * sizeof(number));
	}
}

static uint32_t *shuffle_flows(uint32_t flows, uint32_t packets)
{
	uint32_t *order = calloc(packets, sizeof(*order));
	uint64_t random = 0;

	if (!order)
		report(OUT_OF_MEMORY);
	for (uint32_t i = 0; order && i < packets; i++) {
		uint32_t other = random_below(&random, i + 1);

		order[i] = order[other];
		order[other] = i % flows;
	}
	return order;
}

bool traffic_write_capture(const struct scratch *scratch, const char *name, uint32_t flows,
                           uint32_t packets, enum frame_shape shape)
{
	uint32_t *order = shuffle_flows(flows, packets);
	FILE *file = order ? scratch_open(scratch, name, "w") : NULL;

	if (file)
		fwrite(&pcap_header, sizeof(pcap_header), 1, file);
	for (uint32_t i = 0; file && i < packets; i++) {
		struct pcap_record record = {START_SECOND + i / MICROS_PER_SECOND,
		                             i % MICROS_PER_SECOND};

		record.size = record.wire_size = traffic_frame(record.frame, order[i], shape);
		fwrite(&record, offsetof(struct pcap_record, frame) + record.size, 1, file);
	}
	free(order);
	return file && scratch_close(scratch, file);
}

bool traffic_write_flows(const struct scratch *scratch, const char *name, uint32_t first,
                         uint32_t flows)
{
	FILE *file = scratch_open(scratch, name, "w");

	if (!file)
		return false;
	fputs("proto,src,sport,dst,dport\n", file);
	for (uint32_t number = first; number != first + flows; number++) {
		struct flow_key key = generated_key(number, FRAME_IPV4);
		char src[ADDRESS_TEXT_SIZE];
		char dst[ADDRESS_TEXT_SIZE];

		format_address(src, FAMILY_IPV4, flow_key_src(&key));
		format_address(dst, FAMILY_IPV4, flow_key_dst(&key));
		fprintf(file, "%u,%s,%u,%s,%u\n", key.proto, src, key.sport, dst, key.dport);
	}
	return scratch_close(scratch, file);
}

bool traffic_write_sources(const struct scratch *scratch, const char *name, uint32_t flows)
{
	FILE *file = scratch_open(scratch, name, "w");

	for (uint32_t number = 0; file && number < flows; number++) {
		struct flow_key key = generated_key(number, FRAME_IPV4);
		char src[ADDRESS_TEXT_SIZE];

		fprintf(file, "%s\n", format_address(src, FAMILY_IPV4, flow_key_src(&key)));
	}
	return file && scratch_close(scratch, file);
}
