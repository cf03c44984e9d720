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

bool mbuf_is_whole(const struct rte_mbuf *mbuf);
/* A burst's `join`. The context is the struct mbuf_frames. */
void mbuf_frames_join(void *context, unsigned index, struct cuckooflow_frame *frame);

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
