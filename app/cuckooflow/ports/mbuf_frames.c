/* SPDX-License-Identifier: BSD-3-Clause */
#include "mbuf_frames.h"

/* net_pcap gives a frame of over 64 KiB its true length but only part of its bytes. */
static uint32_t bytes_in_chain(const struct rte_mbuf *mbuf)
{
	uint32_t size = 0;

	for (; mbuf; mbuf = mbuf->next)
		size += mbuf->data_len;
	return size;
}

bool mbuf_is_whole(const struct rte_mbuf *mbuf)
{
	return bytes_in_chain(mbuf) == mbuf->pkt_len;
}

void mbuf_frames_join(void *context, unsigned index, struct cuckooflow_frame *frame)
{
	struct mbuf_frames *self = context;
	const struct rte_mbuf *mbuf = self->mbufs[index];
	uint32_t held = RTE_MIN(bytes_in_chain(mbuf), mbuf->pkt_len);

	if (held > frame->size) {
		frame->size = RTE_MIN(held, HEADER_BYTES_MAX);
		frame->data = rte_pktmbuf_read(mbuf, 0, frame->size, self->joined);
	}
}
