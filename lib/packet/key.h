/* SPDX-License-Identifier: BSD-3-Clause */
/* The five-tuple that names a flow. */
#ifndef PACKET_KEY_H
#define PACKET_KEY_H

#include <cuckooflow.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum ip_family {
	FAMILY_IPV4,
	FAMILY_IPV6,
	FAMILY_COUNT,
};

/* Tables hash and compare the first flow_key_size() bytes. Only flow_key_set() makes one. */
struct flow_key {
	_Alignas(8) uint16_t sport; /* host byte order */
	uint16_t dport;
	uint8_t proto;
	uint8_t family;
	uint16_t zero;
	uint8_t addresses[32]; /* the source, and directly after it the destination */
};

_Static_assert(sizeof(struct flow_key) == 40, "a key has no hidden padding");

static inline size_t address_size(enum ip_family family)
{
	return family == FAMILY_IPV4 ? 4 : 16;
}

static inline void address_copy(void *to, const void *from, enum ip_family family)
{
	if (family == FAMILY_IPV4)
		memcpy(to, from, 4);
	else
		memcpy(to, from, 16);
}

static inline size_t flow_key_size(enum ip_family family)
{
	return offsetof(struct flow_key, addresses) + 2 * address_size(family);
}

static inline const uint8_t *flow_key_src(const struct flow_key *key)
{
	return key->addresses;
}

static inline const uint8_t *flow_key_dst(const struct flow_key *key)
{
	return key->addresses + address_size(key->family);
}

static inline bool proto_has_ports(uint8_t proto)
{
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP || proto == IPPROTO_SCTP ||
	       proto == IPPROTO_DCCP || proto == IPPROTO_UDPLITE;
}

static inline void flow_key_set(struct flow_key *key, enum ip_family family, uint8_t proto,
                                const void *src, uint16_t sport, const void *dst, uint16_t dport)
{
	*key = (struct flow_key){
		.sport = sport, .dport = dport, .proto = proto, .family = (uint8_t)family};
	address_copy(key->addresses, src, family);
	address_copy(key->addresses + address_size(family), dst, family);
}

/* Returns false if no packet could have it. */
static inline bool flow_key_from_public(struct flow_key *key, const struct cuckooflow_key *given)
{
	flow_key_set(key, given->ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6, given->proto,
	             given->src, given->sport, given->dst, given->dport);
	return (given->ip_version == 4 || given->ip_version == 6) && given->reserved == 0 &&
	       (proto_has_ports(given->proto) || (given->sport == 0 && given->dport == 0));
}

/* It reads only the first flow_key_size() bytes. */
static inline void flow_key_to_public(struct cuckooflow_key *made, const struct flow_key *key,
                                      bool reversed)
{
	*made = (struct cuckooflow_key){key->family == FAMILY_IPV4 ? 4 : 6, key->proto,
	                                reversed ? key->dport : key->sport,
	                                reversed ? key->sport : key->dport};
	address_copy(reversed ? made->dst : made->src, flow_key_src(key), key->family);
	address_copy(reversed ? made->src : made->dst, flow_key_dst(key), key->family);
}

static inline struct flow_key flow_key_reversed(const struct flow_key *key)
{
	struct flow_key reversed;

	flow_key_set(&reversed, key->family, key->proto, flow_key_dst(key), key->dport,
	             flow_key_src(key), key->sport);
	return reversed;
}

/* Of a connection's two directions, the canonical one starts at the lesser address and port. */
static inline bool flow_key_is_canonical(const struct flow_key *key)
{
	int order = key->family == FAMILY_IPV4 ? memcmp(key->addresses, key->addresses + 4, 4)
	                                       : memcmp(key->addresses, key->addresses + 16, 16);

	return order < 0 || (order == 0 && key->sport <= key->dport);
}

static inline struct flow_key flow_key_canonical(const struct flow_key *key)
{
	return flow_key_is_canonical(key) ? *key : flow_key_reversed(key);
}

#endif
