/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How the control thread takes ports away from the workers, and gives them back.
 *
 * Contract: a worker calls port_gate_read() before each round, and in that round touches no port
 * that it says is closed. The control thread may stop or reset a port that it has closed once
 * port_gate_is_heeded(). Neither side ever waits.
 */
#ifndef APP_PORT_GATE_H
#define APP_PORT_GATE_H

#include <stdatomic.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "cuckooflow.h"

struct port_gate {
	/*
	 * Written by the control thread: the closed ports, below a count of changes, so that an old
	 * answer never passes for a new one. Its release pairs with port_gate_read().
	 */
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t order;
	/* Each written by its worker, on a change. Its release pairs with port_gate_is_heeded(). */
	_Atomic uint64_t heeded[CUCKOOFLOW_WORKERS_MAX];
	unsigned workers; /* constant */
};

/* Returns the mask of closed ports. */
static inline uint32_t port_gate_read(struct port_gate *gate, unsigned worker)
{
	uint64_t order = atomic_load_explicit(&gate->order, memory_order_acquire);

	if (unlikely(order != atomic_load_explicit(&gate->heeded[worker], memory_order_relaxed)))
		atomic_store_explicit(&gate->heeded[worker], order, memory_order_release);
	return (uint32_t)order;
}

static inline void port_gate_set(struct port_gate *gate, uint16_t port, bool closed)
{
	uint64_t order = gate->order + ((uint64_t)1 << 32);
	uint64_t bit = (uint64_t)1 << port;

	gate->order = closed ? order | bit : order & ~bit;
}

static inline bool port_gate_is_heeded(const struct port_gate *gate)
{
	for (unsigned i = 0; i < gate->workers; i++) {
		if (gate->heeded[i] != gate->order)
			return false;
	}
	return true;
}

#endif
