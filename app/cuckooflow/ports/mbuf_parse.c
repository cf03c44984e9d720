/* SPDX-License-Identifier: BSD-3-Clause */
#include "mbuf_parse.h"

/* net_pcap gives a frame of over 64 KiB its true length but only part of its bytes. */
static uint32_t bytes_in_chain(const struct rte_mbuf *mbuf)
{
	uint32_t size = 0;

	for (; mbuf; mbuf = mbuf->next)
		size += mbuf->data_len;
	return size;
}

/* Parses again if the headers go on past the first segment. */
bool mbuf_parse_chain(struct packet *packet, const struct rte_mbuf *mbuf, enum link_type link,
                      struct fragment_cache *fragments, uint64_t now,
                      uint8_t scratch[HEADER_BYTES_MAX])
{
	uint32_t held = bytes_in_chain(mbuf);

	if (packet->ran_out && held > mbuf->data_len) {
		uint32_t size = RTE_MIN(RTE_MIN(held, mbuf->pkt_len), HEADER_BYTES_MAX);
		const uint8_t *data = rte_pktmbuf_read(mbuf, 0, size, scratch);

		packet_parse(packet, &(struct frame){data, size, mbuf->pkt_len}, link, fragments,
		             now);
	}
	return held == mbuf->pkt_len;
}
