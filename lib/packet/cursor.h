/* SPDX-License-Identifier: BSD-3-Clause */
/* A place in a frame, which is the only way that the general parser reads one. */
#ifndef PACKET_CURSOR_H
#define PACKET_CURSOR_H

#include "packet/decap.h"

/* The most headers of one kind in a packet: link tags, MPLS labels, IPv6 extension headers. */
#define STACKED_HEADERS_MAX 16U

#define ETHERTYPE_MIN 0x0600U /* smaller values are 802.3 lengths */
#define ETHERTYPE_IPV4 0x0800U
#define ETHERTYPE_IPV6 0x86ddU
#define ETHERTYPE_BRIDGED 0x6558U /* a whole Ethernet frame, in a tunnel */

/* Where a header leads: an EtherType, or one of these. */
#define NEXT_NON_IP 0x10000U
#define NEXT_MALFORMED 0x10001U
#define NEXT_TOO_DEEP 0x10002U /* malformed even inside a tunnel, or it would hide a packet */

#define IPV4_HEADER 20U
#define IPV6_HEADER 40U

struct cursor {
	const uint8_t *at;
	uint32_t left; /* bytes at `at` that were captured and, once in IP, belong to the packet */
	uint32_t wire_left; /* never less than that */
	bool ran_out;

	/* Of the headers passed: the VLANs since the last IP header, and the latest VNI. */
	uint32_t vlans;
	uint32_t vni;
};

static inline uint16_t read16(const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return ntohs(value);
}

static inline uint32_t read32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return ntohl(value);
}

/* Every read of the frame is behind this check. */
static inline bool have(struct cursor *p, uint32_t size)
{
	if (__builtin_expect(p->left >= size, 1))
		return true;
	p->ran_out = true;
	return false;
}

/* For bytes that it is known to have. */
static inline void skip(struct cursor *p, uint32_t size)
{
	p->at += size;
	p->left -= size;
	p->wire_left -= size;
}

static inline bool try_skip(struct cursor *p, uint32_t size)
{
	if (!have(p, size))
		return false;
	skip(p, size);
	return true;
}

/* What lies past a stated length, such as link padding, must not be taken for headers. */
static inline void end_after(struct cursor *p, uint32_t size)
{
	p->left = p->left < size ? p->left : size;
	p->wire_left = p->wire_left < size ? p->wire_left : size;
}

/* Passes a header of `size` bytes that holds an EtherType at `offset`. */
static inline uint32_t typed_header(struct cursor *p, uint32_t size, uint32_t offset)
{
	return try_skip(p, size) ? read16(p->at - size + offset) : NEXT_MALFORMED;
}

static inline uint32_t ethernet_header(struct cursor *p)
{
	return typed_header(p, 14, 12);
}

/* For headers that do not say what follows them. */
static inline uint32_t by_ip_version(struct cursor *p, uint32_t otherwise)
{
	if (!have(p, 1))
		return NEXT_MALFORMED;
	if (p->at[0] >> 4 == 4)
		return ETHERTYPE_IPV4;
	return p->at[0] >> 4 == 6 ? ETHERTYPE_IPV6 : otherwise;
}

/* For a field whose small values are not 802.3 lengths. */
static inline uint32_t ethertype_only(uint32_t type)
{
	return type >= ETHERTYPE_MIN ? type : NEXT_NON_IP;
}

/* These two pass headers, and return the type of what follows. This is for a frame's first. */
uint32_t link_header(struct cursor *p, enum cuckooflow_link link);
/* For a key that decap_covers(), after its IP header. It also says which tunnel this is. */
uint32_t tunnel_headers(struct cursor *p, const struct decap *decap, const struct flow_key *key,
                        struct tunnel *tunnel);
/* Passes any tags after a header of that type. Returns an IP EtherType, or a NEXT_ value. */
uint32_t skip_to_ip(struct cursor *p, uint32_t type);

#endif
