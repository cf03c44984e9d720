/* SPDX-License-Identifier: BSD-3-Clause */
/* What lies before IP: each link type's header, VLAN and switch tags, LLC, MPLS and PPP. */
#include <linux/if_ether.h>
#include <linux/ppp_defs.h>

#include "packet/cursor.h"

#define ETHERTYPE_VN_TAG 0x8926U
#define ETHERTYPE_E_TAG 0x893fU
#define ETHERTYPE_FABRICPATH 0x8903U
#define ETHERTYPE_R_TAG 0xf1c1U /* 802.1CB */
#define ETHERTYPE_TRUSTSEC 0x8909U /* Cisco's metadata */
#define ETHERTYPE_ARISTA 0xd28bU

#define ARISTA_TIMESTAMP 1U
#define ARISTA_FORMAT_MASK 0x00f0U /* of its version; the rest names a time scale and a chip */
#define ARISTA_64_BITS 0x0010U
#define ARISTA_48_BITS 0x0020U

#define NFLOG_PAYLOAD 9U
#define NFLOG_ATTRIBUTES_MAX 32U

#define CISCO_UNICAST 0x0fU
#define CISCO_MULTICAST 0x8fU
#define HDLC_ADDRESS_AND_CONTROL 0xff03U

/* The first byte of 802.11's frame control, the second, and QoS control. */
#define WLAN_KIND_MASK 0x4fU /* the version, the type, and the subtype's "no data" */
#define WLAN_DATA 0x08U
#define WLAN_QOS 0x80U
#define WLAN_FROM_DS 0x02U
#define WLAN_FOUR_ADDRESSES 0x03U
#define WLAN_PROTECTED 0x40U
#define WLAN_HT_CONTROL 0x80U
#define WLAN_AGGREGATE 0x8000U
#define WLAN_MESH 0x0001U

#define RADIOTAP_TIMESTAMP 0x01U
#define RADIOTAP_FLAGS 0x02U
#define RADIOTAP_MORE_BITS 0x80U
#define RADIOTAP_PADDED 0x20U

/* It follows an 802.3 length, and so also the type ETH_P_802_2, which is as small as one. */
static uint32_t llc_header(struct cursor *p)
{
	if (!have(p, 3))
		return NEXT_MALFORMED;
	if (memcmp(p->at, "\xaa\xaa\x03", 3) != 0)
		return NEXT_NON_IP;
	if (!have(p, 8))
		return NEXT_MALFORMED;
	/* Only under the organisation codes of RFC 1042 and 802.1H is the type an EtherType. */
	if (read16(p->at + 3) != 0 || (p->at[5] != 0 && p->at[5] != 0xf8))
		return NEXT_NON_IP;
	return ethertype_only(typed_header(p, 8, 6));
}

/* Passes the protocol field, and returns the type that it stands for. */
static uint32_t ppp_protocol(struct cursor *p)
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
	if (protocol == PPP_IP)
		return ETHERTYPE_IPV4;
	if (protocol == PPP_IPV6)
		return ETHERTYPE_IPV6;
	return protocol == PPP_MPLS_UC || protocol == PPP_MPLS_MC ? ETH_P_MPLS_UC : NEXT_NON_IP;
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
	case ETH_P_8021Q:
	case ETH_P_8021AD:
	case ETH_P_QINQ1:
		return 4;
	case ETHERTYPE_VN_TAG:
	case ETH_P_HSR:
	case ETHERTYPE_R_TAG:
		return 6;
	case ETHERTYPE_E_TAG:
	case ETHERTYPE_TRUSTSEC:
		return 8;
	case ETHERTYPE_FABRICPATH: /* these two end with a whole Ethernet header */
		return 2 + 14;
	case ETH_P_8021AH:
		return 4 + 14;
	default:
		return 0;
	}
}

static uint32_t pass_tag(struct cursor *p, uint32_t size)
{
	uint32_t id = size == tag_size(ETH_P_8021Q) && have(p, size) ? read16(p->at) % VLAN_IDS : 0;

	/* An ID of 0 carries only a priority. */
	if (id != 0 && p->vlans < VLAN_IDS)
		p->vlans = p->vlans * VLAN_IDS + id;
	return typed_header(p, size, size - 2);
}

/* A subtype, a version, the time and the next type. Other subtypes are no tags. */
static uint32_t arista_header(struct cursor *p)
{
	uint32_t format;

	if (!have(p, 4))
		return NEXT_MALFORMED;
	format = read16(p->at) == ARISTA_TIMESTAMP ? read16(p->at + 2) & ARISTA_FORMAT_MASK : 0;
	if (format == ARISTA_64_BITS)
		return pass_tag(p, 4 + 8 + 2);
	return format == ARISTA_48_BITS ? pass_tag(p, 4 + 6 + 2) : NEXT_NON_IP;
}

uint32_t skip_to_ip(struct cursor *p, uint32_t type)
{
	unsigned tags = 0;

	p->vlans = 0;
	while (type != ETHERTYPE_IPV4 && type != ETHERTYPE_IPV6 && type <= UINT16_MAX) {
		if (tag_size(type))
			type = ++tags <= STACKED_HEADERS_MAX ? pass_tag(p, tag_size(type))
			                                     : NEXT_TOO_DEEP;
		else if (type == ETHERTYPE_ARISTA)
			type = ++tags <= STACKED_HEADERS_MAX ? arista_header(p) : NEXT_TOO_DEEP;
		else if (type == ETH_P_MPLS_UC || type == ETH_P_MPLS_MC)
			type = mpls_stack(p);
		else if (type == ETH_P_PPP_SES)
			type = try_skip(p, 6) ? ppp_protocol(p) : NEXT_MALFORMED;
		else
			type = type < ETHERTYPE_MIN ? llc_header(p) : NEXT_NON_IP;
	}
	return type;
}

