/* SPDX-License-Identifier: BSD-3-Clause */
#include "offloads.h"

#include <rte_hash_crc.h>
#include <rte_ip.h>
#include <rte_sctp.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#define ETHERNET_HEADER 14U
#define GRE_HAS_CHECKSUM 0x80U

/* The kernel names no protocol, but each has its checksum at an offset of its own. */
#define TCP_CHECKSUM offsetof(struct rte_tcp_hdr, cksum)
#define UDP_CHECKSUM offsetof(struct rte_udp_hdr, dgram_cksum)
#define SCTP_CHECKSUM offsetof(struct rte_sctp_hdr, cksum)

static uint16_t add_sums(uint16_t a, uint16_t b)
{
	return (uint16_t)(a + b + (a + b > UINT16_MAX));
}

/* The field holds the pseudo-header's sum. To UDP, a checksum of 0 would mean none. */
static void complete_checksum(uint8_t *transport, uint32_t size, unsigned field)
{
	uint16_t checksum = (uint16_t)~rte_raw_cksum(transport, size);

	checksum = checksum || field != UDP_CHECKSUM ? checksum : UINT16_MAX;
	memcpy(transport + field, &checksum, sizeof(checksum));
}

bool offload_checksum(uint8_t *frame, uint32_t size, const struct virtio_net_hdr *work)
{
	const bool is_sctp = work->csum_offset == SCTP_CHECKSUM;
	uint32_t crc = UINT32_MAX;

	if (work->csum_start + work->csum_offset + (is_sctp ? 4U : 2U) > size)
		return false;
	frame += work->csum_start;
	size -= work->csum_start;
	if (is_sctp) {
		/* By bytes, as rte_hash_crc() reads words without regard to alignment. */
		for (uint32_t i = 0; i < size; i++)
			crc = rte_hash_crc_1byte(frame[i], crc);
		crc = rte_cpu_to_le_32(~crc);
		memcpy(frame + SCTP_CHECKSUM, &crc, sizeof(crc));
	} else {
		complete_checksum(frame, size, work->csum_offset);
	}
	return true;
}

static bool is_ipv4(const uint8_t *ip)
{
	return ip[0] >> 4 == 4;
}

static unsigned header_size(const uint8_t *ip)
{
	return is_ipv4(ip) ? (ip[0] & 0xfU) * 4 : sizeof(struct rte_ipv6_hdr);
}

static uint8_t protocol_of(const uint8_t *ip)
{
	return is_ipv4(ip) ? ((const struct rte_ipv4_hdr *)ip)->next_proto_id
	                   : ((const struct rte_ipv6_hdr *)ip)->proto;
}

/* Whether an IP packet of just that size starts here, with a header of at most `room` bytes. */
static bool is_ip_packet(const uint8_t *ip, uint32_t size, uint32_t room)
{
	const unsigned header = header_size(ip);

	if (header < sizeof(struct rte_ipv4_hdr) || header > room)
		return false;
	if (is_ipv4(ip))
		return rte_be_to_cpu_16(((const struct rte_ipv4_hdr *)ip)->total_length) == size &&
		       rte_raw_cksum(ip, header) == UINT16_MAX;
	return ip[0] >> 4 == 6 &&
	       rte_be_to_cpu_16(((const struct rte_ipv6_hdr *)ip)->payload_len) == size - header;
}

/*
 * The kernel says only where the innermost transport header is. The IP headers before it are known
 * by their lengths, so that no kind of tag or tunnel has to be.
 */
static bool find_layers(struct segmenter *self, const uint8_t *frame)
{
	const unsigned end = self->work.csum_start;

	self->layers = 0;
	for (unsigned at = ETHERNET_HEADER; at < end;) {
		const uint8_t *ip = frame + at;

		if (!is_ip_packet(ip, self->size - at, end - at)) {
			at += 2;
			continue;
		}
		if (self->layers == SEGMENT_LAYERS_MAX ||
		    (protocol_of(ip) == IPPROTO_GRE && ip[header_size(ip)] & GRE_HAS_CHECKSUM))
			return false;
		self->ip_offsets[self->layers++] = (uint16_t)at;
		at += header_size(ip);
	}
	return self->layers > 0;
}

