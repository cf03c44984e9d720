/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Nearly every packet is whole TCP or UDP, directly over IP, on Ethernet with one tag or none. A
 * tight loop for each family recognises those by a few loads, and they are also shown the frames
 * inside plain VXLAN. The others leave by a mask, for packet_parse(), which defines what the result
 * must be.
 */
#include "packet/burst.h"

#include <cuckoo/common.h>
#include <limits.h>
#include <sys/param.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ETHERTYPE_AT 12U
#define TAG_SIZE 4U

/* With a tag. The IPv4 loop reads as far as TCP's flags, which any padded frame holds. */
#define IPV4_FRAME_MIN (ETHERTYPE_AT + TAG_SIZE + 2 + 20 + TCP_FLAGS_AT + 1)
#define IPV6_FRAME_MIN (ETHERTYPE_AT + TAG_SIZE + 2 + 40)

/* As they read from the EtherType on: the type, the IP version and, for IPv4, no options. */
#define LOADED_VLAN 0x0081U
#define LOADED_IPV4 0x450008U
#define LOADED_IPV4_MASK 0xffffffU
#define LOADED_IPV6 0x60dd86U
#define LOADED_IPV6_MASK 0xf0ffffU
#define LOADED_FRAGMENT_MASK 0xff3fU
/* The same, and two bytes on the protocol. */
#define LOADED_WHOLE_UDP 0x11000000U
#define LOADED_WHOLE_UDP_MASK 0xff00ff3fU

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "as DPDK's platforms all are");
_Static_assert(offsetof(struct flow_key, addresses) == 8, "a key is built word by word");

#define HEAD_PROTO_SHIFT (FLOW_KEY_PROTO_AT * CHAR_BIT)
#define HEAD_ZONE_SHIFT 40U
#define VXLAN_OVERHEAD (20U + 8U + 8U)

/* One parse of a batch. */
struct pass {
	struct parsed_batch *parsed;
	struct packet_parser *parser;
	const struct cuckooflow_burst *burst;
	unsigned first;
	const uint8_t *depths; /* the most tunnels to open in each frame; NULL for no limit */

	uint64_t openable; /* tunnels that only those limits have left shut */
};

ALWAYS_INLINE uint64_t load(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, at, size);
	return value;
}

/* By protocol. A table needs no branch, and TCP and UDP come in no order. */
static const struct {
	uint8_t bytes_read; /* 0 for a protocol that the loops leave */
	uint8_t flags_mask;
} transports[UINT8_MAX + 1] = {[IPPROTO_TCP] = {TCP_FLAGS_AT + 1, UINT8_MAX}, [IPPROTO_UDP] = {4}};

ALWAYS_INLINE bool holds_transport(uint8_t proto, uint64_t header_size, uint32_t bytes)
{
	return header_size + (uint32_t)(transports[proto].bytes_read - 1) < bytes;
}

/* Where the IP header would start. */
ALWAYS_INLINE const uint8_t *skip_link(const uint8_t *frame)
{
	if (UNLIKELY(load(frame + ETHERTYPE_AT, 2) == LOADED_VLAN))
		frame += TAG_SIZE;
	return frame + ETHERTYPE_AT + 2;
}

/* Returns all ones if it reversed the key, which it does without a branch: direction is random. */
ALWAYS_INLINE uint64_t set_ipv4_key(struct ipv4_key *key, const uint8_t *ip, uint8_t proto,
                                    bool bidirectional)
{
	const uint64_t addresses = load(ip + 12, 8);
	const uint64_t turned = addresses << 32 | addresses >> 32;
	const uint32_t backward = read32(ip + 20); /* the source is on top */
	const uint32_t forward = backward << 16 | backward >> 16;
	const uint64_t source = (uint64_t)ntohl(addresses) + (backward > forward);
	const uint64_t reversed = -(uint64_t)(bidirectional && source > ntohl(turned));

	key->words[0] = (forward ^ ((forward ^ backward) & (uint32_t)reversed)) |
	                (uint64_t)proto << HEAD_PROTO_SHIFT;
	key->words[1] = addresses ^ ((addresses ^ turned) & reversed);
	return reversed;
}

