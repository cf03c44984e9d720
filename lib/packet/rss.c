/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/rss.h"

#define USUAL_TABLE_SIZE 128U

bool rss_init(struct rss *rss, const struct cuckooflow_rss *given, unsigned workers)
{
	const unsigned size = given->workers ? given->size : USUAL_TABLE_SIZE;
	bool is_good = __builtin_popcount(size) == 1 && size <= CUCKOOFLOW_RSS_TABLE_MAX;

	*rss = (struct rss){.takes_ports = {[IPPROTO_TCP] = given->tcp,
	                                    [IPPROTO_UDP] = given->udp,
	                                    [IPPROTO_SCTP] = given->sctp}};
	/* Each bit of the input adds the key, turned left by the bit's place. */
	for (unsigned place = 0; place < 16; place++) {
		for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
			if (byte << place % 8 & 0x80)
				rss->hashes[place / 8][byte] ^= CUCKOOFLOW_RSS_KEY << place |
				                                CUCKOOFLOW_RSS_KEY >> (16 - place);
		}
	}
	for (unsigned i = 0; is_good && i < CUCKOOFLOW_RSS_TABLE_MAX; i++) {
		rss->workers[i] = given->workers ? given->workers[i % size] : i % size % workers;
		is_good = rss->workers[i] < workers;
	}
	return is_good;
}
