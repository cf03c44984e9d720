/* SPDX-License-Identifier: BSD-3-Clause */
/* A burst of frames, parsed into keys that a table reads in place. Masks go by place in it. */
#ifndef PACKET_BURST_H
#define PACKET_BURST_H

#include "packet/parse.h"

/* The first flow_key_size() bytes of an IPv4 flow_key. */
struct ipv4_key {
	uint64_t words[2];
};

/* The arrays mean something only at the places of IP packets. */
struct parsed_burst {
	_Alignas(64) struct ipv4_key ipv4[CUCKOOFLOW_BURST_MAX];
	struct flow_key ipv6[CUCKOOFLOW_BURST_MAX];
	uint32_t bytes[CUCKOOFLOW_BURST_MAX];
	uint8_t tcp_flags[CUCKOOFLOW_BURST_MAX];

	uint64_t of_family[FAMILY_COUNT];
	uint64_t non_ip;
	uint64_t malformed;
	uint64_t reversed; /* the key here is the canonical one, and the packet goes against it */
	uint64_t unmatched_fragments;
	uint64_t total_bytes;
};

struct burst_parser {
	struct fragment_cache *fragments;
	bool bidirectional; /* make the keys canonical */
	uint64_t clock; /* ages the fragments. A burst that has times moves it on */
};

void burst_parse(struct parsed_burst *parsed, struct burst_parser *parser,
                 const struct cuckooflow_burst *burst);

static inline const void *burst_keys(const struct parsed_burst *parsed, enum ip_family family)
{
	return family == FAMILY_IPV4 ? (const void *)parsed->ipv4 : parsed->ipv6;
}

/* As the table has it. */
static inline struct flow_key burst_key(const struct parsed_burst *parsed, unsigned place)
{
	struct flow_key key = {0};

	if (parsed->of_family[FAMILY_IPV6] >> place & 1)
		return parsed->ipv6[place];
	memcpy(&key, &parsed->ipv4[place], sizeof(*parsed->ipv4));
	return key;
}

/* As the packet has it. */
static inline struct flow_key burst_packet_key(const struct parsed_burst *parsed, unsigned place)
{
	struct flow_key key = burst_key(parsed, place);

	return parsed->reversed >> place & 1 ? flow_key_reversed(&key) : key;
}

#endif
