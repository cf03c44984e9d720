/* SPDX-License-Identifier: BSD-3-Clause */
/* The last step of the packet path. Every mbuf given here is sent or freed, and a loss counted. */
#ifndef APP_TRANSMIT_H
#define APP_TRANSMIT_H

#include "worker.h"

/* Acts on the fates in the worker's batch. Frames in the mask `incomplete` cannot be sent. */
void transmit_batch(struct worker *worker, const struct stream *stream, struct rte_mbuf *mbufs[],
                    uint64_t incomplete);
/* Sends all that other workers have handed over. */
void transmit_handoffs(struct worker *worker);

#endif
