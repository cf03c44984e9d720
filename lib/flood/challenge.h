/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Has a SYN's sender prove its address, with no state until it has. The challenge is a bare ACK
 * whose acknowledgement number is a keyed cookie. A TCP that has sent the SYN answers with a RST
 * that carries the cookie (RFC 9293, 3.10.7.3), and then repeats its SYN. So no sequence number has
 * to be rewritten later.
 *
 * Contract: any thread may make these calls. Every slot of `proven` is read and
 * written relaxed, by all. If two writers meet, one source is challenged once more.
 */
#ifndef FLOOD_CHALLENGE_H
#define FLOOD_CHALLENGE_H

#include <nettle/aes.h>
#include <stdatomic.h>

#include "packet/key.h"
#include "sketch/keyed_hash.h"

#define PROVEN_BUCKET_BITS 18U
#define PROVEN_WAYS 4U

struct challenger {
	struct aes128_ctx cipher;
	struct hash_key hash_key;
	/* A source's fingerprint above the time of its latest proof. The oldest gives way. */
	_Alignas(64) _Atomic uint32_t proven[1U << PROVEN_BUCKET_BITS][PROVEN_WAYS];
};

/* With a `secret` of NULL, every run is the same. NULL when out of memory. Use free() on it. */
struct challenger *challenger_create(const uint8_t secret[2 * AES128_KEY_SIZE]);

/* Names an address for the next two calls, and starts loading what they need. */
static inline uint64_t challenger_source(const struct challenger *self, const uint8_t *address,
                                         enum ip_family family)
{
	uint64_t words[2] = {0};
	uint64_t source;

	address_copy(words, address, family);
	source = keyed_hash(self->hash_key, words[0], words[1] + family);
	__builtin_prefetch(self->proven[source >> (64 - PROVEN_BUCKET_BITS)]);
	return source;
}

/* A proof holds for about an hour. */
void challenger_prove(struct challenger *self, uint64_t source, uint64_t now);
bool challenger_knows(const struct challenger *self, uint64_t source, uint64_t now);

/* Whether a RST with this key and sequence number answers a challenge of the last 16 seconds. */
bool challenger_accepts(const struct challenger *self, const struct flow_key *key, uint32_t seq,
                        uint64_t now);

/* Where the IP header of an Ethernet frame is, behind any VLAN tags. 0 if it has other headers. */
uint32_t challenge_ip_offset(const uint8_t *frame, uint32_t size);
/* As cuckooflow_challenge(). */
uint32_t challenger_answer(const struct challenger *self, uint8_t *frame, uint32_t size,
                           uint64_t now);

#endif
