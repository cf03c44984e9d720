/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Rate limits, by the generic cell rate algorithm. A budget is one word: the time by which all that
 * it has let through would have been sent at its rate.
 *
 * Contract: any number of threads may make these calls at once. They never lock or wait. A charge
 * releases, and pairs with budget_is_full(). A packet that is refused writes nothing, and packets
 * that are charged together write once.
 */
#ifndef POLICY_BUDGET_H
#define POLICY_BUDGET_H

#include <stdatomic.h>

#include "policy/action.h"
#include "text/text.h"

/* Times here are in ticks of about a picosecond, and wrap round every 203 days. */
#define BUDGET_TICK_BITS 20U
#define BUDGET_SECOND ((uint64_t)MICROS_PER_SECOND << BUDGET_TICK_BITS)
/* No packet costs more, so a greater debt is an old time that has wrapped round. */
#define BUDGET_COST_MAX (3600 * BUDGET_SECOND)
#define BUDGET_DEBT_MAX (2 * BUDGET_COST_MAX)

/* 0 is a full one. */
typedef _Atomic uint64_t budget_t;

/* Of `packets`, a mask of places in `bytes`, returns those that exceed the action's rate. */
uint64_t budget_charge(budget_t *budget, const struct cuckooflow_action *action, uint64_t now,
                       uint64_t packets, const uint32_t bytes[]);

/* Charges one connection, unless that exceeds the rate. A period's worth may come at once. */
bool budget_take(budget_t *budget, struct cuckooflow_rate rate, uint64_t now);
/* The same answer, with no charge. */
bool budget_allows(const budget_t *budget, struct cuckooflow_rate rate, uint64_t now);

static inline uint64_t budget_debt(uint64_t paid_until, uint64_t now, uint64_t most)
{
	const uint64_t debt = paid_until - (now << BUDGET_TICK_BITS);

	return paid_until != 0 && debt <= most ? debt : 0;
}

static inline bool budget_is_full(const budget_t *budget, uint64_t now)
{
	return budget_debt(atomic_load_explicit(budget, memory_order_acquire), now,
	                   BUDGET_DEBT_MAX) == 0;
}

#endif
