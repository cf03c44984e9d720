/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * For each source that a limit applies to, a budget and a count of open connections, in a fixed
 * table. A source keeps its place only while it has a debt or a connection. Past SOURCES_MAX there
 * may be none free, and then it shares one with other such sources, so that it is still limited.
 *
 * Contract: any number of threads may make all calls but the first two at once. They never lock or
 * wait. Counts are exact. If two threads claim a place within the same few nanoseconds, one
 * charge may go to the wrong budget.
 */
#ifndef POLICY_SOURCE_TABLE_H
#define POLICY_SOURCE_TABLE_H

#include "policy/budget.h"

#define SOURCES_MAX (1U << 20)
#define SOURCE_COUNT_MAX 0xffffffU

struct source_table {
	struct source_place *places;
	uint64_t seed;
};

/* Returns false when out of memory. It takes none until a limit uses it. Free it either way. */
bool source_table_init(struct source_table *table, uint64_t seed);
void source_table_free(struct source_table *table);

/* Tells the key's source, which for IPv6 is its /64, apart. `limit` is a hash of the limit. */
uint64_t source_name(const struct source_table *table, uint64_t limit, const struct flow_key *key);
void source_prefetch(const struct source_table *table, uint64_t name);

/* The number of a place, which is never 0. Charge its budget at once, or it may be another's. */
uint32_t source_find(const struct source_table *table, uint64_t name, uint64_t now);
budget_t *source_budget(const struct source_table *table, uint32_t place);

/* Counts a connection, and returns the place to release. 0 if the source has `most` already. */
uint32_t source_hold(const struct source_table *table, uint64_t name, uint64_t now, uint32_t most);
/* 0 is allowed. */
void source_release(const struct source_table *table, uint32_t place);

#endif
