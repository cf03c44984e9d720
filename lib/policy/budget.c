/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/budget.h"

#include <cuckoo/common.h>
#include <limits.h>
#include <stdlib.h>

#include "sketch/scramble.h"
#include "text/text.h"

/* Times here are in ticks of about a picosecond, and wrap round every 203 days. */
#define TICK_BITS 20U
#define TICKS_A_SECOND ((uint64_t)MICROS_PER_SECOND << TICK_BITS)
#define BURST_TICKS (TICKS_A_SECOND / 10)
/* No packet costs more, so a greater debt is an old time that has wrapped round. */
#define COST_MAX (3600 * TICKS_A_SECOND)
#define DEBT_MAX (2 * COST_MAX)

#define WAYS 8U

struct source_budgets {
	uint64_t seed;
	struct source_budget {
		_Atomic uint64_t name; /* written by whoever takes the place over */
		budget_t budget;
	} * places; /* into `room`, at the start of a cache line */
	char room[];
};

static uint64_t debt_of(uint64_t paid_until, uint64_t now)
{
	uint64_t debt = paid_until - (now << TICK_BITS);

	return paid_until != 0 && debt <= DEBT_MAX ? debt : 0;
}

uint64_t budget_charge(budget_t *budget, const struct cuckooflow_action *action, uint64_t now,
                       uint64_t packets, const uint32_t bytes[])
{
	const double unit =
		(double)TICKS_A_SECOND * (action->in_bytes ? CHAR_BIT : 1) / (double)action->amount;
	uint64_t paid_until = atomic_load_explicit(budget, memory_order_relaxed);
	uint64_t refused;
	uint64_t debt;

	do {
		debt = debt_of(paid_until, now);
		refused = 0;
		CUCKOO_FOR_EACH_BIT(i, packets) {
			double exact = action->in_bytes ? unit * bytes[i] : unit;
			uint64_t cost = exact < (double)COST_MAX ? (uint64_t)exact : COST_MAX;

			if (debt == 0 || debt + cost <= BURST_TICKS)
				debt += cost;
			else
				refused |= (uint64_t)1 << i;
		}
	} while (refused != packets && !atomic_compare_exchange_weak_explicit(
					       budget, &paid_until, (now << TICK_BITS) + debt,
					       memory_order_relaxed, memory_order_relaxed));
	return refused;
}

struct source_budgets *source_budgets_create(uint64_t seed)
{
	const size_t bucket_size = WAYS * sizeof(struct source_budget);
	/* calloc(), so that it takes no memory until a limit uses it. */
	struct source_budgets *table =
		calloc(1, sizeof(*table) + bucket_size + SOURCE_BUDGETS * sizeof(*table->places));

	if (table) {
		table->seed = seed;
		table->places =
			(void *)(table->room + bucket_size - (uintptr_t)table->room % bucket_size);
	}
	return table;
}

uint64_t source_budgets_name(const struct source_budgets *table, uint64_t owner,
                             const struct cuckooflow_action *limit, const struct flow_key *key)
{
	uint64_t words[3] = {owner << 25 | (uint64_t)key->zone << 1 | key->family, 0,
	                     (uint64_t)limit->amount << 1 | limit->in_bytes};

	memcpy(&words[1], flow_key_src(key), key->family == FAMILY_IPV4 ? 4 : 8);
	return scramble_bytes(table->seed, words, sizeof(words));
}

static struct source_budget *bucket_of(const struct source_budgets *table, uint64_t name)
{
	return &table->places[name % (SOURCE_BUDGETS / WAYS) * WAYS];
}

void source_budgets_prefetch(const struct source_budgets *table, uint64_t name)
{
	__builtin_prefetch(bucket_of(table, name));
	__builtin_prefetch(bucket_of(table, name) + WAYS / 2);
}

budget_t *source_budgets_find(struct source_budgets *table, uint64_t name, uint64_t now)
{
	struct source_budget *bucket = bucket_of(table, name);

	for (struct source_budget *place = bucket; place < bucket + WAYS; place++) {
		if (atomic_load_explicit(&place->name, memory_order_relaxed) == name)
			return &place->budget;
	}
	for (struct source_budget *place = bucket; place < bucket + WAYS; place++) {
		uint64_t holder = atomic_load_explicit(&place->name, memory_order_relaxed);

		if (debt_of(atomic_load_explicit(&place->budget, memory_order_relaxed), now) == 0 &&
		    (atomic_compare_exchange_strong_explicit(&place->name, &holder, name,
		                                             memory_order_relaxed,
		                                             memory_order_relaxed) ||
		     holder == name))
			return &place->budget;
	}
	return NULL;
}
