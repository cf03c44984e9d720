/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/parse.h"

#define ETHERTYPE_MIN 0x0600U /* smaller values are 802.3 lengths */
#define ETHERTYPE_IPV4 0x0800U
#define ETHERTYPE_IPV6 0x86ddU
#define ETHERTYPE_VLAN 0x8100U
#define ETHERTYPE_QINQ 0x88a8U
#define ETHERTYPE_QINQ_OLD 0x9100U
#define ETHERTYPE_MPLS 0x8847U
#define ETHERTYPE_MPLS_MULTICAST 0x8848U
#define ETHERTYPE_PPPOE 0x8864U
#define SLL_LLC 0x0004U

#define PPP_IPV4 0x0021U
#define PPP_IPV6 0x0057U
#define PPP_MPLS 0x0281U
#define PPP_MPLS_MULTICAST 0x0283U

#define IPV4_HEADER 20U
#define IPV4_MORE_FRAGMENTS 0x2000U
#define IPV4_OFFSET 0x1fffU
#define IPV6_HEADER 40U
#define IPV6_MORE_FRAGMENTS 0x0001U
#define IPV6_OFFSET 0xfff8U
#define TCP_FLAGS_OFFSET 13U

/* Where a link header leads: an EtherType, or one of these two. */
#define NEXT_NON_IP 0x10000U
#define NEXT_MALFORMED 0x10001U

#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct parser {
	const uint8_t *at;
	uint32_t left; /* bytes at `at` that were captured and, once in IP, belong to the packet */
	uint32_t wire_left;
	struct packet *packet;
	struct fragment_cache *fragments;
	uint64_t now;
};

ALWAYS_INLINE uint16_t read16(const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return ntohs(value);
}

ALWAYS_INLINE uint32_t read32(const uint8_t *at)
{
	return (uint32_t)read16(at) << 16 | read16(at + 2);
}

/* Every read of the frame is behind this check. */
ALWAYS_INLINE bool have(const struct parser *p, uint32_t size)
{
	if (__builtin_expect(p->left >= size, 1))
		return true;
	p->packet->ran_out = true;
	return false;
}

ALWAYS_INLINE void skip(struct parser *p, uint32_t size)
{
	p->at += size;
	p->left -= size;
	p->wire_left -= size;
}

/* Passes a header of `size` bytes that holds an EtherType at `offset`. */
ALWAYS_INLINE uint32_t typed_header(struct parser *p, uint32_t size, uint32_t offset)
{
	uint32_t type;

	if (!have(p, size))
		return NEXT_MALFORMED;
	type = read16(p->at + offset);
	skip(p, size);
	return type;
}

/* For headers that do not say what follows them. */
ALWAYS_INLINE uint32_t by_ip_version(const struct parser *p, uint32_t otherwise)
{
	if (!have(p, 1))
		return NEXT_MALFORMED;
	if (p->at[0] >> 4 == 4)
		return ETHERTYPE_IPV4;
	return p->at[0] >> 4 == 6 ? ETHERTYPE_IPV6 : otherwise;
}

ALWAYS_INLINE uint32_t loopback_header(struct parser *p)
{
	uint32_t family;

	if (!have(p, 4))
		return NEXT_MALFORMED;
	/* In the capturing host's byte order, and each BSD has its own number for IPv6. */
	family = read32(p->at);
	if (family > UINT16_MAX)
		family = __builtin_bswap32(family);
	skip(p, 4);
	if (family == 2)
		return ETHERTYPE_IPV4;
	return family == 24 || family == 28 || family == 30 ? ETHERTYPE_IPV6 : NEXT_NON_IP;
}

ALWAYS_INLINE uint32_t link_header(struct parser *p, enum cuckooflow_link link)
{
	uint32_t type;

	if (__builtin_expect(link == CUCKOOFLOW_LINK_ETHERNET, 1))
		return typed_header(p, 14, 12);
	switch (link) {
	case CUCKOOFLOW_LINK_LINUX_SLL:
	case CUCKOOFLOW_LINK_LINUX_SLL2:
		type = link == CUCKOOFLOW_LINK_LINUX_SLL ? typed_header(p, 16, 14)
		                                         : typed_header(p, 20, 0);
		return type >= ETHERTYPE_MIN || type == SLL_LLC ? type : NEXT_NON_IP;
	case CUCKOOFLOW_LINK_IPV4:
		return ETHERTYPE_IPV4;
	case CUCKOOFLOW_LINK_IPV6:
		return ETHERTYPE_IPV6;
	case CUCKOOFLOW_LINK_LOOPBACK:
		return loopback_header(p);
	default:
		return by_ip_version(p, NEXT_MALFORMED);
	}
}

