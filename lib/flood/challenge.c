/* SPDX-License-Identifier: BSD-3-Clause */
#include "flood/challenge.h"

#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stdlib.h>

#include "packet/parse.h"

#define COOKIE_PERIOD_BITS 24U /* of microseconds */
#define STAMP_UNIT_BITS 28U /* four and a half minutes */
#define STAMP_MASK 0x3ffU
#define PROOF_STAMPS 13U
#define HOP_LIMIT 64U

struct challenger *challenger_create(const uint8_t secret[2 * AES128_KEY_SIZE])
{
	static const uint8_t fixed[2 * AES128_KEY_SIZE] = "the same in every offline run";
	struct challenger *self = aligned_alloc(_Alignof(struct challenger), sizeof(*self));

	if (!self)
		return NULL;
	memset(self, 0, sizeof(*self)); /* so that no worker waits for a page */
	secret = secret ? secret : fixed;
	aes128_set_encrypt_key(&self->cipher, secret);
	memcpy(&self->hash_key, secret + AES128_KEY_SIZE, sizeof(self->hash_key));
	return self;
}

static uint32_t word_of(uint64_t source, uint64_t now)
{
	return ((uint32_t)source & ~STAMP_MASK) | (STAMP_MASK + 1) |
	       (now >> STAMP_UNIT_BITS & STAMP_MASK);
}

void challenger_prove(struct challenger *self, uint64_t source, uint64_t now)
{
	_Atomic uint32_t *bucket = self->proven[source >> (64 - PROVEN_BUCKET_BITS)];
	const uint32_t word = word_of(source, now);
	unsigned chosen = 0;
	uint32_t best = 0;

	for (unsigned i = 0; i < PROVEN_WAYS; i++) {
		const uint32_t old = atomic_load_explicit(&bucket[i], memory_order_relaxed);
		const uint32_t fitness = (old ^ word) <= STAMP_MASK ? UINT32_MAX
		                         : old == 0                 ? UINT16_MAX
		                                                    : (word - old) & STAMP_MASK;

		if (old == word) /* a store would take the line from the other workers */
			return;
		chosen = fitness > best ? i : chosen;
		best = fitness > best ? fitness : best;
	}
	atomic_store_explicit(&bucket[chosen], word, memory_order_relaxed);
}

bool challenger_knows(const struct challenger *self, uint64_t source, uint64_t now)
{
	const _Atomic uint32_t *bucket = self->proven[source >> (64 - PROVEN_BUCKET_BITS)];
	const uint32_t word = word_of(source, now);
	bool is_known = false;

	/* Another worker's clock may be a little ahead. */
	for (unsigned i = 0; i < PROVEN_WAYS; i++) {
		const uint32_t old = atomic_load_explicit(&bucket[i], memory_order_relaxed);

		is_known |= (old ^ word) <= STAMP_MASK &&
		            ((word - old + 1) & STAMP_MASK) <= PROOF_STAMPS;
	}
	return is_known;
}

/* A CBC-MAC. The first block says how many there are. */
static uint32_t cookie_of(const struct challenger *self, const struct flow_key *key,
                          uint64_t period)
{
	struct flow_key message = *key;
	uint64_t words[sizeof(message) / sizeof(uint64_t)];
	uint64_t mac[2] = {0};

	message.proto = key->family;
	message.zone = period;
	memcpy(words, &message, sizeof(words));
	for (size_t i = 0; i * sizeof(*words) < flow_key_size(key->family); i += 2) {
		mac[0] ^= words[i];
		mac[1] ^= words[i + 1];
		aes128_encrypt(&self->cipher, sizeof(mac), (uint8_t *)mac, (const uint8_t *)mac);
	}
	return (uint32_t)mac[0];
}

bool challenger_accepts(const struct challenger *self, const struct flow_key *key, uint32_t seq,
                        uint64_t now)
{
	const uint64_t period = now >> COOKIE_PERIOD_BITS;

	return seq == cookie_of(self, key, period) || seq == cookie_of(self, key, period - 1);
}

uint32_t challenge_ip_offset(const uint8_t *frame, uint32_t size)
{
	for (uint32_t at = 2 * ETH_ALEN; at + 2 <= size; at += 4) {
		const uint16_t type = read16(frame + at);

		if (type == ETH_P_IP || type == ETH_P_IPV6)
			return at + 2;
		if (type != ETH_P_8021Q && type != ETH_P_8021AD && type != ETH_P_QINQ1)
			break;
	}
	return 0;
}