ALWAYS_INLINE bool set_ipv6_key(struct ipv6_key *key, const uint8_t *ip, bool bidirectional)
{
	const uint8_t *ports = ip + 40;
	int order = bidirectional ? memcmp(ip + 8, ip + 24, 16) : -1;
	size_t reversed = (order ? order : memcmp(ports, ports + 2, 2)) > 0;

	key->words[0] = ntohs((uint16_t)load(ports + 2 * reversed, 2)) |
	                (uint64_t)ntohs((uint16_t)load(ports + 2 - 2 * reversed, 2)) << 16 |
	                (uint64_t)ip[6] << HEAD_PROTO_SHIFT;
	memcpy(&key->words[1], ip + 8 + 16 * reversed, 16);
	memcpy(&key->words[3], ip + 24 - 16 * reversed, 16);
	return reversed;
}

/* These two take the frames that they can, and return the mask of the rest. */

ALWAYS_INLINE uint64_t parse_ipv4(struct parsed_batch *restrict parsed,
                                  const struct cuckooflow_frame frames[], uint32_t sliced,
                                  bool bidirectional)
{
	uint64_t total_bytes = 0;
	uint64_t reversed = 0;
	uint64_t left = 0;

	for (uint64_t i = 0, bit = 1, count = parsed->count; i < count; i++, bit *= 2) {
		const struct cuckooflow_frame frame = frames[i];
		const uint8_t *ip;
		uint32_t bytes;
		uint8_t proto;

		if (UNLIKELY(frame.size < IPV4_FRAME_MIN)) {
			left |= bit;
			continue;
		}
		ip = skip_link(frame.data);
		bytes = read16(ip + 2);
		proto = ip[9];
		parsed->tcp_flags[i] = ip[20 + TCP_FLAGS_AT] & transports[proto].flags_mask;
		if (UNLIKELY((load(ip - 2, 4) & LOADED_IPV4_MASK) != LOADED_IPV4 ||
		             load(ip + 6, 2) & LOADED_FRAGMENT_MASK ||
		             !holds_transport(proto, 20, bytes) ||
		             ip - frame.data + bytes > (frame.wire_size | sliced))) {
			left |= bit;
			continue;
		}
		reversed |= bit & set_ipv4_key(&parsed->ipv4[i], ip, proto, bidirectional);
		parsed->bytes[i] = bytes;
		total_bytes += bytes;
	}
	parsed->of_family[FAMILY_IPV4] &= ~left;
	parsed->reversed = reversed;
	parsed->total_bytes = total_bytes;
	return left;
}

static uint64_t parse_ipv6(struct pass *pass, const struct cuckooflow_frame frames[], uint64_t left,
                           uint32_t sliced)
{
	struct parsed_batch *parsed = pass->parsed;
	const bool bidirectional = pass->parser->bidirectional;

	CUCKOO_FOR_EACH_BIT(i, left) {
		const struct cuckooflow_frame frame = frames[i];
		const uint8_t *ip;
		uint32_t bytes;

		if (frame.size < IPV6_FRAME_MIN)
			continue;
		ip = skip_link(frame.data);
		bytes = 40 + ntohs((uint16_t)load(ip + 4, 2));
		if ((load(ip - 2, 4) & LOADED_IPV6_MASK) != LOADED_IPV6 ||
		    !holds_transport(ip[6], 40, bytes) ||
		    !holds_transport(ip[6], (uint64_t)(ip - frame.data) + 40, frame.size) ||
		    ip - frame.data + bytes > (frame.wire_size | sliced))
			continue;
		parsed->tcp_flags[i] =
			ip[39 + transports[ip[6]].bytes_read] & transports[ip[6]].flags_mask;
		parsed->reversed |= (uint64_t)set_ipv6_key(&parsed->ipv6[i], ip, bidirectional)
		                    << i;
		parsed->of_family[FAMILY_IPV6] |= (uint64_t)1 << i;
		parsed->bytes[i] = bytes;
		parsed->total_bytes += bytes;
	}
	return left & ~parsed->of_family[FAMILY_IPV6];
}

