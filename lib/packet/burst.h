/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A burst is taken in batches of up to 64 frames, each parsed into keys that a table reads in
 * place. Masks and arrays go by place in the batch.
 */
#ifndef PACKET_BURST_H
#define PACKET_BURST_H

#include "packet/parse.h"

#define BATCH_MAX 64U

/* The first flow_key_size() bytes of an IPv4 flow_key. */
struct ipv4_key {
	uint64_t words[2];
};

/* The arrays mean something only at the places of IP packets. */
struct parsed_batch {
	_Alignas(64) struct ipv4_key ipv4[BATCH_MAX];
	struct flow_key ipv6[BATCH_MAX];
	uint32_t bytes[BATCH_MAX];
	uint8_t tcp_flags[BATCH_MAX];

	uint64_t of_family[FAMILY_COUNT];
	uint64_t non_ip;
	uint64_t malformed;
	uint64_t reversed; /* the key here is the canonical one, and the packet goes against it */
	uint64_t unmatched_fragments;
	uint64_t total_bytes;
	unsigned count;
};

struct burst_parser {
	struct fragment_cache *fragments;
	bool bidirectional; /* make the keys canonical */
	uint64_t clock; /* ages the fragments. A burst that has times moves it on */
};

/* Parses the batch that starts at frame `first`. */
void burst_parse(struct parsed_batch *parsed, struct burst_parser *parser,
                 const struct cuckooflow_burst *burst, unsigned first);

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
	if (parsed->of_family[FAMILY_IPV6] >> place & 1) {
		*key = parsed->ipv6[place];
		return;
	}
	memset(key, 0, sizeof(*key));
	memcpy(key, &parsed->ipv4[place], sizeof(*parsed->ipv4));
}

static inline struct flow_key burst_key(const struct parsed_batch *parsed, unsigned place)
{
	struct flow_key key;

	burst_copy_key(parsed, place, &key);
	return key;
}

/* As the packet has it. */
static inline struct flow_key burst_packet_key(const struct parsed_batch *parsed, unsigned place)
{
	struct flow_key key = burst_key(parsed, place);

	return parsed->reversed >> place & 1 ? flow_key_reversed(&key) : key;
}

#endif
