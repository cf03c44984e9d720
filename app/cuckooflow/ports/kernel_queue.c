/* SPDX-License-Identifier: BSD-3-Clause */
#include "kernel_queue.h"

#include <errno.h>
#include <linux/if_packet.h>
#include <sys/socket.h>

#include <rte_ether.h>

#include "cuckooflow.h"

#define ADDRESSES_SIZE ((size_t)2 * RTE_ETHER_ADDR_LEN)

/* The slot has only its start. The socket holds all of it, unless that too was full. */
static bool fetch_long_frame(struct kernel_queue *queue, const struct tpacket2_hdr *slot)
{
	ssize_t size;

	if (!(slot->tp_status & TP_STATUS_COPY)) {
		relaxed_add(&queue->cut_short, 1);
		return false;
	}
	/* An interface that has been down says so once, in place of the frame. */
	do
		size = recv(queue->socket, &queue->long_frame, sizeof(queue->long_frame), 0);
	while (size < 0 && errno == ENETDOWN);
	if (size == (ssize_t)(sizeof(queue->long_frame.work) + slot->tp_len))
		return true;
	relaxed_add(&queue->unusable, 1);
	return false;
}

/* The frame in a new slot, or its first segment. NULL if it is lost. */
static uint8_t *open_slot(struct kernel_queue *queue, struct tpacket2_hdr *slot, uint32_t *size)
{
	uint8_t *frame = (uint8_t *)slot + slot->tp_mac;
	struct virtio_net_hdr work;

	memcpy(&work, frame - sizeof(work), sizeof(work));
	*size = slot->tp_len;
	if (unlikely(slot->tp_snaplen < *size)) {
		if (!fetch_long_frame(queue, slot))
			return NULL;
		frame = queue->long_frame.frame;
	}
	if (work.gso_type != VIRTIO_NET_HDR_GSO_NONE) {
		if (segmenter_start(&queue->segmenter, frame, *size, &work))
			return segmenter_next(&queue->segmenter, size);
	} else if (!(work.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) ||
	           offload_checksum(frame, *size, &work)) {
		return frame;
	}
	relaxed_add(&queue->unusable, 1);
	return NULL;
}

/* NULL if the pool runs out. */
static struct rte_mbuf *copy_to_mbufs(struct rte_mempool *pool, const uint8_t *frame, uint32_t size)
{
	struct rte_mbuf *first = rte_pktmbuf_alloc(pool);

	for (struct rte_mbuf *last = first; last; last = last->next) {
		last->data_len = (uint16_t)RTE_MIN(size, (uint32_t)rte_pktmbuf_tailroom(last));
		memcpy(rte_pktmbuf_mtod(last, void *), frame + first->pkt_len, last->data_len);
		first->pkt_len += last->data_len;
		size -= last->data_len;
		if (likely(size == 0))
			return first;
		last->next = rte_pktmbuf_alloc(pool);
		first->nb_segs += last->next != NULL;
	}
	rte_pktmbuf_free(first);
	return NULL;
}

/* The kernel takes the outer tag off a frame. It goes back by way of the mbuf's headroom. */
static void restore_tag(struct rte_mbuf *mbuf, const struct tpacket2_hdr *slot)
{
	const rte_be16_t tag[] = {rte_cpu_to_be_16(slot->tp_vlan_tpid),
	                          rte_cpu_to_be_16(slot->tp_vlan_tci)};
	char *frame = rte_pktmbuf_mtod(mbuf, char *) - sizeof(tag);

	rte_pktmbuf_prepend(mbuf, sizeof(tag));
	memmove(frame, frame + sizeof(tag), ADDRESSES_SIZE);
	memcpy(frame + ADDRESSES_SIZE, tag, sizeof(tag));
}

uint16_t kernel_receive(struct kernel_queue *queue, struct rte_mbuf *mbufs[], uint16_t wanted)
{
	uint16_t count = 0;

	for (unsigned tries = 0; tries < wanted; tries++) {
		struct tpacket2_hdr *slot =
			(void *)(queue->ring + (size_t)queue->next_slot * queue->slot_size);
		/* The slot is ours from this acquire to the release below. */
		_Atomic uint32_t *status = (_Atomic uint32_t *)&slot->tp_status;
		struct rte_mbuf *mbuf;
		uint8_t *frame;
		uint32_t size;

		if (!(atomic_load_explicit(status, memory_order_acquire) & TP_STATUS_USER))
			break;
		frame = queue->segmenter.left ? segmenter_next(&queue->segmenter, &size)
		                              : open_slot(queue, slot, &size);
		mbuf = frame ? copy_to_mbufs(queue->pool, frame, size) : NULL;
		if (mbuf && slot->tp_status & TP_STATUS_VLAN_VALID)
			restore_tag(mbuf, slot);
		if (mbuf)
			mbufs[count++] = mbuf;
		else if (frame)
			relaxed_add(&queue->no_mbuf, 1);
		if (queue->segmenter.left == 0) {
			atomic_store_explicit(status, TP_STATUS_KERNEL, memory_order_release);
			queue->next_slot = (queue->next_slot + 1) & (queue->slots - 1);
		}
	}
	relaxed_add(&queue->received, count);
	return count;
}

unsigned kernel_send(struct kernel_queue *queue, struct rte_mbuf *mbufs[], unsigned count)
{
	static struct virtio_net_hdr no_work;
	struct mmsghdr messages[CUCKOOFLOW_BURST_MAX];
	struct iovec pieces[KERNEL_SEGMENTS_MAX + 1];
	struct iovec *piece = pieces;
	unsigned ready = 0;
	int sent;

	for (; ready < RTE_MIN(count, RTE_DIM(messages)) &&
	       mbufs[ready]->nb_segs < pieces + RTE_DIM(pieces) - piece;
	     ready++) {
		messages[ready].msg_hdr =
			(struct msghdr){.msg_iov = piece, .msg_iovlen = mbufs[ready]->nb_segs + 1U};
		*piece++ = (struct iovec){&no_work, sizeof(no_work)};
		for (const struct rte_mbuf *mbuf = mbufs[ready]; mbuf; mbuf = mbuf->next)
			*piece++ = (struct iovec){rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len};
	}
	sent = sendmmsg(queue->socket, messages, ready, 0);
	if (sent < 0)
		return 0;
	rte_pktmbuf_free_bulk(mbufs, (unsigned)sent);
	relaxed_add(&queue->sent, (unsigned)sent);
	return (unsigned)sent;
}
