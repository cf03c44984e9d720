/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Nearly every packet is whole TCP or UDP, directly over IP, on Ethernet with one tag or none. A
 * tight loop for each family recognises those by a few loads. The others leave it by a mask, for
 * packet_parse(), which defines what the result must be.
 */
#include "packet/burst.h"

#include <cuckoo/common.h>
#include <limits.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ETHERTYPE_AT 12U
#define TAG_SIZE 4U
#define TCP_FLAGS_AT 13U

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

#define ROTATED(value, by) ((value) << (by) | (value) >> (-(by) & (sizeof(value) * CHAR_BIT - 1)))

/* Returns whether it reversed the key, which it does without a branch: direction is random. */
ALWAYS_INLINE bool set_ipv4_key(struct ipv4_key *key, const uint8_t *ip, bool bidirectional)
{
	uint64_t addresses = load(ip + 12, 8);
	uint64_t ends = __builtin_bswap64(addresses); /* here and in `ports` the source is on top */
	uint32_t ports = __builtin_bswap32((uint32_t)load(ip + 20, 4));
	/* Unequal addresses differ by far more than 1 here, so the ports only break a tie. */
	unsigned reversed =
		bidirectional && ends / 2 + (ports > ROTATED(ports, 16U)) > ROTATED(ends, 32U) / 2;

	key->words[0] = ROTATED(ports, 16 - 16 * reversed) | (uint64_t)ip[9] << 32;
	key->words[1] = ROTATED(addresses, 32 * reversed);
	return reversed;
}

ALWAYS_INLINE bool set_ipv6_key(struct flow_key *key, const uint8_t *ip, bool bidirectional)
{
	const uint8_t *ports = ip + 40;
	int order = bidirectional ? memcmp(ip + 8, ip + 24, 16) : -1;
	size_t reversed = (order ? order : memcmp(ports, ports + 2, 2)) > 0;

	flow_key_set(key, FAMILY_IPV6, ip[6], ip + 8 + 16 * reversed,
	             ntohs((uint16_t)load(ports + 2 * reversed, 2)), ip + 24 - 16 * reversed,
	             ntohs((uint16_t)load(ports + 2 - 2 * reversed, 2)));
	return reversed;
}

/* These two take the frames that they can, and return the mask of the rest. */

ALWAYS_INLINE uint64_t parse_ipv4(struct parsed_batch *restrict parsed,
                                  const struct cuckooflow_frame frames[], uint32_t sliced,
                                  bool bidirectional)
{
	const size_t count = parsed->count;
	uint64_t total_bytes = 0;
	uint64_t reversed = 0;
	uint64_t left = 0;

	for (size_t i = 0; i < count; i++) {
		const struct cuckooflow_frame frame = frames[i];
		const uint8_t *ip;
		uint32_t bytes;

		if (UNLIKELY(frame.size < IPV4_FRAME_MIN)) {
			left |= (uint64_t)1 << i;
			continue;
		}
		ip = skip_link(frame.data);
		bytes = ntohs((uint16_t)load(ip + 2, 2));
		if (UNLIKELY((load(ip - 2, 4) & LOADED_IPV4_MASK) != LOADED_IPV4 ||
		             load(ip + 6, 2) & LOADED_FRAGMENT_MASK ||
		             !holds_transport(ip[9], 20, bytes) ||
		             ip - frame.data + bytes > (frame.wire_size | sliced))) {
			left |= (uint64_t)1 << i;
			continue;
		}
		reversed |= (uint64_t)set_ipv4_key(&parsed->ipv4[i], ip, bidirectional) << i;
		parsed->tcp_flags[i] = ip[20 + TCP_FLAGS_AT] & transports[ip[9]].flags_mask;
		parsed->bytes[i] = bytes;
		total_bytes += bytes;
	}
	parsed->of_family[FAMILY_IPV4] &= ~left;
	parsed->reversed = reversed;
	parsed->total_bytes = total_bytes;
	return left;
}

static uint64_t parse_ipv6(struct parsed_batch *parsed, const struct cuckooflow_frame frames[],
                           uint64_t left, uint32_t sliced, bool bidirectional)
{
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

static void parse_other(struct parsed_batch *parsed, const struct burst_parser *parser,
                        const struct cuckooflow_burst *burst, unsigned first, unsigned place)
{
	struct cuckooflow_frame frame = burst->frames[first + place];
	uint64_t bit = (uint64_t)1 << place;
	struct packet packet;

	packet_parse(&packet, &frame, burst->link, parser->fragments, parser->clock);
	if (packet.ran_out && burst->join) {
		burst->join(burst->context, first + place, &frame);
		if (frame.size > burst->frames[first + place].size)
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

void burst_parse(struct parsed_batch *parsed, struct burst_parser *parser,
                 const struct cuckooflow_burst *burst, unsigned first)
{
	unsigned count = burst->count - first < BATCH_MAX ? burst->count - first : BATCH_MAX;
	uint64_t left = count ? UINT64_MAX >> (BATCH_MAX - count) : 0;
	unsigned timed = first;

	parsed->count = count;
	parsed->of_family[FAMILY_IPV4] = parsed->of_family[FAMILY_IPV6] = 0;
	parsed->non_ip = parsed->malformed = parsed->unmatched_fragments = 0;
	parsed->reversed = parsed->total_bytes = 0;
	if (burst->link == CUCKOOFLOW_LINK_ETHERNET) {
		const struct cuckooflow_frame *frames = burst->frames + first;
		const uint32_t sliced = burst->may_be_sliced ? UINT32_MAX : 0;

		parsed->of_family[FAMILY_IPV4] = left;
		left = parser->bidirectional ? parse_ipv4(parsed, frames, sliced, true)
		                             : parse_ipv4(parsed, frames, sliced, false);
		left = parse_ipv6(parsed, frames, left, sliced, parser->bidirectional);
	}
	CUCKOO_FOR_EACH_BIT(i, left) {
		follow_times(parser, burst_clock_times(burst), &timed, first + i + 1);
		parse_other(parsed, parser, burst, first, i);
	}
	follow_times(parser, burst_clock_times(burst), &timed, first + count);
}