/* The key's first word, which holds the ports, the protocol and the zone. */
static uint64_t *key_head(struct parsed_batch *parsed, unsigned place)
{
	return parsed->of_family[FAMILY_IPV6] >> place & 1 ? parsed->ipv6[place].words
	                                                   : parsed->ipv4[place].words;
}

static unsigned depth_max_at(const struct pass *pass, unsigned place)
{
	return pass->depths ? pass->depths[place] : TUNNEL_DEPTH_ANY;
}

/* The frame inside one that is plain VXLAN over IPv4, given its port. Else its data is NULL. */
ALWAYS_INLINE struct cuckooflow_frame inside_vxlan(struct cuckooflow_frame frame, const uint8_t *ip)
{
	const uint32_t length = ntohs((uint16_t)load(ip + 2, 2));
	const uint32_t start = (uint32_t)(ip - frame.data);

	if (UNLIKELY((load(ip - 2, 4) & LOADED_IPV4_MASK) != LOADED_IPV4 ||
	             (load(ip + 6, 4) & LOADED_WHOLE_UDP_MASK) != LOADED_WHOLE_UDP ||
	             length < VXLAN_OVERHEAD || ntohs((uint16_t)load(ip + 24, 2)) != length - 20 ||
	             start + length > frame.wire_size))
		return (struct cuckooflow_frame){0};
	return (struct cuckooflow_frame){ip + VXLAN_OVERHEAD,
	                                 MIN(frame.size - start, length) - VXLAN_OVERHEAD,
	                                 length - VXLAN_OVERHEAD};
}

/* Gives the frame inside each of those that may be opened, and any other as it is. */
static uint64_t strip_vxlan(const struct pass *pass, struct cuckooflow_frame *restrict inner)
{
	const struct cuckooflow_frame *frames = pass->burst->frames + pass->first;
	const struct decap *decap = &pass->parser->decap;
	const unsigned count = pass->parsed->count;
	const uint8_t *depths = pass->depths;
	uint16_t known_port = decap->tunnels[0].port; /* the latest that was VXLAN's */
	uint64_t stripped = 0;

	_Static_assert(TUNNEL_VXLAN == 0, "so it comes first");
	for (unsigned i = 0; i < count; i++) {
		const struct cuckooflow_frame frame = frames[i];
		struct cuckooflow_frame inside;
		const uint8_t *ip;
		uint16_t port;

		inner[i] = frame;
		if (frame.size < IPV4_FRAME_MIN + VXLAN_OVERHEAD || (depths && depths[i] == 0))
			continue;
		__builtin_prefetch(frame.data + 64); /* where the inner headers are */
		ip = skip_link(frame.data);
		port = ntohs((uint16_t)load(ip + 22, 2));
		if (port != known_port) {
			const struct tunnel *tunnel = decap_by_port(decap, port);

			if (!tunnel || tunnel->kind != TUNNEL_VXLAN)
				continue;
			known_port = port;
		}
		inside = inside_vxlan(frame, ip);
		if (inside.data) {
			inner[i] = inside;
			stripped |= (uint64_t)1 << i;
		}
	}
	return stripped;
}

