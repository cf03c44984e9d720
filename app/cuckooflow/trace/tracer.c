/* SPDX-License-Identifier: BSD-3-Clause */
#include "tracer.h"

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

static uint64_t tap_waiting(const struct tap *tap)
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

bool tracer_init(struct tracer *tracer, unsigned workers)
{
	*tracer =
		(struct tracer){aligned_alloc(_Alignof(struct tap), workers * sizeof(struct tap))};
	while (tracer->taps && tracer->count < workers)
		memset(&tracer->taps[tracer->count++], 0, offsetof(struct tap, ring));
	return tracer->taps != NULL;
}

void tracer_free(struct tracer *tracer)
{
	free(tracer->taps);
}

bool tracer_start(struct tracer *tracer, const struct trace_selection *selection)
{
	for (unsigned i = 0; i < tracer->count; i++) {
		if (tracer->taps[i].is_entered)
			return false;
	}
	for (struct tap *tap = tracer->taps; tap < tracer->taps + tracer->count; tap++) {
		memset(tap->ring, 0,
		       sizeof(tap->ring)); /* so that the worker takes no page fault */
		tap->selection = *selection;
		tap->copied = tap->lost = tap->taken = 0;
		tap->is_on = true;
	}
	return true;
}

void tracer_release(struct tracer *tracer)
{
	for (unsigned i = 0; i < tracer->count; i++)
		tracer->taps[i].is_on = false;
	tracer->is_claimed = false;
}

struct tap *tracer_next(const struct tracer *tracer)
{
	const struct traced_packet *oldest = NULL;
	struct tap *next = NULL;

	for (unsigned i = 0; i < tracer->count; i++) {
		const struct traced_packet *packet = tap_peek(&tracer->taps[i]);

		if (packet && (!oldest || packet->origin.time < oldest->origin.time)) {
			oldest = packet;
			next = &tracer->taps[i];
		}
	}
	return next;
}

uint64_t tracer_left_out(const struct tracer *tracer, bool is_at_end)
{
	uint64_t count = 0;

	for (const struct tap *tap = tracer->taps; tap < tracer->taps + tracer->count; tap++) {
		const struct traced_packet *next = tap_peek(tap);

		if (is_at_end)
			count += tap->lost + tap_waiting(tap);
		else
			count += next ? next->lost_before : tap->lost;
	}
	return count;
}
