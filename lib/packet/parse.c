/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/parse.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "packet/rss.h"

#define IPV4_MORE_FRAGMENTS 0x2000U
#define IPV4_OFFSET 0x1fffU
#define IPV6_MORE_FRAGMENTS 0x0001U
#define IPV6_OFFSET 0xfff8U

enum fragment {
	FRAGMENT_NONE,
	FRAGMENT_FIRST,
	FRAGMENT_LATER,
};

/* An IP header, with its ports. */
struct layer {
	struct flow_key key;
	const uint8_t *start;
	uint32_t bytes;
	uint32_t wire_bytes;
	uint32_t header_bytes;
	uint32_t fragment_id;
	uint32_t fragment_offset;
	const uint8_t *payload; /* from which that counts */
	uint32_t vlans;
	struct cursor transport;
	enum fragment fragment;
	uint8_t tcp_flags;
	bool has_tcp_flags;
};

static void set_length(struct cursor *p, struct layer *layer, uint32_t length)
{
	layer->bytes = length;
	layer->wire_bytes = p->wire_left;
	end_after(p, length);
}

/* These two leave the cursor after the headers. They return the protocol, or a NEXT_ value. */
static uint32_t ipv4(struct cursor *p, struct layer *layer)
{
	const uint8_t *header = p->at;
	uint32_t header_size;
	uint16_t fragment;

	if (!have(p, IPV4_HEADER) || header[0] >> 4 != 4)
		return NEXT_MALFORMED;
	header_size = (header[0] & 15U) * 4;
	set_length(p, layer, read16(header + 2) ? read16(header + 2) : p->wire_left);
	if (header_size < IPV4_HEADER || !try_skip(p, header_size))
		return NEXT_MALFORMED;
	fragment = read16(header + 6);
	if (fragment & (IPV4_OFFSET | IPV4_MORE_FRAGMENTS))
		layer->fragment = fragment & IPV4_OFFSET ? FRAGMENT_LATER : FRAGMENT_FIRST;
	layer->fragment_id = read16(header + 4);
	layer->fragment_offset = 8 * (fragment & IPV4_OFFSET);
	layer->payload = p->at;
	return header[9];
}

static bool is_extension_header(uint8_t proto)
{
	return proto == IPPROTO_HOPOPTS || proto == IPPROTO_ROUTING || proto == IPPROTO_FRAGMENT ||
	       proto == IPPROTO_DSTOPTS;
}

static uint32_t ipv6(struct cursor *p, struct layer *layer)
{
	const uint8_t *header = p->at;
	uint8_t proto;

	if (!have(p, IPV6_HEADER) || header[0] >> 4 != 6)
		return NEXT_MALFORMED;
	proto = header[6];
	set_length(p, layer,
	           read16(header + 4) || proto == IPPROTO_NONE ? read16(header + 4) + IPV6_HEADER
	                                                       : p->wire_left);
	skip(p, IPV6_HEADER);

	for (unsigned headers = 0; is_extension_header(proto) && layer->fragment != FRAGMENT_LATER;
	     headers++) {
		uint32_t size = 8;

		if (headers == STACKED_HEADERS_MAX)
			return NEXT_TOO_DEEP;
		if (!have(p, size))
			return NEXT_MALFORMED;
		if (proto != IPPROTO_FRAGMENT) {
			size += 8U * p->at[1];
		} else if (read16(p->at + 2) & (IPV6_OFFSET | IPV6_MORE_FRAGMENTS)) { /* RFC 6946 */
			layer->fragment =
				read16(p->at + 2) & IPV6_OFFSET ? FRAGMENT_LATER : FRAGMENT_FIRST;
			layer->fragment_id = read32(p->at + 4);
			layer->fragment_offset = read16(p->at + 2) & IPV6_OFFSET;
			layer->payload = p->at + size;
		}
		proto = p->at[0];
		if (!try_skip(p, size))
			return NEXT_MALFORMED;
	}
	return proto;
}

static bool read_ports(struct cursor *p, struct layer *layer)
{
	struct flow_key *key = &layer->key;

	if (key->has_icmp_type) {
		if (!have(p, 2))
			return false;
		key->sport = p->at[0];
		key->dport = p->at[1];
	} else if (proto_has_ports(key->proto)) {
		if (!have(p, 4))
			return false;
		key->sport = read16(p->at);
		key->dport = read16(p->at + 2);
		layer->has_tcp_flags = key->proto == IPPROTO_TCP && have(p, TCP_FLAGS_AT + 1);
		if (layer->has_tcp_flags)
			layer->tcp_flags = p->at[TCP_FLAGS_AT];
	}
	return true;
}

