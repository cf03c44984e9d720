/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/tags.h"

#define ETHERTYPE_VLAN 0x8100U
#define ETHERTYPE_QINQ 0x88a8U
#define ETHERTYPE_QINQ_OLD 0x9100U
#define ETHERTYPE_VN_TAG 0x8926U
#define ETHERTYPE_E_TAG 0x893fU
#define ETHERTYPE_BACKBONE 0x88e7U /* 802.1ah */
#define ETHERTYPE_FABRICPATH 0x8903U
#define ETHERTYPE_MPLS 0x8847U
#define ETHERTYPE_MPLS_MULTICAST 0x8848U
#define ETHERTYPE_PPPOE 0x8864U

#define PPP_IPV4 0x0021U
#define PPP_IPV6 0x0057U
#define PPP_MPLS 0x0281U
#define PPP_MPLS_MULTICAST 0x0283U

static uint32_t llc_header(struct cursor *p)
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
	return ethertype_only(type);
}

uint32_t ppp_protocol(struct cursor *p)
{
	uint32_t protocol;

	if (!have(p, 2))
		return NEXT_MALFORMED;
	if (p->at[0] & 1) { /* compressed to one byte: RFC 1661, 6.5 */
		protocol = p->at[0];
		skip(p, 1);
	} else {
		protocol = typed_header(p, 2, 0);
	}
	if (protocol == PPP_IPV4)
		return ETHERTYPE_IPV4;
	if (protocol == PPP_IPV6)
		return ETHERTYPE_IPV6;
	return protocol == PPP_MPLS || protocol == PPP_MPLS_MULTICAST ? ETHERTYPE_MPLS
	                                                              : NEXT_NON_IP;
}

static bool checksum_is_right(const uint8_t *header, uint32_t size)
{
	uint32_t sum = 0;

	for (uint32_t at = 0; at < size; at += 2)
		sum += read16(header + at);
	return sum % UINT16_MAX == 0;
}

static bool looks_like_ipv4(struct cursor *p)
{
	uint32_t size = (p->at[0] & 15U) * 4;
	uint32_t length;

	if (size < IPV4_HEADER || !have(p, size))
		return false;
	length = read16(p->at + 2);
	return (length >= size && length <= p->wire_left) ||
	       ((length >= size || length == 0) && checksum_is_right(p->at, size));
}

/* A length of 0 is stated only for no payload, and by a jumbogram. */
static bool looks_like_ipv6(struct cursor *p)
{
	return have(p, IPV6_HEADER) && IPV6_HEADER + read16(p->at + 4) <= p->wire_left &&
	       (read16(p->at + 4) || p->at[6] == IPPROTO_NONE || p->at[6] == IPPROTO_HOPOPTS);
}

/* The version alone proves nothing, since a pseudowire's first MAC address may start so too. */
static uint32_t mpls_payload(struct cursor *p)
{
	uint32_t type = by_ip_version(p, NEXT_NON_IP);

	if (type == ETHERTYPE_IPV4 ? !looks_like_ipv4(p)
	                           : type == ETHERTYPE_IPV6 && !looks_like_ipv6(p))
		return NEXT_NON_IP;
	return type;
}

static uint32_t mpls_stack(struct cursor *p)
{
	for (unsigned labels = 0; labels < STACKED_HEADERS_MAX; labels++) {
		if (!try_skip(p, 4))
			return NEXT_MALFORMED;
		if (p->at[-2] & 1) /* the bottom of the stack */
			return mpls_payload(p);
	}
	return NEXT_TOO_DEEP;
}

/* The size of what follows such a type, which ends with the next type. 0 if it is no tag. */
static uint32_t tag_size(uint32_t type)
{
	switch (type) {
	case ETHERTYPE_VLAN:
	case ETHERTYPE_QINQ:
	case ETHERTYPE_QINQ_OLD:
		return 4;
	case ETHERTYPE_VN_TAG:
		return 6;
	case ETHERTYPE_E_TAG:
		return 8;
	case ETHERTYPE_FABRICPATH: /* these two end with a whole Ethernet header */
		return 2 + 14;
	case ETHERTYPE_BACKBONE:
		return 4 + 14;
	default:
		return 0;
	}
}

static uint32_t pass_tag(struct cursor *p, uint32_t size)
{
	uint32_t id =
		size == tag_size(ETHERTYPE_VLAN) && have(p, size) ? read16(p->at) % VLAN_IDS : 0;

	/* An ID of 0 carries only a priority. */
	if (id != 0 && p->vlans < VLAN_IDS)
		p->vlans = p->vlans * VLAN_IDS + id;
	return typed_header(p, size, size - 2);
}

uint32_t skip_to_ip(struct cursor *p, uint32_t type)
{
	unsigned tags = 0;

	p->vlans = 0;
	while (type != ETHERTYPE_IPV4 && type != ETHERTYPE_IPV6 && type <= UINT16_MAX) {
		if (tag_size(type))
			type = ++tags <= STACKED_HEADERS_MAX ? pass_tag(p, tag_size(type))
			                                     : NEXT_TOO_DEEP;
		else if (type == ETHERTYPE_MPLS || type == ETHERTYPE_MPLS_MULTICAST)
			type = mpls_stack(p);
		else if (type == ETHERTYPE_PPPOE)
			type = try_skip(p, 6) ? ppp_protocol(p) : NEXT_MALFORMED;
		else
			type = type < ETHERTYPE_MIN ? llc_header(p) : NEXT_NON_IP;
	}
	return type;
}