static uint32_t round_up(uint32_t size, uint32_t unit)
{
	return (size + unit - 1) / unit * unit;
}

static uint16_t read16_little(const uint8_t *at)
{
	return (uint16_t)(at[0] | at[1] << 8);
}

static uint32_t loopback_header(struct cursor *p)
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

static uint32_t cooked_header(struct cursor *p, uint32_t size, uint32_t offset)
{
	uint32_t type = typed_header(p, size, offset);

	return type == ETH_P_802_2 ? type : ethertype_only(type);
}

static uint32_t nflog_header(struct cursor *p)
{
	if (!try_skip(p, 4))
		return NEXT_MALFORMED;
	for (unsigned i = 0; i < NFLOG_ATTRIBUTES_MAX && p->wire_left > 0; i++) {
		bool is_big_endian;
		uint32_t size;

		if (!try_skip(p, 4))
			return NEXT_MALFORMED;
		/* In the capturing host's byte order. A type's high byte has only two flags. */
		is_big_endian = p->at[-1] & 0x3f;
		size = is_big_endian ? read16(p->at - 4) : read16_little(p->at - 4);
		if (size < 4)
			return NEXT_MALFORMED;
		if (p->at[is_big_endian ? -1 : -2] == NFLOG_PAYLOAD) {
			end_after(p, size - 4);
			return by_ip_version(p, NEXT_NON_IP);
		}
		if (!try_skip(p, round_up(size, 4) - 4))
			return NEXT_MALFORMED;
	}
	return p->wire_left > 0 ? NEXT_TOO_DEEP : NEXT_NON_IP;
}

/* Captures of serial lines mix these framings, whichever of their link types they claim. */
static uint32_t serial_header(struct cursor *p)
{
	if (!have(p, 2))
		return NEXT_MALFORMED;
	if (p->at[0] == CISCO_UNICAST || p->at[0] == CISCO_MULTICAST)
		return ethertype_only(typed_header(p, 4, 2));
	if (read16(p->at) == HDLC_ADDRESS_AND_CONTROL)
		skip(p, 2);
	return ppp_protocol(p);
}

/* An aggregate holds several packets, and goes by its first. */
static uint32_t wlan_header(struct cursor *p, bool is_padded)
{
	const uint8_t *header = p->at;
	uint32_t size = 24;
	uint16_t qos = 0;

	if (!have(p, 2))
		return NEXT_MALFORMED;
	if ((header[0] & WLAN_KIND_MASK) != WLAN_DATA || header[1] & WLAN_PROTECTED)
		return NEXT_NON_IP;
	size += (header[1] & WLAN_FOUR_ADDRESSES) == WLAN_FOUR_ADDRESSES ? 6 : 0;
	if (header[0] & WLAN_QOS) {
		qos = have(p, size + 2) ? read16(header + size) : 0;
		size += header[1] & WLAN_HT_CONTROL ? 6 : 2;
	}
	if (!try_skip(p, is_padded ? round_up(size, 4) : size))
		return NEXT_MALFORMED;
	if (header[22] & 15U) /* a later fragment of the frame */
		return NEXT_NON_IP;
	/* Some cards flag an aggregate that they have already taken apart, so LLC follows. */
	if (qos & WLAN_AGGREGATE && have(p, 3) && memcmp(p->at, "\xaa\xaa\x03", 3) != 0 &&
	    !try_skip(p, 14))
		return NEXT_MALFORMED;
	/* A mesh header starts with its number of further addresses. */
	if (qos & WLAN_MESH && header[1] & WLAN_FROM_DS && have(p, 1) && p->at[0] <= 2 &&
	    !try_skip(p, 6 + 6U * p->at[0]))
		return NEXT_MALFORMED;
	return ETH_P_802_2;
}

static uint32_t radiotap_header(struct cursor *p)
{
	const uint8_t *header = p->at;
	uint32_t size = have(p, 8) ? read16_little(header + 2) : 0;
	uint32_t flags_at = 8;

	if (size < 8 || header[0] != 0 || !try_skip(p, size))
		return NEXT_MALFORMED;
	while (flags_at <= size && header[flags_at - 1] & RADIOTAP_MORE_BITS)
		flags_at += 4;
	if (header[4] & RADIOTAP_TIMESTAMP)
		flags_at = round_up(flags_at, 8) + 8;
	return wlan_header(p, header[4] & RADIOTAP_FLAGS && flags_at < size &&
	                              header[flags_at] & RADIOTAP_PADDED);
}

uint32_t link_header(struct cursor *p, enum cuckooflow_link link)
{
	switch (link) {
	case CUCKOOFLOW_LINK_ETHERNET:
		return ethernet_header(p);
	case CUCKOOFLOW_LINK_LINUX_SLL:
		return cooked_header(p, 16, 14);
	case CUCKOOFLOW_LINK_LINUX_SLL2:
		return cooked_header(p, 20, 0);
	case CUCKOOFLOW_LINK_IPV4:
		return ETHERTYPE_IPV4;
	case CUCKOOFLOW_LINK_IPV6:
		return ETHERTYPE_IPV6;
	case CUCKOOFLOW_LINK_LOOPBACK:
		return loopback_header(p);
	case CUCKOOFLOW_LINK_NFLOG:
		return nflog_header(p);
	case CUCKOOFLOW_LINK_PPP:
		return serial_header(p);
	case CUCKOOFLOW_LINK_IEEE802_11:
		return wlan_header(p, false);
	case CUCKOOFLOW_LINK_RADIOTAP:
		return radiotap_header(p);
	default:
		return by_ip_version(p, NEXT_MALFORMED);
	}
}
