/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/segment.h"

#define SCTP_HEADER 16U /* with that of the first chunk */
#define SCTP_INIT 1U
#define SCTP_INIT_ACK 2U
#define SHORT_HEADER 8U /* of ICMP and UDP */

enum segment_reading segment_read(struct segment *segment, struct cursor *p, uint8_t proto,
                                  uint8_t *header_size)
{
	uint32_t size = proto == IPPROTO_TCP    ? TCP_HEADER
	                : proto == IPPROTO_SCTP ? SCTP_HEADER
	                                        : SHORT_HEADER;
	const uint8_t *at = p->at;

	*segment = (struct segment){0};
	*header_size = (uint8_t)size;
	if (size == SHORT_HEADER && !proto_is_icmp(proto))
		return SEGMENT_READ;
	if (proto == IPPROTO_SCTP && have(p, size) &&
	    (at[12] == SCTP_INIT || at[12] == SCTP_INIT_ACK))
		size += sizeof(segment->initiate_tag);
	if (proto_is_icmp(proto) && have(p, 1)) { /* only requests and replies need the rest */
		segment->type = at[0];
		size = icmp_role(proto, at[0]) == ICMP_ROLE_OTHER ? 1 : size;
	}
	if (!have(p, size))
		return p->wire_left >= size ? SEGMENT_CUT : SEGMENT_BROKEN;
	if (proto == IPPROTO_TCP) {
		size = *header_size = tcp_header_size(at);
		if (size < TCP_HEADER || size > p->wire_left)
			return SEGMENT_BROKEN;
		segment_read_tcp(segment, at, p->wire_left);
		if (segment->flags & TH_SYN)
			segment->scale = have(p, size) ? segment_read_scale(at) : SCALE_UNKNOWN;
	} else if (proto == IPPROTO_SCTP) {
		segment->tag = read32(at + 4);
		segment->chunk = at[12];
		segment->is_reflected = at[13] & 1;
		segment->initiate_tag = size > SCTP_HEADER ? read32(at + SCTP_HEADER) : 0;
	} else if (size == SHORT_HEADER) {
		segment->id = read16(at + 4);
	}
	return SEGMENT_READ;
}

enum icmp_role icmp_role(uint8_t proto, uint8_t type)
{
	/* Echo, timestamp, information and address mask; and for IPv6, echo. */
	if (proto == IPPROTO_ICMP ? type == 8 || type == 13 || type == 15 || type == 17
	                          : type == 128)
		return ICMP_ROLE_REQUEST;
	if (proto == IPPROTO_ICMP ? type == 0 || type == 14 || type == 16 || type == 18
	                          : type == 129)
		return ICMP_ROLE_REPLY;
	return ICMP_ROLE_OTHER;
}

uint32_t icmp_exchange(const struct segment *segment, const struct flow_key *key, bool reversed)
{
	const uint8_t proto = key->proto;
	const bool has_sides =
		memcmp(flow_key_src(key), flow_key_dst(key), address_size(key->family)) != 0;
	const enum icmp_role role = icmp_role(proto, segment->type);
	const bool is_reply = role == ICMP_ROLE_REPLY;
	const uint32_t type =
		is_reply ? (uint32_t)icmp_counterpart(proto, segment->type) : segment->type;

	if (role == ICMP_ROLE_OTHER && key->has_icmp_type)
		return 1U << 31;
	return 1U << 31 | (uint32_t)(has_sides && reversed != is_reply) << 24 | type << 16 |
	       segment->id;
}
