/* SPDX-License-Identifier: BSD-3-Clause */
#include "tap.h"

#include <stdlib.h>

#include <rte_mbuf.h>

#include "reason.h"

static bool selects(const struct trace_selection *selection, const struct cuckooflow_detail *detail)
{
	const struct filter *filter = &selection->filter;

	if (selection->verdict && strcmp(selection->verdict, verdict_name(detail->verdict)) != 0)
		return false;
	if (detail->key.ip_version == 0)
		return !filter->has_net && !filter->has_proto && !filter->has_port;
	return filter_matches_key(filter, &detail->key);
}

/* Not rte_pktmbuf_read(), which fails on a chain that holds less than its packet's length. */
static uint32_t copy_chain(uint8_t *to, const struct rte_mbuf *mbuf, uint32_t most)
{
	uint32_t size = 0;

	for (; mbuf && size < most; mbuf = mbuf->next) {
		uint32_t part = RTE_MIN((uint32_t)mbuf->data_len, most - size);

		memcpy(to + size, rte_pktmbuf_mtod(mbuf, const void *), part);
		size += part;
	}
	return size;
}

void tap_copy(struct tap *tap, const struct rte_mbuf *mbuf, const struct cuckooflow_detail *detail,
              struct packet_origin origin)
{
	const uint64_t copied = atomic_load_explicit(&tap->copied, memory_order_relaxed);
	const uint64_t lost = atomic_load_explicit(&tap->lost, memory_order_relaxed);
	struct traced_packet *packet = &tap->ring[copied % TAP_PACKETS];

	if (!selects(&tap->selection, detail))
		return;
	if (copied - atomic_load_explicit(&tap->taken, memory_order_acquire) == TAP_PACKETS) {
		atomic_store_explicit(&tap->lost, lost + 1, memory_order_relaxed);
		return;
	}
	packet->detail = *detail;
	packet->origin = origin;
	packet->lost_before = lost;
	packet->wire_size = mbuf->pkt_len;
	packet->size =
		copy_chain(packet->data, mbuf, RTE_MIN(mbuf->pkt_len, tap->selection.snap_length));
	atomic_store_explicit(&tap->copied, copied + 1, memory_order_release);
}

bool tap_prepare(struct tap *tap)
{
	const size_t size = TAP_PACKETS * sizeof(*tap->ring);

	if (!tap->ring && (tap->ring = aligned_alloc(_Alignof(struct traced_packet), size)))
		memset(tap->ring, 0, size); /* so that the worker takes no page fault */
	return tap->ring != NULL;
}

void tap_start(struct tap *tap, const struct trace_selection *selection)
{
	tap->selection = *selection;
	tap->copied = 0;
	tap->lost = 0;
	tap->taken = 0;
	tap->is_on = true;
}

uint64_t tap_waiting(const struct tap *tap)
{
	return atomic_load_explicit(&tap->copied, memory_order_acquire) - tap->taken;
}

const struct traced_packet *tap_peek(const struct tap *tap)
{
	return tap_waiting(tap) > 0 ? &tap->ring[tap->taken % TAP_PACKETS] : NULL;
}

void tap_pop(struct tap *tap)
{
	atomic_store_explicit(&tap->taken, tap->taken + 1, memory_order_release);
}
