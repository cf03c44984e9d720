/* SPDX-License-Identifier: BSD-3-Clause */
#include "flood/challenge.h"

#include <linux/if_ether.h>
#include <netinet/ip.h>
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

/* A CBC-MAC, of a first block that says how many follow. `ports` are as a header has them. */
static inline uint32_t cookie_of(const struct challenger *self, const uint8_t *addresses,
                                 enum ip_family family, uint32_t ports, uint64_t period)
{
	typedef uint64_t block __attribute__((vector_size(AES_BLOCK_SIZE)));
	uint64_t both = 0;
	block mac;

	memcpy(&both, addresses, sizeof(both));
	mac = (block){(period << 1 | family) << 32 | ports, both};
	for (size_t at = 0;; at += sizeof(mac)) {
		block next;

		aes128_encrypt(&self->cipher, sizeof(mac), (uint8_t *)&mac, (const uint8_t *)&mac);
		if (family == FAMILY_IPV4 || at == 2 * sizeof(mac))
			return (uint32_t)mac[0];
		memcpy(&next, addresses + at, sizeof(next));
		mac ^= next;
	}
}

bool challenger_accepts(const struct challenger *self, const struct flow_key *key, uint32_t seq,
                        uint64_t now)
{
	const uint64_t period = now >> COOKIE_PERIOD_BITS;
	const uint32_t ports = htonl((uint32_t)key->sport << 16 | key->dport);

	return seq == cookie_of(self, key->addresses, key->family, ports, period) ||
	       seq == cookie_of(self, key->addresses, key->family, ports, period - 1);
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

/* In host byte order, as all that is summed here. */
static uint16_t checksum_of(uint64_t sum)
{
	return (uint16_t) ~((sum - 1) % UINT16_MAX + 1);
}

static void write32(uint8_t *at, uint32_t word)
{
	memcpy(at, &(uint32_t){htonl(word)}, sizeof(word));
}

/* The headers are written word by word and never read back, which would wait for the stores. */
static inline __attribute__((always_inline)) uint32_t turn_round(const struct challenger *self,
                                                                 uint8_t *ip, uint32_t size,
                                                                 enum ip_family family,
                                                                 uint64_t now)
{
	const bool is_ipv4 = family == FAMILY_IPV4;
	const uint32_t header_size = is_ipv4 ? IPV4_HEADER : IPV6_HEADER;
	const uint32_t ipv4[] = {0x45U << 24 | (IPV4_HEADER + TCP_HEADER), IP_DF,
	                         HOP_LIMIT << 24 | IPPROTO_TCP << 16};
	const uint32_t flags = TCP_HEADER / 4 << 28 | TCP_ACK << 16;
	const size_t width = address_size(family);
	uint8_t *tcp = ip + header_size;
	uint8_t *src = tcp - 2 * width;
	uint64_t sum = 0;
	uint32_t cookie;
	uint32_t ports;

	/* No real SYN has IP options or extension headers, or comes from a group of hosts. */
	if (size < header_size + TCP_HEADER ||
	    (is_ipv4 ? ip[0] != 0x45 || ip[9] != IPPROTO_TCP || read16(ip + 6) & IP_OFFMASK ||
	                       *src >= 224
	             : ip[6] != IPPROTO_TCP || *src == 0xff))
		return 0;
	ports = read32(tcp);
	cookie = cookie_of(self, src, family, htonl(ports), now >> COOKIE_PERIOD_BITS);
	for (uint8_t *at = src; at < src + width; at += sizeof(uint32_t)) {
		const uint32_t words[] = {read32(at), read32(at + width)};

		write32(at, words[1]);
		write32(at + width, words[0]);
		sum += (uint64_t)words[0] + words[1];
	}
	write32(ip, is_ipv4 ? ipv4[0] : 6U << 28);
	write32(ip + 4, is_ipv4 ? ipv4[1] : TCP_HEADER << 16 | IPPROTO_TCP << 8 | HOP_LIMIT);
	if (is_ipv4)
		write32(ip + 8, ipv4[2] | checksum_of(sum + ipv4[0] + ipv4[1] + ipv4[2]));
	write32(tcp, ports << 16 | ports >> 16);
	write32(tcp + 4, 0);
	write32(tcp + 8, cookie);
	write32(tcp + 12, flags);
	write32(tcp + 16,
	        (uint32_t)checksum_of(sum + IPPROTO_TCP + TCP_HEADER + ports + cookie + flags)
	                << 16);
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
