/* SPDX-License-Identifier: BSD-3-Clause */
/* The headers between a tunnel's IP header and what it carries. */
#include "packet/cursor.h"

#define UDP_HEADER 8U

#define GRE_CHECKSUM 0x8000U
#define GRE_ROUTING 0x4000U
#define GRE_KEY 0x2000U
#define GRE_SEQUENCE 0x1000U
#define GRE_VERSION 0x0007U
#define ETHERTYPE_ERSPAN 0x88beU
#define ETHERTYPE_ERSPAN_III 0x22ebU

#define ERSPAN_FRAME_ETHERNET 0U
#define ERSPAN_FRAME_IP 2U

#define GTP_VERSION_1 0x30U /* with the bit that tells GTP from GTP' */
#define GTP_OPTIONAL_FIELDS 0x07U
#define GTP_EXTENSION 0x04U
#define GTP_USER_DATA 255U

/* RFC 7348. The flags are not asked, so that clearing one cannot hide a packet. */
static uint32_t vxlan(struct cursor *p)
{
	if (!try_skip(p, 8))
		return NEXT_MALFORMED;
	p->vni = read32(p->at - 4) >> 8;
	return ethernet_header(p);
}

/* RFC 8926. */
static uint32_t geneve(struct cursor *p)
{
	const uint8_t *header = p->at;
	uint32_t type;

	if (!have(p, 8) || header[0] >> 6 != 0)
		return NEXT_MALFORMED;
	type = typed_header(p, 8 + 4 * (header[0] & 63U), 2);
	p->vni = read32(header + 4) >> 8;
	if (type == ETHERTYPE_BRIDGED)
		return ethernet_header(p);
	return ethertype_only(type);
}

/* 3GPP TS 29.281. The last byte of each header says whether an extension follows. */
static uint32_t gtpu(struct cursor *p)
{
	const uint8_t *header = p->at;

	if (!have(p, 8) || (header[0] & 0xf0U) != GTP_VERSION_1 || header[1] != GTP_USER_DATA ||
	    !try_skip(p, header[0] & GTP_OPTIONAL_FIELDS ? 12 : 8))
		return NEXT_NON_IP;
	for (unsigned headers = 0; header[0] & GTP_EXTENSION && p->at[-1] != 0; headers++) {
		if (headers == STACKED_HEADERS_MAX)
			return NEXT_TOO_DEEP;
		if (!have(p, 1) || p->at[0] == 0 || !try_skip(p, 4U * p->at[0]))
			return NEXT_MALFORMED;
	}
	return by_ip_version(p, NEXT_NON_IP);
}

static uint32_t over_udp(struct cursor *p, enum tunnel_kind kind)
{
	uint32_t length = typed_header(p, UDP_HEADER, 4);

	if (length == NEXT_MALFORMED)
		return length;
	if (length >= UDP_HEADER) /* segmentation offload and jumbograms leave 0 */
		end_after(p, length - UDP_HEADER);
	if (kind == TUNNEL_VXLAN)
		return vxlan(p);
	return kind == TUNNEL_GENEVE ? geneve(p) : gtpu(p);
}

/* draft-foschiano-erspan: version 1 is type II, and version 2 is type III. */
static uint32_t erspan(struct cursor *p)
{
	const uint8_t *header = p->at;
	unsigned frame;

	if (!try_skip(p, 8))
		return NEXT_MALFORMED;
	if (header[0] >> 4 != 2)
		return header[0] >> 4 == 1 ? ethernet_header(p) : NEXT_NON_IP;
	if (!try_skip(p, 4) || !try_skip(p, header[11] & 1 ? 8 : 0)) /* the platform's own part */
		return NEXT_MALFORMED;
	frame = header[10] >> 2 & 31U;
	if (frame == ERSPAN_FRAME_ETHERNET)
		return ethernet_header(p);
	return frame == ERSPAN_FRAME_IP ? by_ip_version(p, NEXT_NON_IP) : NEXT_NON_IP;
}

/* The source routes of RFC 1701, which end with an empty one. Returns `type` if all is well. */
static uint32_t gre_routes(struct cursor *p, uint32_t type)
{
	for (unsigned routes = 0; routes <= STACKED_HEADERS_MAX; routes++) {
		if (!try_skip(p, 4))
			return NEXT_MALFORMED;
		if (p->at[-1] == 0)
			return type;
		if (!try_skip(p, p->at[-1]))
			return NEXT_MALFORMED;
	}
	return NEXT_TOO_DEEP;
}

/* RFC 2784 and RFC 2890. */
static uint32_t gre(struct cursor *p, const struct decap *decap, struct tunnel *tunnel)
{
	uint16_t flags;
	uint32_t type;
	bool is_erspan;

	if (!have(p, 4))
		return NEXT_MALFORMED;
	flags = read16(p->at);
	is_erspan =
		read16(p->at + 2) == ETHERTYPE_ERSPAN || read16(p->at + 2) == ETHERTYPE_ERSPAN_III;
	tunnel->kind = is_erspan ? TUNNEL_ERSPAN : TUNNEL_GRE;
	if (flags & GRE_VERSION || !(decap->kinds >> tunnel->kind & 1))
		return NEXT_NON_IP;
	type = typed_header(p,
	                    4 + (flags & (GRE_CHECKSUM | GRE_ROUTING) ? 4 : 0) +
	                            (flags & GRE_KEY ? 4 : 0) + (flags & GRE_SEQUENCE ? 4 : 0),
	                    2);
	if (flags & GRE_ROUTING && type != NEXT_MALFORMED)
		type = gre_routes(p, type);

	/* ERSPAN's type I has no sequence number, and no header of its own. */
	if (type == ETHERTYPE_BRIDGED || (type == ETHERTYPE_ERSPAN && !(flags & GRE_SEQUENCE)))
		return ethernet_header(p);
	if (type == ETHERTYPE_IPV4 || type == ETHERTYPE_IPV6 || type > UINT16_MAX)
		return type;
	return is_erspan ? erspan(p) : NEXT_NON_IP;
}

uint32_t tunnel_headers(struct cursor *p, const struct decap *decap, const struct flow_key *key,
                        struct tunnel *tunnel)
{
	*tunnel = (struct tunnel){TUNNEL_IPIP};
	if (key->proto == IPPROTO_UDP) {
		*tunnel = *decap_by_port(decap, key->dport);
		return over_udp(p, tunnel->kind);
	}
	if (key->proto == IPPROTO_GRE)
		return gre(p, decap, tunnel);
	return key->proto == IPPROTO_IPIP ? ETHERTYPE_IPV4 : ETHERTYPE_IPV6;
}