/* From the type that a link or tunnel header gave. Returns 0, or a NEXT_ value. */
static uint32_t read_layer(struct cursor *p, uint32_t type, struct key_options options,
                           struct layer *layer)
{
	const uint32_t next = skip_to_ip(p, type);
	const enum ip_family family = next == ETHERTYPE_IPV4 ? FAMILY_IPV4 : FAMILY_IPV6;
	const uint32_t zones[] = {
		[CUCKOOFLOW_ZONE_VLAN] = p->vlans, [CUCKOOFLOW_ZONE_VNI] = p->vni};
	const uint8_t *addresses;
	uint32_t proto;

	if (next > UINT16_MAX)
		return next;
	layer->start = p->at;
	layer->fragment = FRAGMENT_NONE;
	layer->tcp_flags = 0;
	layer->has_tcp_flags = false;
	proto = family == FAMILY_IPV4 ? ipv4(p, layer) : ipv6(p, layer);
	if (proto > UINT8_MAX)
		return proto;
	layer->header_bytes = (uint32_t)(p->at - layer->start);
	layer->vlans = p->vlans;
	layer->transport = *p;
	addresses = layer->start + (family == FAMILY_IPV4 ? 12 : 8);
	flow_key_set(&layer->key, family, (uint8_t)proto, addresses, 0,
	             addresses + address_size(family), 0);
	flow_key_qualify(&layer->key, options, zones[options.zone]);
	return layer->fragment == FRAGMENT_LATER || read_ports(p, layer) ? 0 : NEXT_MALFORMED;
}

/* Adds to `layers` and the packet's tunnels. Returns 0, or NEXT_TOO_DEEP. */
static uint32_t open_tunnels(struct cursor *p, const struct packet_parser *parser,
                             unsigned depth_max, struct layer layers[], struct packet *packet)
{
	for (;; packet->depth++) {
		const struct layer *outer = &layers[packet->depth];
		uint32_t flaw;

		if (outer->fragment == FRAGMENT_LATER ||
		    !decap_covers(&parser->decap, outer->key.proto, outer->key.dport))
			return 0;
		packet->is_openable = packet->depth == depth_max;
		if (packet->is_openable)
			return 0;
		flaw = read_layer(p,
		                  tunnel_headers(p, &parser->decap, &outer->key,
		                                 &packet->tunnels[packet->depth]),
		                  parser->key_options, &layers[packet->depth + 1]);
		if (flaw ? flaw == NEXT_TOO_DEEP : packet->depth == TUNNEL_DEPTH_MAX)
			return NEXT_TOO_DEEP;
		if (flaw)
			return 0;
	}
}

/* All of a later fragment's payload is part of any packet that its datagram carries. */
static void follow_first_fragment(struct packet *packet, const struct packet_parser *parser,
                                  const struct layer *layer)
{
	const struct fragment_flow *flow =
		fragment_recall(parser->fragments, &layer->key, layer->fragment_id, parser->clock);

	packet->unmatched_fragment = !flow;
	if (!flow)
		return;
	packet->key = flow->key;
	packet->segment = flow->segment;
	packet->reading = layer->fragment_offset < flow->header_size ? SEGMENT_BROKEN : SEGMENT_CUT;
	if (flow->is_inner) {
		packet->is_inner = true;
		packet->bytes -= layer->header_bytes;
		packet->wire_bytes -= layer->header_bytes;
	}
}

static void follow_fragments(struct packet *packet, const struct packet_parser *parser,
                             const struct layer layers[], uint8_t header_size)
{
	const struct layer *inner = &layers[packet->depth];

	if (inner->fragment == FRAGMENT_LATER) {
		follow_first_fragment(packet, parser, inner);
		packet->datagram = fragment_datagram_number(&inner->key, inner->fragment_id);
	}
	for (const struct layer *layer = layers; layer <= inner; layer++) {
		/* The part of the inner packet, or of a later fragment's payload, that it holds. */
		uint32_t held = layer->bytes - (uint32_t)(inner->start - layer->start);

		if (layer->fragment != FRAGMENT_FIRST)
			continue;
		if (!packet->is_first_fragment && !packet->unmatched_fragment) {
			packet->is_first_fragment = true;
			packet->datagram =
				fragment_datagram_number(&layer->key, layer->fragment_id);
		}
		packet->bytes = packet->bytes < held ? packet->bytes : held;
		fragment_remember(
			parser->fragments, &layer->key, layer->fragment_id, parser->clock,
			&(struct fragment_flow){packet->key, layer != inner,
		                                (uint32_t)(inner->transport.at - layer->payload) +
		                                        header_size,
		                                packet->segment});
	}
}