bool segmenter_start(struct segmenter *self, uint8_t *frame, uint32_t size,
                     const struct virtio_net_hdr *work)
{
	const bool is_tcp = work->csum_offset == TCP_CHECKSUM;
	const uint32_t least = work->csum_start +
	                       (is_tcp ? sizeof(struct rte_tcp_hdr) : sizeof(struct rte_udp_hdr));
	uint32_t headers = least;

	if (!(work->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) || work->gso_size == 0 || least >= size ||
	    work->csum_start % 2 || (!is_tcp && work->csum_offset != UDP_CHECKSUM))
		return false;
	if (is_tcp)
		headers = work->csum_start +
		          (((struct rte_tcp_hdr *)(frame + work->csum_start))->data_off >> 4) * 4U;
	self->work = *work;
	self->size = size;
	if (headers < least || headers >= size || headers > SEGMENT_HEADERS_MAX ||
	    !find_layers(self, frame))
		return false;
	memcpy(self->headers, frame, headers);
	self->headers_size = (uint16_t)headers;
	self->payload = frame + headers;
	self->left = size - headers;
	self->made = 0;
	return true;
}

static void mend_transport(const struct segmenter *self, uint8_t *transport, uint16_t size)
{
	const uint16_t merged = (uint16_t)(self->size - self->work.csum_start);
	struct rte_tcp_hdr *tcp = (struct rte_tcp_hdr *)transport;
	uint16_t sum;

	if (self->work.csum_offset == TCP_CHECKSUM) {
		tcp->sent_seq = rte_cpu_to_be_32(rte_be_to_cpu_32(tcp->sent_seq) +
		                                 self->made * self->work.gso_size);
		if (self->made > 0)
			tcp->tcp_flags &= (uint8_t)~RTE_TCP_CWR_FLAG;
		if (self->left > 0)
			tcp->tcp_flags &= (uint8_t) ~(RTE_TCP_FIN_FLAG | RTE_TCP_PSH_FLAG);
	} else {
		((struct rte_udp_hdr *)transport)->dgram_len = rte_cpu_to_be_16(size);
	}
	/* The pseudo-header's sum has the merged length in it. */
	memcpy(&sum, transport + self->work.csum_offset, sizeof(sum));
	sum = add_sums(add_sums(sum, (uint16_t)~rte_cpu_to_be_16(merged)), rte_cpu_to_be_16(size));
	memcpy(transport + self->work.csum_offset, &sum, sizeof(sum));
	complete_checksum(transport, size, self->work.csum_offset);
}

static void mend_layer(const struct segmenter *self, uint8_t *ip, uint16_t size, bool is_tunnel)
{
	const uint16_t payload = (uint16_t)(size - header_size(ip));
	struct rte_udp_hdr *udp = (struct rte_udp_hdr *)(ip + header_size(ip));
	struct rte_ipv4_hdr *ipv4 = (struct rte_ipv4_hdr *)ip;
	struct rte_ipv6_hdr *ipv6 = (struct rte_ipv6_hdr *)ip;

	if (is_ipv4(ip)) {
		ipv4->total_length = rte_cpu_to_be_16(size);
		ipv4->packet_id = rte_cpu_to_be_16(
			(uint16_t)(rte_be_to_cpu_16(ipv4->packet_id) + self->made));
		ipv4->hdr_checksum = 0;
		ipv4->hdr_checksum = rte_ipv4_cksum(ipv4);
	} else {
		ipv6->payload_len = rte_cpu_to_be_16(payload);
	}
	if (!is_tunnel || protocol_of(ip) != IPPROTO_UDP)
		return;
	udp->dgram_len = rte_cpu_to_be_16(payload);
	if (udp->dgram_cksum == 0)
		return;
	udp->dgram_cksum =
		is_ipv4(ip) ? rte_ipv4_phdr_cksum(ipv4, 0) : rte_ipv6_phdr_cksum(ipv6, 0);
	complete_checksum((uint8_t *)udp, payload, UDP_CHECKSUM);
}

uint8_t *segmenter_next(struct segmenter *self, uint32_t *size)
{
	const uint32_t payload = RTE_MIN(self->left, (uint32_t)self->work.gso_size);
	uint8_t *frame = self->payload - self->headers_size;

	/* Headers lie at even addresses. After a segment of odd size, its last byte gives way. */
	if ((uintptr_t)frame % 2)
		memmove(--frame + self->headers_size, self->payload, payload);
	memcpy(frame, self->headers, self->headers_size);
	*size = self->headers_size + payload;
	self->payload += payload;
	self->left -= payload;
	mend_transport(self, frame + self->work.csum_start,
	               (uint16_t)(*size - self->work.csum_start));
	/* Outwards, as a tunnel's checksum covers what is inside it. */
	for (unsigned i = self->layers; i-- > 0;)
		mend_layer(self, frame + self->ip_offsets[i],
		           (uint16_t)(*size - self->ip_offsets[i]), i + 1 < self->layers);
	self->made++;
	return frame;
}
