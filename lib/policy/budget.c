/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/budget.h"

#include <cuckoo/common.h>
#include <limits.h>

#define BURST_TICKS (BUDGET_SECOND / 10)

uint64_t budget_charge(budget_t *budget, const struct cuckooflow_action *action, uint64_t now,
                       uint64_t packets, const uint32_t bytes[])
{
	const double unit =
		(double)BUDGET_SECOND * (action->in_bytes ? CHAR_BIT : 1) / (double)action->amount;
	uint64_t paid_until = atomic_load_explicit(budget, memory_order_relaxed);
	uint64_t refused;
	uint64_t debt;

	do {
		debt = budget_debt(paid_until, now, BUDGET_DEBT_MAX);
		refused = 0;
		CUCKOO_FOR_EACH_BIT(i, packets) {
			double exact = action->in_bytes ? unit * bytes[i] : unit;
			uint64_t cost =
				exact < (double)BUDGET_COST_MAX ? (uint64_t)exact : BUDGET_COST_MAX;

			if (debt == 0 || debt + cost <= BURST_TICKS)
				debt += cost;
			else
				refused |= (uint64_t)1 << i;
		}
	} while (refused != packets &&
	         !atomic_compare_exchange_weak_explicit(
			 budget, &paid_until, (now << BUDGET_TICK_BITS) + debt,
			 memory_order_release, memory_order_relaxed));
	return refused;
}

/* The debt after one more connection, or 0 if that would be too many. */
static uint64_t debt_after(uint64_t paid_until, struct cuckooflow_rate rate, uint64_t now)
{
	const uint64_t period = rate.seconds * BUDGET_SECOND;
	const uint64_t cost = period / rate.count;
	/* Much more than a period is left from the rate that the rule had before a reload. */
	const uint64_t debt = budget_debt(paid_until, now, 2 * period) + cost;

	return debt <= cost * rate.count ? debt : 0;
}

bool budget_take(budget_t *budget, struct cuckooflow_rate rate, uint64_t now)
{
	uint64_t paid_until = atomic_load_explicit(budget, memory_order_relaxed);
	uint64_t debt;

	do
		debt = debt_after(paid_until, rate, now);
	while (debt && !atomic_compare_exchange_weak_explicit(
			       budget, &paid_until, (now << BUDGET_TICK_BITS) + debt,
			       memory_order_release, memory_order_relaxed));
	return debt != 0;
}

bool budget_allows(const budget_t *budget, struct cuckooflow_rate rate, uint64_t now)
{
	return debt_after(atomic_load_explicit(budget, memory_order_relaxed), rate, now) != 0;
}