/* Not a redirect, which asks for a change and reports nothing. */
static bool is_icmp_error(const struct flow_key *key, uint8_t type)
{
	if (key->family == FAMILY_IPV6)
		return key->proto == IPPROTO_ICMPV6 && type >= 1 && type <= ICMP6_PARAM_PROB;
	return key->proto == IPPROTO_ICMP &&
	       (type == ICMP_DEST_UNREACH || type == ICMP_SOURCE_QUENCH ||
	        type == ICMP_TIME_EXCEEDED || type == ICMP_PARAMETERPROB);
}

/* If the quoted packet is a tunnel's, its flow is the one inside, as far as the quote goes. */
static bool read_quote(struct cursor *p, const struct layer *error,
                       const struct packet_parser *parser, struct packet *packet)
{
	const struct flow_key *key = &error->key;
	struct layer layers[TUNNEL_DEPTH_MAX + 2];
	struct packet quoted;

	if (error->fragment == FRAGMENT_LATER || !proto_is_icmp(key->proto) || !try_skip(p, 8) ||
	    !is_icmp_error(key, p->at[-8]) ||
	    read_layer(p, key->family == FAMILY_IPV4 ? ETHERTYPE_IPV4 : ETHERTYPE_IPV6,
	               parser->key_options, layers) != 0 ||
	    memcmp(flow_key_src(&layers[0].key), flow_key_dst(key), address_size(key->family)) != 0)
		return false;
	layers[0].key.zone = key->zone;
	quoted.depth = 0;
	if (open_tunnels(p, parser, TUNNEL_DEPTH_ANY, layers, &quoted) != 0)
		return false;
	packet->quote = layers[quoted.depth].key;
	segment_read(&packet->quoted_segment, &layers[quoted.depth].transport, packet->quote.proto,
	             &(uint8_t){0});
	return layers[quoted.depth].fragment != FRAGMENT_LATER;
}

void packet_parse(struct packet *packet, const struct cuckooflow_frame *frame,
                  enum cuckooflow_link link, const struct packet_parser *parser, unsigned depth_max)
{
	/* Some writers record a wire length below the captured one. */
	struct cursor cursor = {frame->data, frame->size,
	                        frame->wire_size > frame->size ? frame->wire_size : frame->size};
	struct layer layers[TUNNEL_DEPTH_MAX + 2];
	uint32_t flaw =
		read_layer(&cursor, link_header(&cursor, link), parser->key_options, layers);
	struct layer *inner;
	uint8_t header_size = 0;

	packet->datagram = 0;
	packet->is_first_fragment = false;
	packet->depth = 0;
	packet->is_openable = packet->is_fragment = packet->unmatched_fragment = false;
	if (!flaw && parser->decap.count > 0)
		flaw = open_tunnels(&cursor, parser, depth_max, layers, packet);
	packet->has_quote = !flaw && parser->reads_quotes &&
	                    read_quote(&cursor, &layers[packet->depth], parser, packet);
	packet->ran_out = cursor.ran_out;
	packet->kind = !flaw ? PACKET_IP : flaw == NEXT_NON_IP ? PACKET_NON_IP : PACKET_MALFORMED;
	if (flaw)
		return;

	inner = &layers[packet->depth];
	packet->key = inner->key;
	packet->bytes = inner->bytes;
	packet->wire_bytes = inner->wire_bytes;
	packet->tcp_flags = inner->tcp_flags;
	packet->lacks_tcp_flags = !inner->has_tcp_flags;
	packet->is_inner = packet->depth > 0;
	packet->is_later_fragment = inner->fragment == FRAGMENT_LATER;
	packet->vlans = inner->vlans;
	packet->segment = (struct segment){0};
	packet->reading = SEGMENT_BROKEN; /* as a later fragment is, until its first is known */
	if (parser->tracks && !packet->is_later_fragment) {
		/* A slicer understates the size on the wire, so TCP goes by IP's length. */
		if (inner->key.proto == IPPROTO_TCP && inner->transport.left >= TCP_HEADER)
			inner->transport.wire_left = inner->bytes - inner->header_bytes;
		packet->reading = segment_read(&packet->segment, &inner->transport,
		                               inner->key.proto, &header_size);
		packet->ran_out |= inner->transport.ran_out;
	}
	for (const struct layer *layer = layers; layer <= inner && !packet->is_fragment; layer++) {
		packet->is_fragment = layer->fragment != FRAGMENT_NONE;
		packet->datagram_fold = rss_fold_addresses(&layer->key, layer->key.family);
	}
	if (packet->is_fragment && parser->fragments)
		follow_fragments(packet, parser, layers, header_size);
}