ALWAYS_INLINE uint32_t llc_header(struct parser *p)
{
	uint32_t type;

	if (!have(p, 3))
		return NEXT_MALFORMED;
	if (memcmp(p->at, "\xaa\xaa\x03", 3) != 0)
		return NEXT_NON_IP;
	if (!have(p, 8))
		return NEXT_MALFORMED;
	/* Only under the organisation codes of RFC 1042 and 802.1H is the type an EtherType. */
	if (read16(p->at + 3) != 0 || (p->at[5] != 0 && p->at[5] != 0xf8))
		return NEXT_NON_IP;
	type = typed_header(p, 8, 6);
	return type >= ETHERTYPE_MIN ? type : NEXT_NON_IP;
}

ALWAYS_INLINE uint32_t pppoe_header(struct parser *p)
{
	uint32_t protocol;

	if (!have(p, 8))
		return NEXT_MALFORMED;
	if (p->at[6] & 1) { /* compressed to one byte: RFC 1661, 6.5 */
		protocol = p->at[6];
		skip(p, 7);
	} else {
		protocol = typed_header(p, 8, 6);
	}
	if (protocol == PPP_IPV4)
		return ETHERTYPE_IPV4;
	if (protocol == PPP_IPV6)
		return ETHERTYPE_IPV6;
	return protocol == PPP_MPLS || protocol == PPP_MPLS_MULTICAST ? ETHERTYPE_MPLS
	                                                              : NEXT_NON_IP;
}

ALWAYS_INLINE uint32_t mpls_stack(struct parser *p)
{
	for (unsigned labels = 0; labels < STACKED_HEADERS_MAX && have(p, 4); labels++) {
		bool bottom = p->at[2] & 1;

		skip(p, 4);
		if (bottom)
			return by_ip_version(p, NEXT_NON_IP);
	}
	return NEXT_MALFORMED;
}

/* Returns one of the two IP EtherTypes, NEXT_NON_IP or NEXT_MALFORMED. */
ALWAYS_INLINE uint32_t skip_to_ip(struct parser *p, uint32_t type)
{
	unsigned tags = 0;

	while (type != ETHERTYPE_IPV4 && type != ETHERTYPE_IPV6 && type <= UINT16_MAX) {
		if (type == ETHERTYPE_VLAN || type == ETHERTYPE_QINQ || type == ETHERTYPE_QINQ_OLD)
			type = ++tags <= STACKED_HEADERS_MAX ? typed_header(p, 4, 2)
			                                     : NEXT_MALFORMED;
		else if (type == ETHERTYPE_MPLS || type == ETHERTYPE_MPLS_MULTICAST)
			type = mpls_stack(p);
		else if (type == ETHERTYPE_PPPOE)
			type = pppoe_header(p);
		else
			type = type < ETHERTYPE_MIN ? llc_header(p) : NEXT_NON_IP;
	}
	return type;
}

/* Link padding after the packet must not be taken for its headers. */
ALWAYS_INLINE void set_ip_length(struct parser *p, uint32_t length)
{
	p->packet->bytes = length;
	p->packet->wire_bytes = p->wire_left;
	if (p->left > length)
		p->left = length;
}

ALWAYS_INLINE bool transport(struct parser *p, enum ip_family family, uint8_t proto,
                             const uint8_t *addresses)
{
	uint16_t sport = 0;
	uint16_t dport = 0;

	if (proto_has_ports(proto)) {
		if (!have(p, 4))
			return false;
		sport = read16(p->at);
		dport = read16(p->at + 2);
		if (proto == IPPROTO_TCP && have(p, TCP_FLAGS_OFFSET + 1))
			p->packet->tcp_flags = p->at[TCP_FLAGS_OFFSET];
	}
	flow_key_set(&p->packet->key, family, proto, addresses, sport,
	             addresses + address_size(family), dport);
	return true;
}

ALWAYS_INLINE bool later_fragment(struct parser *p, enum ip_family family, uint8_t proto,
                                  const uint8_t *addresses, uint32_t id)
{
	struct flow_key *key = &p->packet->key;

	flow_key_set(key, family, proto, addresses, 0, addresses + address_size(family), 0);
	p->packet->unmatched_fragment = !fragment_recall(p->fragments, key, id, p->now);
	return true;
}

