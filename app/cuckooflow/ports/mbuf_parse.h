/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses the frame in an mbuf, with the same result wherever its segments end. */
#ifndef APP_MBUF_PARSE_H
#define APP_MBUF_PARSE_H

#include <rte_mbuf.h>

#include "packet/parse.h"

bool mbuf_parse_chain(struct packet *packet, const struct rte_mbuf *mbuf, enum link_type link,
                      struct fragment_cache *fragments, uint64_t now,
                      uint8_t scratch[HEADER_BYTES_MAX]);

/* As packet_parse(). Returns whether the mbuf holds the whole frame. */
static inline bool mbuf_parse(struct packet *packet, const struct rte_mbuf *mbuf,
                              enum link_type link, struct fragment_cache *fragments, uint64_t now,
                              uint8_t scratch[HEADER_BYTES_MAX])
{
	const struct frame first = {rte_pktmbuf_mtod(mbuf, const uint8_t *), mbuf->data_len,
	                            mbuf->pkt_len};

	packet_parse(packet, &first, link, fragments, now);
	return likely(mbuf->data_len == mbuf->pkt_len) ||
	       mbuf_parse_chain(packet, mbuf, link, fragments, now, scratch);
}

#endif
