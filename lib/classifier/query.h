/* SPDX-License-Identifier: BSD-3-Clause */
/* A packet as rules see it. */
#ifndef CLASSIFIER_QUERY_H
#define CLASSIFIER_QUERY_H

#include <cuckoo/common.h>
#include <endian.h>

#include "packet/key.h"

#define BYTE_SET_WORDS 4U
#define RULE_LISTS_MAX 255U
#define QUERY_HAS_FLAGS 0x100U

/* Of the numbers from 0 to 255. */
struct byte_set {
	uint64_t bits[BYTE_SET_WORDS];
};

static inline bool byte_set_has(const struct byte_set *set, uint8_t value)
{
	return set->bits[value / 64] >> value % 64 & 1;
}

static inline bool byte_set_is_empty(const struct byte_set *set)
{
	return !(set->bits[0] | set->bits[1] | set->bits[2] | set->bits[3]);
}

static inline void byte_set_add(struct byte_set *set, uint8_t low, uint8_t high)
{
	for (unsigned word = low / 64; word <= high / 64U; word++)
		set->bits[word] |=
			(word == low / 64U ? UINT64_MAX << low % 64 : UINT64_MAX) &
			(word == high / 64U ? UINT64_MAX >> (63 - high % 64) : UINT64_MAX);
}

enum tuple_end {
	END_SRC,
	END_DST,
	ENDS,
};

/* What a packet's `sport` and `dport` hold. */
enum port_kind {
	PORTS_ABSENT,
	PORTS_OF_TRANSPORT,
	PORTS_OF_ICMP, /* its type and code, which rules ask for only where keys have them */
};

/*
 * Every number is little-endian, the addresses too, and is made of 16-bit lanes. So a prefix is a
 * range in each of its lanes, just as a range of ports is in one.
 */
struct query {
	_Alignas(64) uint16_t sport;
	uint16_t dport;
	uint16_t proto;
	uint16_t port_kind;
	uint32_t zone;
	uint16_t in_port;
	uint16_t length;
	uint16_t is_fragment;
	uint16_t tcp_flags; /* with QUERY_HAS_FLAGS, or 0 */
	uint8_t addresses[32]; /* the source, and directly after it the destination */

	struct byte_set lists[ENDS]; /* that hold the address; set only where rules name any */
};

#define NO_RULE (UINT32_MAX >> 3)

struct query_batch {
	struct query queries[CUCKOO_BURST_MAX];
	/* Only rules below this are tried, so it starts as NO_RULE. A match lowers it. */
	uint32_t rules[CUCKOO_BURST_MAX];
	unsigned count;
	/* If set, it has the last word on every rule that a packet may match. */
	bool (*accepts)(const struct query_batch *batch, uint32_t rule);
};

static inline uint32_t query_word(const struct query *query, size_t number)
{
	uint32_t word;

	memcpy(&word, (const char *)query + number * sizeof(word), sizeof(word));
	return word;
}

static inline void query_set_address(uint8_t *to, const uint8_t *from, enum ip_family family)
{
	const size_t size = address_size(family);

	for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
		uint32_t word;

		memcpy(&word, from + at, sizeof(word));
		memcpy(to + size - sizeof(word) - at, &(uint32_t){be32toh(word)}, sizeof(word));
	}
}

/* What rules can ask of a packet beside its key. */
struct packet_facts {
	uint32_t bytes;
	uint8_t in_port;
	uint8_t tcp_flags;
	bool lacks_tcp_flags;
	bool is_fragment;
	bool lacks_ports; /* it is a fragment whose first is not known */
};

static inline unsigned query_flags(struct packet_facts facts)
{
	return facts.lacks_tcp_flags ? 0 : QUERY_HAS_FLAGS | facts.tcp_flags;
}

/* All but `lists`. It writes whole words, in the order of the members. */
static inline void query_set(struct query *query, const struct flow_key *key, enum ip_family family,
                             struct packet_facts facts)
{
	static const uint8_t kinds[UINT8_MAX + 1] = {
		[IPPROTO_TCP] = PORTS_OF_TRANSPORT,     [IPPROTO_UDP] = PORTS_OF_TRANSPORT,
		[IPPROTO_SCTP] = PORTS_OF_TRANSPORT,    [IPPROTO_DCCP] = PORTS_OF_TRANSPORT,
		[IPPROTO_UDPLITE] = PORTS_OF_TRANSPORT, [IPPROTO_ICMP] = PORTS_OF_ICMP,
		[IPPROTO_ICMPV6] = PORTS_OF_ICMP};
	const uint64_t kind = kinds[key->proto] & -(unsigned)!facts.lacks_ports;
	const uint64_t length = facts.bytes < UINT16_MAX ? facts.bytes : UINT16_MAX;
	uint32_t ports;

	memcpy(&ports, key, sizeof(ports));
	memcpy(&query->sport, &(uint64_t){ports | (uint64_t)key->proto << 32 | kind << 48}, 8);
	memcpy(&query->zone, &(uint64_t){key->zone | (uint64_t)facts.in_port << 32 | length << 48},
	       8);
	memcpy(&query->is_fragment, &(uint32_t){facts.is_fragment | query_flags(facts) << 16}, 4);
	for (unsigned end = 0; end < ENDS; end++)
		query_set_address(query->addresses + end * address_size(family),
		                  key->addresses + end * address_size(family), family);
}

#endif
