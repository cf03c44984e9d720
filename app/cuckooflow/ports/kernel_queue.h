/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The packet path of a kernel port: a packet socket, and the ring that it receives into.
 *
 * Contract: one worker receives from a queue, and one, perhaps another, sends on it. Receiving
 * makes a system call only for a frame that is longer than a slot, and sending makes one a burst.
 * Any thread may read the counters.
 */
#ifndef APP_KERNEL_QUEUE_H
#define APP_KERNEL_QUEUE_H

#include <rte_mbuf.h>

#include "offloads.h"
#include "stats/relaxed.h"

#define KERNEL_QUEUES_MAX 256U /* of a fanout group */
#define KERNEL_SEGMENTS_MAX 1023U /* of a frame that is sent */

struct kernel_queue {
	/* Constant. A queue that only sends has no ring, and the socket of another. */
	_Alignas(RTE_CACHE_LINE_SIZE) int socket;
	uint8_t *ring;
	uint32_t slot_size;
	uint32_t slots; /* a power of two */
	struct rte_mempool *pool;

	uint64_t overflowed; /* the control thread's own */

	/* Written by the worker that sends, relaxed. */
	_Atomic uint64_t sent;

	/* Written by the worker that receives, relaxed. */
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t received;
	_Atomic uint64_t cut_short; /* long frames for which the socket had no room */
	_Atomic uint64_t unusable; /* frames whose offloads could not be done */
	_Atomic uint64_t no_mbuf;

	/* That worker's own. */
	uint32_t next_slot;
	struct segmenter segmenter;
	struct {
		struct virtio_net_hdr work;
		uint8_t frame[UINT16_MAX + SEGMENT_HEADERS_MAX];
	} long_frame;
};

/* As rte_eth_rx_burst() and rte_eth_tx_burst(). If nothing is sent, errno says why. */
uint16_t kernel_receive(struct kernel_queue *queue, struct rte_mbuf *mbufs[], uint16_t wanted);
unsigned kernel_send(struct kernel_queue *queue, struct rte_mbuf *mbufs[], unsigned count);

#endif
