/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Rate limits, by the generic cell rate algorithm. A budget is one word: the time by which all that
 * it has let through would have been sent at its rate.
 *
 * Contract: any number of threads may make these calls at once. They never lock or wait. Budgets
 * publish nothing but themselves, so every access is relaxed. A packet that is refused writes
 * nothing, and packets that are charged together write once.
 */
#ifndef POLICY_BUDGET_H
#define POLICY_BUDGET_H

#include <stdatomic.h>

#include "policy/action.h"

#define SOURCE_BUDGETS (1U << 20)

/* 0 is a full one. */
typedef _Atomic uint64_t budget_t;

/* Of `packets`, a mask of places in `bytes`, returns those that exceed the action's rate. */
uint64_t budget_charge(budget_t *budget, const struct cuckooflow_action *action, uint64_t now,
                       uint64_t packets, const uint32_t bytes[]);

/* A table of SOURCE_BUDGETS, in which a source keeps its place only until its budget is full. */
struct source_budgets;

/* NULL when out of memory. Release it with free(). */
struct source_budgets *source_budgets_create(uint64_t seed);

/*
 * Tells the key's source, which for IPv6 is its /64, apart under the limit that `owner` stands for.
 * The rate is part of the name, so that no debt outlives it.
 */
uint64_t source_budgets_name(const struct source_budgets *table, uint64_t owner,
                             const struct cuckooflow_action *limit, const struct flow_key *key);
void source_budgets_prefetch(const struct source_budgets *table, uint64_t name);
/* NULL if it has no place. */
budget_t *source_budgets_find(struct source_budgets *table, uint64_t name, uint64_t now);

#endif
