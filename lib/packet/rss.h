/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The worker to which a card would give a packet. The Toeplitz key repeats 16 bits, so the hash
 * depends only on the XOR of the input's 16-bit words, and is the same in both directions.
 */
#ifndef PACKET_RSS_H
#define PACKET_RSS_H

#include "packet/key.h"

struct rss {
	uint16_t hashes[2][UINT8_MAX + 1]; /* of each byte of that XOR */
	bool takes_ports[UINT8_MAX + 1]; /* by protocol */
	uint8_t workers[CUCKOOFLOW_RSS_TABLE_MAX];
};

/* Returns false if the table has a wrong size, or names a worker that is not there. */
bool rss_init(struct rss *rss, const struct cuckooflow_rss *given, unsigned workers);

/* The XOR of a key's addresses, with the first byte lowest. It reads no more than a table holds. */
static inline uint16_t rss_fold_addresses(const struct flow_key *key, enum ip_family family)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < 2 * address_size(family); at += sizeof(sum)) {
		uint64_t word;

		memcpy(&word, key->addresses + at, sizeof(word));
		sum ^= word;
	}
	sum ^= sum >> 32;
	return (uint16_t)(sum ^ sum >> 16);
}

static inline unsigned rss_worker_of_fold(const struct rss *rss, uint16_t fold)
{
	return rss->workers[(rss->hashes[0][fold & UINT8_MAX] ^ rss->hashes[1][fold >> 8]) %
	                    CUCKOOFLOW_RSS_TABLE_MAX];
}

static inline unsigned rss_worker(const struct rss *rss, const struct flow_key *key,
                                  enum ip_family family)
{
	return rss_worker_of_fold(rss, rss_fold_addresses(key, family) ^
	                                       rss->takes_ports[key->proto] *
	                                               htons(key->sport ^ key->dport));
}

#endif
