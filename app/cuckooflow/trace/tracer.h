/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A trace: each worker copies packets to the ring of its own tap, and the tracer makes one stream
 * of them, for one trace at a time.
 *
 * Contract: the worker calls tap_is_on(), and tap_copy() between tap_enter() and tap_leave(). None
 * of these locks, allocates, waits or makes a system call. All else is for the control thread,
 * which never waits for the worker either: it starts a tap only once it has found it at rest.
 */
#ifndef APP_TRACE_TRACER_H
#define APP_TRACE_TRACER_H

#include <stdatomic.h>

#include "instance/filter.h"
#include "snap_length.h"

#define TAP_PACKETS 1024U

struct rte_mbuf;

struct trace_selection {
	struct filter filter; /* a tap goes by all but its label */
	const char *verdict; /* as verdict_name() returns it, or NULL for any */
	uint32_t snap_length; /* up to TRACE_SNAP_LENGTH */
};

struct packet_origin {
	uint64_t time; /* on the engine's clock */
	uint16_t port;
	enum cuckooflow_link link;
};

struct traced_packet {
	_Alignas(64) struct cuckooflow_detail detail;
	struct packet_origin origin;
	uint64_t lost_before; /* the tap's `lost` when this came */
	uint32_t wire_size;
	uint32_t size;
	uint8_t data[TRACE_SNAP_LENGTH];
};

struct tap {
	/*
	 * The control thread writes `is_on`, and the worker `is_entered`. Each then reads the
	 * other's, sequentially consistent, so a worker that was not seen to be in sees that the
	 * tap is off.
	 */
	_Alignas(64) atomic_bool is_on;
	/* Written by the control thread at rest; tracer_start() releases it to tap_enter(). */
	struct trace_selection selection;

	/* Written by the worker, and by tracer_start(). */
	_Alignas(64) atomic_bool is_entered; /* tap_leave() releases to tracer_start() */
	_Atomic uint64_t copied; /* tap_copy() releases to tap_peek() */
	_Atomic uint64_t lost; /* relaxed: selected packets that found the ring full */

	/* Written by the control thread. */
	_Alignas(64) _Atomic uint64_t taken; /* tap_pop() releases to tap_copy() */

	/* Written by the worker. It takes no memory until the first trace. */
	struct traced_packet ring[TAP_PACKETS];
};

/* Only a hint, of whether a burst needs its details. */
static inline bool tap_is_on(const struct tap *tap)
{
	return atomic_load_explicit(&tap->is_on, memory_order_relaxed);
}

/* Returns whether the tap is on. Leave it either way. */
static inline bool tap_enter(struct tap *tap)
{
	tap->is_entered = true;
	return tap->is_on;
}

static inline void tap_leave(struct tap *tap)
{
	atomic_store_explicit(&tap->is_entered, false, memory_order_release);
}

/* Does nothing unless the packet is selected. */
void tap_copy(struct tap *tap, const struct rte_mbuf *mbuf, const struct cuckooflow_detail *detail,
              struct packet_origin origin);

/* The oldest packet, or NULL. It stays until tap_pop(). */
const struct traced_packet *tap_peek(const struct tap *tap);
void tap_pop(struct tap *tap);

struct tracer {
	struct tap *taps; /* by worker */
	unsigned count;
	bool is_claimed; /* set by the client that is to trace, before it starts */
};

/* Returns false when out of memory. Free it either way, once the workers have stopped. */
bool tracer_init(struct tracer *tracer, unsigned workers);
void tracer_free(struct tracer *tracer);

/* Returns false while a worker is still copying for the trace before. */
bool tracer_start(struct tracer *tracer, const struct trace_selection *selection);
/* Stops the trace, if it was started, and gives up the claim. */
void tracer_release(struct tracer *tracer);

/* The tap with the oldest packet, or NULL if none has any. */
struct tap *tracer_next(const struct tracer *tracer);
/* The packets that were lost ahead of those that wait. At the end, all that are lost or wait. */
uint64_t tracer_left_out(const struct tracer *tracer, bool is_at_end);

#endif
