/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Nearly every packet is whole TCP or UDP, directly over IP, on Ethernet with one tag or none. One
 * tight loop recognises those by a few loads. The others leave it by a mask, for packet_parse(),
 * which defines what the result must be.
 */
#include "packet/burst.h"

#include <cuckoo/common.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define ETHERTYPE_AT 12U
#define TAG_SIZE 4U
#define TCP_FLAGS_AT 13U

/* The bytes that the loop reads, with a tag, up to the TCP flags. */
#define IPV4_FRAME_MIN (ETHERTYPE_AT + TAG_SIZE + 2 + 20 + TCP_FLAGS_AT + 1)
#define IPV6_FRAME_MIN (IPV4_FRAME_MIN + 20)

/* As they read from the EtherType on: the type, the IP version and, for IPv4, no options. */
#define LOADED_VLAN 0x0081U
#define LOADED_IPV4 0x450008U
#define LOADED_IPV4_MASK 0xffffffU
#define LOADED_IPV6 0x60dd86U
#define LOADED_IPV6_MASK 0xf0ffffU
#define LOADED_FRAGMENT_MASK 0xff3fU

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "as DPDK's platforms all are");
_Static_assert(offsetof(struct flow_key, proto) == 4 && offsetof(struct flow_key, addresses) == 8 &&
                       FAMILY_IPV4 == 0,
               "an IPv4 key is built from two words");

ALWAYS_INLINE uint64_t load(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, at, size);
	return value;
}

ALWAYS_INLINE uint64_t swap_halves(uint64_t value)
{
	return value << 32 | value >> 32;
}

ALWAYS_INLINE bool holds_ports_and_flags(uint8_t proto, uint32_t payload)
{
	return (proto == IPPROTO_TCP || proto == IPPROTO_UDP) &&
	       payload > (proto == IPPROTO_TCP ? TCP_FLAGS_AT : 3);
}

/* Returns whether it reversed the key, which it does without a branch: direction is random. */
ALWAYS_INLINE bool set_ipv4_key(struct ipv4_key *key, const uint8_t *ip, bool bidirectional)
{
	uint64_t addresses = load(ip + 12, 8);
	uint32_t ports = __builtin_bswap32((uint32_t)load(ip + 20, 4)); /* the source is on top */
	uint64_t ordered = __builtin_bswap64(addresses);
	uint64_t source = ordered >> 32 << 16 | ports >> 16;
	uint64_t destination = (ordered & UINT32_MAX) << 16 | (ports & UINT16_MAX);
	bool reversed = bidirectional && source > destination;
	uint64_t keep = (uint64_t)reversed - 1;

	key->words[0] = (ports ^ ((ports ^ (ports << 16 | ports >> 16)) & keep)) | (uint64_t)ip[9]
	                                                                                   << 32;
	key->words[1] = addresses ^ ((addresses ^ swap_halves(addresses)) & ~keep);
	return reversed;
}

ALWAYS_INLINE bool set_ipv6_key(struct flow_key *key, const uint8_t *ip, bool bidirectional)
{
	bool reversed;

	flow_key_set(key, FAMILY_IPV6, ip[6], ip + 8, ntohs((uint16_t)load(ip + 40, 2)), ip + 24,
	             ntohs((uint16_t)load(ip + 42, 2)));
	reversed = bidirectional && !flow_key_is_canonical(key);
	if (reversed)
		*key = flow_key_reversed(key);
	return reversed;
}

