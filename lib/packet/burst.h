/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A burst is taken in batches of up to 64 frames, each parsed into keys that a table reads in
 * place. Masks and arrays go by place in the batch.
 */
#ifndef PACKET_BURST_H
#define PACKET_BURST_H

#include "packet/parse.h"

#define BATCH_MAX 64U

/* The first flow_key_size() bytes of a flow_key. */
struct ipv4_key {
	uint64_t words[2];
};

struct ipv6_key {
	uint64_t words[5];
};

/* The arrays mean something only at the places of IP packets. */
struct parsed_batch {
	_Alignas(64) struct ipv4_key ipv4[BATCH_MAX];
	struct ipv6_key ipv6[BATCH_MAX];
	uint32_t bytes[BATCH_MAX];
	uint8_t tcp_flags[BATCH_MAX];
	uint16_t datagram_folds[BATCH_MAX]; /* of the fragments: see struct packet */
	uint32_t datagrams[BATCH_MAX]; /* the same */

	/* For a parser that `tracks`. */
	struct segment segments[BATCH_MAX];
	uint64_t scopes[BATCH_MAX]; /* see burst_scope(); above that, any icmp_exchange() */
	uint64_t unchecked; /* later fragments, and headers that the capture has cut */
	uint64_t broken; /* headers, and fragments that overlap one or have no first */
	uint64_t later_fragments;

	uint64_t of_family[FAMILY_COUNT];
	uint64_t non_ip;
	uint64_t malformed;
	uint64_t first_fragments;
	uint64_t reversed; /* the key here is the canonical one, and the packet goes against it */
	uint64_t fragments; /* also a whole packet in a tunnel's fragment */
	uint64_t unmatched_fragments;
	uint64_t flagless; /* of the TCP packets, those whose flags were not there */
	uint64_t icmp;
	uint64_t opened; /* the key is of a packet inside a tunnel */
	uint64_t shut; /* the key is of a tunnel that the parser was asked to open */
	uint64_t total_bytes;
	unsigned count;
	struct key_options key_options;
};

/* Parses the batch that starts at frame `first`. */
void burst_parse(struct parsed_batch *parsed, struct packet_parser *parser,
                 const struct cuckooflow_burst *burst, unsigned first);

/* Of the `tunnels`, whose keys are in the batch just then, returns those that must stay shut. */
typedef uint64_t tunnel_guard(void *context, uint64_t tunnels);

/* The same, one layer of tunnels at a time, asking before each. */
void burst_parse_guarded(struct parsed_batch *parsed, struct packet_parser *parser,
                         const struct cuckooflow_burst *burst, unsigned first, tunnel_guard *guard,
                         void *context);

/* Takes IP packets out of the batch. */
void burst_forget(struct parsed_batch *parsed, uint64_t places);

/* One frame of the burst by the general parser, in one piece if it needs that. */
void burst_parse_frame(struct packet *packet, const struct packet_parser *parser,
                       const struct cuckooflow_burst *burst, unsigned index, unsigned depth_max);

/* Where a connection holds: a wire and its VLANs, or 0 for anywhere. */
static inline uint32_t burst_scope(const struct packet_parser *parser,
                                   const struct cuckooflow_burst *burst, uint32_t vlans)
{
	return parser->floats ? 0 : 1U << 31 | (uint32_t)(burst->wire % 128) << 24 | vlans;
}

/* NULL for a live burst. */
static inline const uint64_t *burst_clock_times(const struct cuckooflow_burst *burst)
{
	return burst->clock_times ? burst->clock_times : burst->times;
}

static inline const void *burst_keys(const struct parsed_batch *parsed, enum ip_family family)
{
	return family == FAMILY_IPV4 ? (const void *)parsed->ipv4 : parsed->ipv6;
}

/* As the table has it. */
static inline void burst_copy_key(const struct parsed_batch *parsed, unsigned place,
                                  struct flow_key *key)
{
	if (parsed->of_family[FAMILY_IPV6] >> place & 1)
		flow_key_load(key, &parsed->ipv6[place], FAMILY_IPV6, parsed->key_options);
	else
		flow_key_load(key, &parsed->ipv4[place], FAMILY_IPV4, parsed->key_options);
}

/* Only its first flow_key_size() bytes are there. */
static inline const struct flow_key *burst_stored_key(const struct parsed_batch *parsed,
                                                      unsigned place)
{
	return parsed->of_family[FAMILY_IPV6] >> place & 1 ? (const void *)&parsed->ipv6[place]
	                                                   : &parsed->ipv4[place];
}

static inline struct flow_key burst_key(const struct parsed_batch *parsed, unsigned place)
{
	struct flow_key key;

	burst_copy_key(parsed, place, &key);
	return key;
}

static inline const uint8_t *burst_stored_address(const struct parsed_batch *parsed, size_t place,
                                                  enum ip_family family, bool second)
{
	return (const uint8_t *)burst_keys(parsed, family) + place * flow_key_size(family) +
	       offsetof(struct flow_key, addresses) + second * address_size(family);
}

/* As the packet has it. Half of all keys may be reversed, so that takes no branch. */
static inline void burst_copy_packet_key(const struct parsed_batch *parsed, unsigned place,
                                         enum ip_family family, struct flow_key *key)
{
	const uint8_t *stored =
		(const uint8_t *)burst_keys(parsed, family) + place * flow_key_size(family);
	const size_t reversed = parsed->reversed >> place & 1;
	const size_t size = address_size(family);

	flow_key_load(key, stored, family, parsed->key_options);
	if (!parsed->reversed)
		return;
	if (key->has_icmp_type) {
		*key = reversed ? flow_key_reversed(key) : *key;
		return;
	}
	memcpy(&key->sport, stored + reversed * sizeof(key->sport), sizeof(key->sport));
	memcpy(&key->dport, stored + !reversed * sizeof(key->sport), sizeof(key->dport));
	address_copy(key->addresses, burst_stored_address(parsed, place, family, reversed), family);
	address_copy(key->addresses + size, burst_stored_address(parsed, place, family, !reversed),
	             family);
}

static inline struct flow_key burst_packet_key(const struct parsed_batch *parsed, unsigned place)
{
	struct flow_key key;

	burst_copy_packet_key(
		parsed, place,
		parsed->of_family[FAMILY_IPV6] >> place & 1 ? FAMILY_IPV6 : FAMILY_IPV4, &key);
	return key;
}

#endif
