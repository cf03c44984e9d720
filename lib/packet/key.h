/* SPDX-License-Identifier: BSD-3-Clause */
/* What names a flow: its five-tuple, and its zone. */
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

/* Tables hash and compare the first flow_key_size() bytes. Only this header makes one. */
struct flow_key {
	_Alignas(8) uint16_t sport; /* host byte order */
	uint16_t dport;
	uint32_t proto : 8;
	uint32_t zone : 24;
	uint8_t addresses[32]; /* the source, and directly after it the destination */

	/* A table need not hold these, as they follow from which table it is. */
	uint8_t family;
	bool has_icmp_type; /* the ports are ICMP's type and code */
	uint8_t zero[6];
};

_Static_assert(sizeof(struct flow_key) == 48, "a key has no hidden padding");

#define FLOW_KEY_PROTO_AT 4U
#define VLAN_IDS 4096U /* a zone of two tags is the outer ID times this, plus the inner */

/* What is in a key beside the five-tuple. */
struct key_options {
	enum cuckooflow_zone zone;
	bool icmp_types;
};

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

static inline bool proto_is_icmp(uint8_t proto)
{
	return proto == IPPROTO_ICMP || proto == IPPROTO_ICMPV6;
}

/* For a key that has its five-tuple. */
static inline void flow_key_qualify(struct flow_key *key, struct key_options options, uint32_t zone)
{
	key->zone = zone;
	key->has_icmp_type = options.icmp_types && proto_is_icmp(key->proto);
}

/* From the bytes that a table holds. */
static inline void flow_key_load(struct flow_key *key, const void *stored, enum ip_family family,
                                 struct key_options options)
{
	*key = (struct flow_key){.family = (uint8_t)family};
	if (family == FAMILY_IPV4)
		memcpy(key, stored, flow_key_size(FAMILY_IPV4));
	else
		memcpy(key, stored, flow_key_size(FAMILY_IPV6));
	key->has_icmp_type = options.icmp_types && proto_is_icmp(key->proto);
}

/* Returns false if no packet could have it. */
static inline bool flow_key_from_public(struct flow_key *key, const struct cuckooflow_key *given,
                                        struct key_options options)
{
	unsigned port_max;

	flow_key_set(key, given->ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6, given->proto,
	             given->src, given->sport, given->dst, given->dport);
	flow_key_qualify(key, options, given->zone);
	port_max = proto_has_ports(key->proto) ? UINT16_MAX : key->has_icmp_type ? UINT8_MAX : 0;
	return (given->ip_version == 4 || given->ip_version == 6) &&
	       given->zone <= (options.zone ? CUCKOOFLOW_ZONE_MAX : 0) &&
	       (unsigned)(given->sport | given->dport) <= port_max;
}

static inline void flow_key_to_public(struct cuckooflow_key *made, const struct flow_key *key)
{
	*made = (struct cuckooflow_key){key->family == FAMILY_IPV4 ? 4 : 6, key->proto, key->sport,
	                                key->dport, .zone = key->zone};
	address_copy(made->src, flow_key_src(key), key->family);
	address_copy(made->dst, flow_key_dst(key), key->family);
}

/* The type that answers this one or that it answers, as Community ID pairs them; or else -1. */
int icmp_counterpart(uint8_t proto, unsigned type);

/* An ICMP message that has no counterpart stays as it is, since its flow has one direction. */
static inline struct flow_key flow_key_reversed(const struct flow_key *key)
{
	struct flow_key reversed = *key;

	if (key->has_icmp_type) {
		int type = icmp_counterpart(key->proto, key->sport);

		if (type < 0)
			return reversed;
		reversed.sport = (uint16_t)type;
	} else {
		reversed.sport = key->dport;
		reversed.dport = key->sport;
	}
	address_copy(reversed.addresses, flow_key_dst(key), key->family);
	address_copy(reversed.addresses + address_size(key->family), flow_key_src(key),
	             key->family);
	return reversed;
}

/* Of a connection's two directions, the canonical one starts at the lesser address and port. */
static inline bool flow_key_is_canonical(const struct flow_key *key)
{
	int order = key->family == FAMILY_IPV4 ? memcmp(key->addresses, key->addresses + 4, 4)
	                                       : memcmp(key->addresses, key->addresses + 16, 16);
	int other = key->has_icmp_type ? icmp_counterpart(key->proto, key->sport) : key->dport;

	return other < 0 || order < 0 || (order == 0 && key->sport <= other);
}

static inline struct flow_key flow_key_canonical(const struct flow_key *key)
{
	return flow_key_is_canonical(key) ? *key : flow_key_reversed(key);
}

#endif
