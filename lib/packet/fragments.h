/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Remembers the flows of first fragments, for the fragments that follow.
 * A cache belongs to one thread. Its size is fixed, and what it forgets does not depend on chance:
 * it holds the last FRAGMENT_CACHE_SIZE first fragments, each for FRAGMENT_LIFETIME.
 */
#ifndef PACKET_FRAGMENTS_H
#define PACKET_FRAGMENTS_H

#include "packet/key.h"
#include "packet/segment.h"

#define FRAGMENT_CACHE_SIZE 16384U
#define FRAGMENT_LIFETIME 60000000U /* microseconds: the reassembly time of RFC 8200, 4.5 */

struct fragment_cache;

/* NULL when out of memory, or without random bytes. */
struct fragment_cache *fragment_cache_create(void);
void fragment_cache_destroy(struct fragment_cache *cache);

struct fragment_flow {
	struct flow_key key;
	bool is_inner; /* it is of a packet that the datagram carries as a tunnel */
	/* These two are only for connection tracking. */
	uint32_t header_size; /* as a fragment's offset counts, up to the end of the transport's */
	struct segment segment;
};

/* A datagram is known by `id`, and by the addresses, protocol and zone of its own header. */
void fragment_remember(struct fragment_cache *cache, const struct flow_key *header, uint32_t id,
                       uint64_t now, const struct fragment_flow *flow);
/* Never 0, and the same in every run. Two datagrams may share one. */
uint32_t fragment_datagram_number(const struct flow_key *header, uint32_t id);
/* NULL if the datagram is not known. The result holds until the next call. */
const struct fragment_flow *fragment_recall(struct fragment_cache *cache,
                                            const struct flow_key *header, uint32_t id,
                                            uint64_t now);

#endif