/* Returns the mask of the frames that it left. */
ALWAYS_INLINE uint64_t parse_common(struct parsed_burst *parsed,
                                    const struct cuckooflow_burst *burst, bool bidirectional)
{
	const struct cuckooflow_frame *frames = burst->frames;
	const uint32_t sliced = burst->may_be_sliced ? UINT32_MAX : 0;
	const unsigned count = burst->count;
	uint64_t total_bytes = 0;
	uint64_t reversed = 0;
	uint64_t ipv6 = 0;
	uint64_t left = 0;

	for (uint64_t i = 0, bit = 1; i < count; i++, bit <<= 1) {
		const uint8_t *ip = frames[i].data + ETHERTYPE_AT + 2;
		uint32_t arrived = frames[i].wire_size | sliced;
		uint32_t bytes;
		uint64_t head;

		if (__builtin_expect(frames[i].size < IPV4_FRAME_MIN, 0)) {
			left |= bit;
			continue;
		}
		if (load(ip - 2, 2) == LOADED_VLAN)
			ip += TAG_SIZE;
		head = load(ip - 2, 8);
		bytes = __builtin_bswap16((uint16_t)(head >> 32));
		if (__builtin_expect((head & LOADED_IPV4_MASK) == LOADED_IPV4 &&
		                             !(load(ip + 6, 2) & LOADED_FRAGMENT_MASK) &&
		                             bytes > 20 &&
		                             holds_ports_and_flags(ip[9], bytes - 20) &&
		                             ip - frames[i].data + bytes <= arrived,
		                     1)) {
			reversed |=
				bit & -(uint64_t)set_ipv4_key(&parsed->ipv4[i], ip, bidirectional);
			parsed->tcp_flags[i] = ip[9] == IPPROTO_TCP ? ip[20 + TCP_FLAGS_AT] : 0;
		} else {
			bytes = 40 + __builtin_bswap16((uint16_t)(head >> 48));
			if ((head & LOADED_IPV6_MASK) != LOADED_IPV6 ||
			    frames[i].size < IPV6_FRAME_MIN ||
			    !holds_ports_and_flags(ip[6], bytes - 40) ||
			    ip - frames[i].data + bytes > arrived) {
				left |= bit;
				continue;
			}
			reversed |=
				bit & -(uint64_t)set_ipv6_key(&parsed->ipv6[i], ip, bidirectional);
			parsed->tcp_flags[i] = ip[6] == IPPROTO_TCP ? ip[40 + TCP_FLAGS_AT] : 0;
			ipv6 |= bit;
		}
		parsed->bytes[i] = bytes;
		total_bytes += bytes;
	}
	parsed->of_family[FAMILY_IPV4] &= ~(left | ipv6);
	parsed->of_family[FAMILY_IPV6] = ipv6;
	parsed->reversed = reversed;
	parsed->total_bytes = total_bytes;
	return left;
}

static void parse_other(struct parsed_burst *parsed, const struct burst_parser *parser,
                        const struct cuckooflow_burst *burst, unsigned place)
{
	struct cuckooflow_frame frame = burst->frames[place];
	uint64_t bit = (uint64_t)1 << place;
	struct packet packet;

	packet_parse(&packet, &frame, burst->link, parser->fragments, parser->clock);
	if (packet.ran_out && burst->join) {
		burst->join(burst->context, place, &frame);
		if (frame.size > burst->frames[place].size)
			packet_parse(&packet, &frame, burst->link, parser->fragments,
			             parser->clock);
	}
	if (packet.kind != PACKET_IP) {
		*(packet.kind == PACKET_NON_IP ? &parsed->non_ip : &parsed->malformed) |= bit;
		return;
	}
	if (parser->bidirectional && !flow_key_is_canonical(&packet.key)) {
		packet.key = flow_key_reversed(&packet.key);
		parsed->reversed |= bit;
	}
	if (packet.key.family == FAMILY_IPV4)
		memcpy(&parsed->ipv4[place], &packet.key, sizeof(*parsed->ipv4));
	else
		parsed->ipv6[place] = packet.key;
	if (!burst->may_be_sliced && packet.bytes > packet.wire_bytes)
		packet.bytes = packet.wire_bytes;
	parsed->of_family[packet.key.family] |= bit;
	parsed->unmatched_fragments |= packet.unmatched_fragment ? bit : 0;
	parsed->tcp_flags[place] = packet.tcp_flags;
	parsed->bytes[place] = packet.bytes;
	parsed->total_bytes += packet.bytes;
}

static void follow_times(struct burst_parser *parser, const uint64_t *times, unsigned *next,
                         unsigned end)
{
	for (; times && *next < end; ++*next)
		parser->clock = times[*next] > parser->clock ? times[*next] : parser->clock;
}

void burst_parse(struct parsed_burst *parsed, struct burst_parser *parser,
                 const struct cuckooflow_burst *burst)
{
	uint64_t left = burst->count ? UINT64_MAX >> (64 - burst->count) : 0;
	unsigned timed = 0;

	parsed->non_ip = parsed->malformed = parsed->unmatched_fragments = 0;
	if (burst->link == CUCKOOFLOW_LINK_ETHERNET) {
		parsed->of_family[FAMILY_IPV4] = left;
		left = parser->bidirectional ? parse_common(parsed, burst, true)
		                             : parse_common(parsed, burst, false);
	} else {
		parsed->of_family[FAMILY_IPV4] = parsed->of_family[FAMILY_IPV6] = 0;
		parsed->reversed = parsed->total_bytes = 0;
	}
	CUCKOO_FOR_EACH_BIT(i, left) {
		follow_times(parser, burst->times, &timed, i + 1);
		parse_other(parsed, parser, burst, i);
	}
	follow_times(parser, burst->times, &timed, burst->count);
}
