/* SPDX-License-Identifier: BSD-3-Clause */
/* Shows the engine the frames in mbufs, with the same result wherever their segments end. */
#ifndef APP_MBUF_FRAMES_H
#define APP_MBUF_FRAMES_H

#include <rte_mbuf.h>

#include "packet/parse.h"

struct mbuf_frames {
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX]; /* of the first segments */
	struct rte_mbuf *const *mbufs;
	uint8_t joined[HEADER_BYTES_MAX];
};

static inline uint32_t bytes_in_chain(const struct rte_mbuf *mbuf)
{
	uint32_t size = 0;

	for (; mbuf; mbuf = mbuf->next)
		size += mbuf->data_len;
	return size;
}

/* net_pcap gives a frame of over 64 KiB its true length but only part of its bytes. */
static inline bool mbuf_is_whole(const struct rte_mbuf *mbuf)
{
	return bytes_in_chain(mbuf) == mbuf->pkt_len;
}

/* A burst's `join`. The context is the struct mbuf_frames. */
static inline void mbuf_frames_join(void *context, unsigned index, struct cuckooflow_frame *frame)
{
	struct mbuf_frames *self = context;
	const struct rte_mbuf *mbuf = self->mbufs[index];
	const uint32_t held = RTE_MIN(bytes_in_chain(mbuf), mbuf->pkt_len);

	if (held > frame->size) {
		frame->size = RTE_MIN(held, HEADER_BYTES_MAX);
		frame->data = rte_pktmbuf_read(mbuf, 0, frame->size, self->joined);
	}
}

/* Returns whether any of the frames goes on past its first segment. */
static inline bool mbuf_frames_set(struct mbuf_frames *self, struct rte_mbuf *const mbufs[],
                                   unsigned count)
{
	uint32_t chained = 0;

	self->mbufs = mbufs;
	for (unsigned i = 0; i < count; i++) {
		const struct rte_mbuf *mbuf = mbufs[i];
		const uint8_t *data = rte_pktmbuf_mtod(mbuf, const uint8_t *);

		__builtin_prefetch(data);
		self->frames[i] = (struct cuckooflow_frame){data, mbuf->data_len, mbuf->pkt_len};
		chained |= mbuf->data_len ^ mbuf->pkt_len;
	}
	return chained;
}

#endif