/* Of the frames that the loops took, returns those that are tunnels. */
static uint64_t find_tunnels(struct parsed_batch *parsed, const struct decap *decap, uint64_t taken)
{
	const uint64_t port_bits = decap->port_bits;
	uint64_t suspects = parsed->of_family[FAMILY_IPV6] | parsed->reversed;
	uint64_t tunnels = 0;

	/* With no branch. A slot that no IPv4 key has filled is a suspect already, or not taken. */
	for (size_t i = 0, count = parsed->count; i < count; i++)
		suspects |= (port_bits >> (parsed->ipv4[i].words[0] >> 16) % 64 & 1) << i;
	CUCKOO_FOR_EACH_BIT(i, suspects & taken) {
		uint64_t head = *key_head(parsed, i);

		if (decap_covers(decap, (uint8_t)(head >> HEAD_PROTO_SHIFT),
		                 (uint16_t)(head >> (parsed->reversed >> i & 1 ? 0 : 16))))
			tunnels |= (uint64_t)1 << i;
	}
	return tunnels;
}

void burst_forget(struct parsed_batch *parsed, uint64_t places)
{
	CUCKOO_FOR_EACH_BIT(i, places)
		parsed->total_bytes -= parsed->bytes[i];
	parsed->of_family[FAMILY_IPV4] &= ~places;
	parsed->of_family[FAMILY_IPV6] &= ~places;
	parsed->reversed &= ~places;
	parsed->opened &= ~places;
	parsed->shut &= ~places;
	parsed->unmatched_fragments &= ~places;
}

static void add_zones(struct parsed_batch *parsed, const struct cuckooflow_frame frames[],
                      uint64_t taken)
{
	const bool by_vlan = parsed->key_options.zone == CUCKOOFLOW_ZONE_VLAN;

	CUCKOO_FOR_EACH_BIT(i, by_vlan ? taken : parsed->opened) {
		const uint8_t *frame = frames[i].data;
		uint64_t zone = 0;

		if (!by_vlan)
			zone = ntohl((uint32_t)load(frame - 4, 4)) >>
			       8; /* the end of VXLAN's header */
		else if (load(frame + ETHERTYPE_AT, 2) == LOADED_VLAN)
			zone = ntohs((uint16_t)load(frame + ETHERTYPE_AT + 2, 2)) % VLAN_IDS;
		*key_head(parsed, i) |= zone << HEAD_ZONE_SHIFT;
	}
}

/* Returns the frames whose TCP header is odd or cut. */
ALWAYS_INLINE uint64_t add_segments(struct parsed_batch *restrict parsed,
                                    const struct cuckooflow_frame frames[], uint32_t untagged,
                                    enum ip_family family)
{
	const uint32_t ip_size = family == FAMILY_IPV4 ? IPV4_HEADER : IPV6_HEADER;
	uint64_t left = 0;

	CUCKOO_FOR_EACH_BIT(i, parsed->of_family[family]) {
		const uint8_t *frame = frames[i].data;
		const uint8_t *header = frame + ETHERTYPE_AT + 2 + ip_size;
		const uint32_t size = parsed->bytes[i] - ip_size;
		uint32_t captured = frames[i].size - (ETHERTYPE_AT + 2 + ip_size);

		parsed->scopes[i] = untagged;
		if (UNLIKELY(load(frame + ETHERTYPE_AT, 2) == LOADED_VLAN)) {
			parsed->scopes[i] |=
				untagged ? read16(frame + ETHERTYPE_AT + 2) % VLAN_IDS : 0;
			header += TAG_SIZE;
			captured -= TAG_SIZE;
		}
		if ((header - ip_size)[family == FAMILY_IPV4 ? 9 : 6] != IPPROTO_TCP)
			continue;
		if (UNLIKELY(tcp_header_size(header) < TCP_HEADER ||
		             tcp_header_size(header) > MIN(size, captured))) {
			left |= (uint64_t)1 << i;
			continue;
		}
		segment_read_tcp(&parsed->segments[i], header, size);
		if (UNLIKELY(parsed->segments[i].flags & TCP_SYN))
			parsed->segments[i].scale = segment_read_scale(header);
	}
	return left;
}

/* For a parser that `tracks`. Returns the frames that it leaves to the general parser after all. */
static __attribute__((noinline)) uint64_t
add_tracking(struct parsed_batch *parsed, const struct cuckooflow_frame frames[], uint32_t untagged)
{
	const uint64_t left = add_segments(parsed, frames, untagged, FAMILY_IPV4) |
	                      add_segments(parsed, frames, untagged, FAMILY_IPV6);

	burst_forget(parsed, left);
	return left;
}

