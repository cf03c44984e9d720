/* SPDX-License-Identifier: BSD-3-Clause */
/* Address prefixes. */
#ifndef PACKET_PREFIX_H
#define PACKET_PREFIX_H

#include "packet/key.h"

/* The length of ::ffff:0:0/96, which holds the IPv4-mapped addresses. */
#define MAPPED_PREFIX_LENGTH 96U

/* It has no padding, and every bit past `length` is zero, so it can be a key. */
struct prefix {
	uint8_t bytes[16];
	uint8_t length;
	uint8_t family;
};

/* Cuts it down to `length` bits, and tells whether that cleared any. */
bool prefix_shorten(struct prefix *prefix, unsigned length);
/* Whether it is a part, but not the whole, of ::ffff:0:0/96. */
bool prefix_is_mapped(const struct prefix *prefix);
/* Turns such a prefix into IPv4, and tells if it was one. Dual-stack servers log clients so. */
bool prefix_unmap(struct prefix *prefix);

/* Returns false if there is no such prefix. */
bool prefix_from_public(struct prefix *prefix, const struct cuckooflow_prefix *given);
struct cuckooflow_prefix prefix_to_public(const struct prefix *prefix);

/* Four bytes of an address, in host byte order. */
static inline uint32_t address_word(const void *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return ntohl(word);
}

static inline bool prefix_is_host(const struct prefix *prefix)
{
	return prefix->length == 8 * address_size(prefix->family);
}

/* Negative, zero or positive as an address of its family lies before, in or after the prefix. */
static inline int prefix_order(const struct prefix *prefix, const uint8_t *address)
{
	for (unsigned bit = 0; bit < prefix->length; bit += 32) {
		uint32_t ours = address_word(prefix->bytes + bit / 8);
		uint32_t theirs = address_word(address + bit / 8);

		if (prefix->length - bit < 32)
			theirs &= ~(UINT32_MAX >> (prefix->length - bit));
		if (theirs != ours)
			return theirs < ours ? -1 : 1;
	}
	return 0;
}

static inline bool prefix_contains(const struct prefix *prefix, const uint8_t *address)
{
	return prefix_order(prefix, address) == 0;
}

/* Whether it holds the key's source or destination. */
static inline bool prefix_touches(const struct prefix *prefix, const struct flow_key *key)
{
	return prefix->family == key->family && (prefix_contains(prefix, flow_key_src(key)) ||
	                                         prefix_contains(prefix, flow_key_dst(key)));
}

#endif