ALWAYS_INLINE bool ipv4(struct parser *p)
{
	const uint8_t *header = p->at;
	uint32_t header_size;
	uint16_t fragment;

	if (!have(p, IPV4_HEADER) || header[0] >> 4 != 4)
		return false;
	header_size = (header[0] & 15U) * 4;
	set_ip_length(p, read16(header + 2) ? read16(header + 2) : p->wire_left);
	if (header_size < IPV4_HEADER || !have(p, header_size))
		return false;
	skip(p, header_size);

	fragment = read16(header + 6);
	if (fragment & IPV4_OFFSET)
		return later_fragment(p, FAMILY_IPV4, header[9], header + 12, read16(header + 4));
	if (!transport(p, FAMILY_IPV4, header[9], header + 12))
		return false;
	if (fragment & IPV4_MORE_FRAGMENTS)
		fragment_remember(p->fragments, &p->packet->key, read16(header + 4), p->now);
	return true;
}

ALWAYS_INLINE bool is_extension_header(uint8_t proto)
{
	return proto == IPPROTO_HOPOPTS || proto == IPPROTO_ROUTING || proto == IPPROTO_FRAGMENT ||
	       proto == IPPROTO_DSTOPTS;
}

ALWAYS_INLINE bool ipv6(struct parser *p)
{
	const uint8_t *header = p->at;
	const uint8_t *fragment = NULL;
	uint8_t proto;

	if (!have(p, IPV6_HEADER) || header[0] >> 4 != 6)
		return false;
	proto = header[6];
	set_ip_length(p, read16(header + 4) || proto == IPPROTO_NONE
	                         ? read16(header + 4) + IPV6_HEADER
	                         : p->wire_left);
	skip(p, IPV6_HEADER);

	for (unsigned headers = 0; is_extension_header(proto); headers++) {
		uint32_t size = 8;

		if (headers == STACKED_HEADERS_MAX || !have(p, size))
			return false;
		if (proto != IPPROTO_FRAGMENT)
			size += 8U * p->at[1];
		else if (read16(p->at + 2) & IPV6_OFFSET)
			return later_fragment(p, FAMILY_IPV6, p->at[0], header + 8,
			                      read32(p->at + 4));
		else if (read16(p->at + 2) & IPV6_MORE_FRAGMENTS) /* else atomic: RFC 6946 */
			fragment = p->at;
		if (!have(p, size))
			return false;
		proto = p->at[0];
		skip(p, size);
	}
	if (!transport(p, FAMILY_IPV6, proto, header + 8))
		return false;
	if (fragment)
		fragment_remember(p->fragments, &p->packet->key, read32(fragment + 4), p->now);
	return true;
}

void packet_parse(struct packet *packet, const struct cuckooflow_frame *frame,
                  enum cuckooflow_link link, struct fragment_cache *fragments, uint64_t now)
{
	/* Some writers record a wire length below the captured one. */
	uint32_t wire_size = frame->wire_size > frame->size ? frame->wire_size : frame->size;
	struct parser p = {frame->data, frame->size, wire_size, packet, fragments, now};
	uint32_t type;

	packet->tcp_flags = 0;
	packet->kind = PACKET_IP;
	packet->unmatched_fragment = false;
	packet->ran_out = false;
	type = skip_to_ip(&p, link_header(&p, link));
	if (type == ETHERTYPE_IPV4 ? ipv4(&p) : type == ETHERTYPE_IPV6 && ipv6(&p))
		return;
	packet->kind = type == NEXT_NON_IP ? PACKET_NON_IP : PACKET_MALFORMED;
}

bool cuckooflow_link_of(int datalink, enum cuckooflow_link *link)
{
	/* libpcap's DLT_ numbers on Linux. */
	static const struct {
		int datalink;
		enum cuckooflow_link link;
	} links[] = {{0, CUCKOOFLOW_LINK_LOOPBACK},    {1, CUCKOOFLOW_LINK_ETHERNET},
	             {12, CUCKOOFLOW_LINK_RAW},        {108, CUCKOOFLOW_LINK_LOOPBACK},
	             {113, CUCKOOFLOW_LINK_LINUX_SLL}, {228, CUCKOOFLOW_LINK_IPV4},
	             {229, CUCKOOFLOW_LINK_IPV6},      {276, CUCKOOFLOW_LINK_LINUX_SLL2},
	             {9, CUCKOOFLOW_LINK_PPP},         {50, CUCKOOFLOW_LINK_PPP},
	             {104, CUCKOOFLOW_LINK_PPP},       {105, CUCKOOFLOW_LINK_IEEE802_11},
	             {127, CUCKOOFLOW_LINK_RADIOTAP},  {239, CUCKOOFLOW_LINK_NFLOG}};

	for (size_t i = 0; i < sizeof(links) / sizeof(*links); i++) {
		if (links[i].datalink == datalink) {
			*link = links[i].link;
			return true;
		}
	}
	return false;
}