/* Takes what it can of `all` the frames, and returns the rest. */
static uint64_t parse_common(struct pass *pass, uint64_t all)
{
	const struct cuckooflow_frame *frames = pass->burst->frames + pass->first;
	const uint32_t sliced = pass->burst->may_be_sliced ? UINT32_MAX : 0;
	const struct packet_parser *parser = pass->parser;
	struct parsed_batch *parsed = pass->parsed;
	struct cuckooflow_frame inner[BATCH_MAX];
	uint64_t left;

	if (UNLIKELY(parser->decap.kinds & 1U << TUNNEL_VXLAN)) {
		parsed->opened = strip_vxlan(pass, inner);
		frames = inner;
	}
	parsed->of_family[FAMILY_IPV4] = all;
	left = parser->bidirectional ? parse_ipv4(parsed, frames, sliced, true)
	                             : parse_ipv4(parsed, frames, sliced, false);
	left = parse_ipv6(pass, frames, left, sliced);
	parsed->opened &= ~left;

	if (UNLIKELY(parser->decap.port_bits)) {
		uint64_t tunnels = find_tunnels(parsed, &parser->decap, all & ~left);

		CUCKOO_FOR_EACH_BIT(i, tunnels)
			pass->openable |=
				(uint64_t)(depth_max_at(pass, i) == (parsed->opened >> i & 1)) << i;
		parsed->shut = pass->openable;
		burst_forget(parsed, tunnels & ~parsed->shut);
		left |= tunnels & ~parsed->shut;
	}
	if (parser->tracks)
		left |= add_tracking(parsed, frames, burst_scope(parser, pass->burst, 0));
	if (UNLIKELY(parser->key_options.zone))
		add_zones(parsed, frames, all & ~left);
	return left;
}

void burst_parse_frame(struct packet *packet, const struct packet_parser *parser,
                       const struct cuckooflow_burst *burst, unsigned index, unsigned depth_max)
{
	struct cuckooflow_frame frame = burst->frames[index];

	packet_parse(packet, &frame, burst->link, parser, depth_max);
	if (packet->ran_out && burst->join) {
		burst->join(burst->context, index, &frame);
		if (frame.size > burst->frames[index].size)
			packet_parse(packet, &frame, burst->link, parser, depth_max);
	}
}

static void parse_other(struct pass *pass, unsigned place)
{
	const struct packet_parser *parser = pass->parser;
	struct parsed_batch *parsed = pass->parsed;
	uint64_t bit = (uint64_t)1 << place;
	struct packet packet;

	burst_parse_frame(&packet, parser, pass->burst, pass->first + place,
	                  depth_max_at(pass, place));
	if (packet.kind != PACKET_IP) {
		*(packet.kind == PACKET_NON_IP ? &parsed->non_ip : &parsed->malformed) |= bit;
		return;
	}
	pass->openable |= packet.is_openable ? bit : 0;
	parsed->fragments |= packet.is_fragment ? bit : 0;
	parsed->datagram_folds[place] = packet.datagram_fold;
	parsed->datagrams[place] = packet.datagram;
	parsed->first_fragments |= packet.is_first_fragment ? bit : 0;
	parsed->flagless |= packet.lacks_tcp_flags ? bit : 0;
	parsed->icmp |= proto_is_icmp(packet.key.proto) ? bit : 0;
	parsed->opened |= packet.is_inner ? bit : 0;
	parsed->shut |= decap_covers(&parser->decap, packet.key.proto, packet.key.dport) ? bit : 0;
	if (parser->bidirectional && !flow_key_is_canonical(&packet.key)) {
		packet.key = flow_key_reversed(&packet.key);
		parsed->reversed |= bit;
	}
	if (parser->tracks) {
		parsed->segments[place] = packet.segment;
		parsed->scopes[place] = burst_scope(parser, pass->burst, packet.vlans);
		if (proto_is_icmp(packet.key.proto))
			parsed->scopes[place] |=
				(uint64_t)icmp_exchange(&packet.segment, &packet.key,
			                                parsed->reversed & bit)
				<< 32;
		parsed->unchecked |= packet.reading == SEGMENT_CUT ? bit : 0;
		parsed->broken |= packet.reading == SEGMENT_BROKEN ? bit : 0;
		parsed->later_fragments |= packet.is_later_fragment ? bit : 0;
	}
	if (packet.key.family == FAMILY_IPV4)
		memcpy(&parsed->ipv4[place], &packet.key, sizeof(*parsed->ipv4));
	else
		memcpy(&parsed->ipv6[place], &packet.key, sizeof(*parsed->ipv6));
	if (!pass->burst->may_be_sliced && packet.bytes > packet.wire_bytes)
		packet.bytes = packet.wire_bytes;
	parsed->of_family[packet.key.family] |= bit;
	parsed->unmatched_fragments |= packet.unmatched_fragment ? bit : 0;
	parsed->tcp_flags[place] = packet.tcp_flags;
	parsed->bytes[place] = packet.bytes;
	parsed->total_bytes += packet.bytes;
}