/* `size` is a multiple of 4. */
static uint64_t sum_of(const void *bytes, size_t size)
{
	uint64_t sum = 0;

	for (uint32_t word; size > 0; sum += word) {
		size -= sizeof(word);
		memcpy(&word, (const char *)bytes + size, sizeof(word));
	}
	return sum;
}

static uint16_t checksum_of(uint64_t sum)
{
	return (uint16_t) ~((sum - 1) % UINT16_MAX + 1);
}

static inline __attribute__((always_inline)) uint32_t turn_round(const struct challenger *self,
                                                                 uint8_t *ip, uint32_t size,
                                                                 enum ip_family family,
                                                                 uint64_t now)
{
	const bool is_ipv4 = family == FAMILY_IPV4;
	const uint32_t header_size = is_ipv4 ? IPV4_HEADER : IPV6_HEADER;
	const size_t width = address_size(family);
	uint8_t *addresses = ip + header_size - 2 * width;
	struct flow_key key;
	uint32_t tcp[TCP_HEADER / 4];

	/* No real SYN has IP options or extension headers, or comes from a group of hosts. */
	if (size < header_size + TCP_HEADER ||
	    (is_ipv4 ? ip[0] != 0x45 || ip[9] != IPPROTO_TCP || read16(ip + 6) & IP_OFFMASK ||
	                       addresses[0] >= 224
	             : ip[6] != IPPROTO_TCP || addresses[0] == 0xff))
		return 0;
	flow_key_set(&key, family, IPPROTO_TCP, addresses, read16(ip + header_size),
	             addresses + width, read16(ip + header_size + 2));
	if (is_ipv4) {
		struct iphdr header = {.version = 4,
		                       .ihl = 5,
		                       .tot_len = htons(IPV4_HEADER + TCP_HEADER),
		                       .frag_off = htons(IP_DF),
		                       .ttl = HOP_LIMIT,
		                       .protocol = IPPROTO_TCP};

		header.check = checksum_of(sum_of(&header, sizeof(header)) +
		                           sum_of(key.addresses, 2 * width));
		memcpy(ip, &header, sizeof(header));
	} else {
		memcpy(ip,
		       &(struct ip6_hdr){
			       {{htonl(6U << 28), htons(TCP_HEADER), IPPROTO_TCP, HOP_LIMIT}}},
		       offsetof(struct ip6_hdr, ip6_src));
	}
	memcpy(addresses, flow_key_dst(&key), width);
	memcpy(addresses + width, flow_key_src(&key), width);
	tcp[0] = htonl((uint32_t)key.dport << 16 | key.sport);
	tcp[1] = tcp[4] = 0;
	tcp[2] = htonl(cookie_of(self, &key, now >> COOKIE_PERIOD_BITS));
	tcp[3] = htonl(TCP_HEADER / 4 << 28 | TCP_ACK << 16);
	tcp[4] = checksum_of(sum_of(tcp, sizeof(tcp)) + sum_of(key.addresses, 2 * width) +
	                     htons(IPPROTO_TCP + TCP_HEADER));
	memcpy(ip + header_size, tcp, sizeof(tcp));
	return header_size + TCP_HEADER;
}

uint32_t challenger_answer(const struct challenger *self, uint8_t *frame, uint32_t size,
                           uint64_t now)
{
	const uint32_t at = challenge_ip_offset(frame, size);
	uint8_t macs[2][ETH_ALEN];
	uint32_t length;

	if (at == 0 || (frame[0] | frame[ETH_ALEN]) & 1) /* to or from a group */
		return 0;
	length = read16(frame + at - 2) == ETH_P_IP
	                 ? turn_round(self, frame + at, size - at, FAMILY_IPV4, now)
	                 : turn_round(self, frame + at, size - at, FAMILY_IPV6, now);
	if (length == 0)
		return 0;
	memcpy(macs, frame, sizeof(macs));
	memcpy(frame, macs[1], ETH_ALEN);
	memcpy(frame + ETH_ALEN, macs[0], ETH_ALEN);
	return at + length;
}