static void follow_times(struct packet_parser *parser, const uint64_t *times, unsigned *next,
                         unsigned end)
{
	for (; times && *next < end; ++*next)
		parser->clock = MAX(parser->clock, times[*next]);
}

static void parse_batch(struct pass *pass)
{
	const uint64_t *times = burst_clock_times(pass->burst);
	const unsigned count = MIN(pass->burst->count - pass->first, BATCH_MAX);
	uint64_t left = count ? UINT64_MAX >> (BATCH_MAX - count) : 0;
	struct parsed_batch *parsed = pass->parsed;
	unsigned timed = pass->first;

	parsed->count = count;
	parsed->first_fragments = 0;
	parsed->key_options = pass->parser->key_options;
	parsed->of_family[FAMILY_IPV4] = parsed->of_family[FAMILY_IPV6] = 0;
	parsed->non_ip = parsed->malformed = parsed->unmatched_fragments = 0;
	parsed->reversed = parsed->opened = parsed->shut = parsed->total_bytes = 0;
	parsed->flagless = parsed->icmp = pass->openable = parsed->fragments = 0;
	parsed->unchecked = parsed->broken = parsed->later_fragments = 0;
	if (pass->burst->link == CUCKOOFLOW_LINK_ETHERNET)
		left = parse_common(pass, left);
	CUCKOO_FOR_EACH_BIT(i, left) {
		follow_times(pass->parser, times, &timed, pass->first + i + 1);
		parse_other(pass, i);
	}
	follow_times(pass->parser, times, &timed, pass->first + count);
}

void burst_parse(struct parsed_batch *parsed, struct packet_parser *parser,
                 const struct cuckooflow_burst *burst, unsigned first)
{
	parse_batch(&(struct pass){parsed, parser, burst, first});
}

/* The fragment cache is left out until the depths are settled, as it goes by the frames' order. */
void burst_parse_guarded(struct parsed_batch *parsed, struct packet_parser *parser,
                         const struct cuckooflow_burst *burst, unsigned first, tunnel_guard *guard,
                         void *context)
{
	struct packet_parser trial = *parser;
	uint8_t depths[BATCH_MAX] = {0};
	struct pass pass = {parsed, &trial, burst, first, depths};
	uint64_t deepening = UINT64_MAX;

	trial.fragments = NULL;
	while (deepening) {
		parse_batch(&pass);
		deepening &= pass.openable;
		deepening &= deepening ? ~guard(context, deepening) : 0;
		CUCKOO_FOR_EACH_BIT(i, deepening)
			depths[i]++;
	}
	pass.parser = parser;
	if (parsed->fragments)
		parse_batch(&pass);
	parser->clock = trial.clock;
}
