/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The configured flows of both families, with their decisions and counts.
 *
 * Contract: workers look flows up in `stores` while they are online in `grace`, and a hit may be
 * absent in their generation. All else is the control thread's, for which a flow stays valid
 * until it is removed. A worker is online only while it classifies a burst, during which it never
 * waits, so nothing else that its thread does can hold up a grace period.
 */
#ifndef FLOW_FLOW_TABLE_H
#define FLOW_FLOW_TABLE_H

#include <rte_rcu_qsbr.h>

#include "flow/counters.h"
#include "flow/decisions.h"
#include "flow/outranking.h"

#define RETIRED_FLOWS_MAX 2048U

struct flow_table_config {
	const struct store_kind *kind;
	size_t capacity;
	size_t limit; /* on the flows in force. For rte_hash it is the capacity */
	size_t expected[FAMILY_COUNT]; /* the part of the capacity whose family is known */
	const struct cuckooflow_config *given;
	const struct decap *decap;
	int node;
	/* Gets a removed flow once its counts are final. May be NULL. */
	void (*on_end)(void *context, struct flow *flow, enum cuckooflow_reason reason);
	void *context;
};

struct flow_table {
	/* Constant. */
	struct flow_table_config config;
	struct cuckoo_table *stores[FAMILY_COUNT];
	struct rte_rcu_qsbr *grace;

	/* Written by the control thread, relaxed. */
	_Atomic size_t entries;
	_Atomic size_t tunnels; /* of those, the ones that may be a tunnel's */

	/* Workers use parts of these, as their headers say. */
	_Alignas(64) struct decisions decisions;
	_Alignas(64) struct flow_counters counters;

	/* Control thread only. */
	uint32_t generation; /* the one in force: see decisions.h */
	bool pins_commands;
	size_t absent[2]; /* entries whose flow is not there in even, and in odd generations */
	struct outranking outranking;
	uint64_t reclaimed; /* the sum of the marks of the stores and the decisions */
	unsigned retired_count;
	struct {
		struct flow *flow;
		enum cuckooflow_reason reason;
	} retired[RETIRED_FLOWS_MAX];
};

/* What to give a flow. */
struct flow_settings {
	const struct cuckooflow_action *action; /* NULL keeps it, unless the flow is new */
	const char *label; /* NULL keeps it, and "" removes it */
	enum cuckooflow_origin origin;
};

/* Entries are numbered below this: the old flows and the new of a changeover, and retired ones. */
static inline size_t flow_table_numbers(size_t max_flows)
{
	return 2 * (max_flows + RETIRED_FLOWS_MAX);
}

/* The table starts as zero. Returns false when out of memory. Free it either way. */
bool flow_table_init(struct flow_table *table, const struct flow_table_config *config);
void flow_table_free(struct flow_table *table);

/* In the generation in force, or `ahead` by 1 in the other. It may be DECISION_ABSENT. */
static inline uint32_t flow_table_decision(const struct flow_table *table, const struct flow *flow,
                                           unsigned ahead)
{
	return decision_in(&table->decisions, relaxed_load(&flow->decision),
	                   table->generation + ahead);
}

/* Either direction of a two-way flow finds it. NULL if there is none. */
struct flow *flow_table_find(const struct flow_table *table, const struct flow_key *key);
/* Loads the buckets of up to CUCKOO_BURST_MAX stored keys together, before they are needed. */
void flow_table_prefetch(const struct flow_table *table, const struct flow_key *const keys[],
                         unsigned count);

/* Adds a flow, or updates it and keeps its counts. Fails with -ENOSPC or -ENOMEM. */
int flow_table_set(struct flow_table *table, const struct flow_key *key,
                   const struct flow_settings *settings, struct flow **flow);

/* Gives the decision that the settings make of `old`, as decision_make() does. */
int flow_table_amend(struct flow_table *table, const struct flow_key *key, uint32_t old,
                     const struct flow_settings *settings, uint32_t *word);

/*
 * For changeovers, which need the old flows and the new side by side:
 * - stage() adds a flow that is there only in the next generation, whatever the limit;
 * - decide() gives a flow its decision in force and that of the other generation. It can fail, with
 *   -ENOMEM, only if they differ.
 */
int flow_table_stage(struct flow_table *table, const struct flow_key *key, uint32_t decision,
                     struct flow **flow);
int flow_table_decide(struct flow_table *table, struct flow *flow, uint32_t in_force,
                      uint32_t other);

/* Unlinks a flow. It ends once no worker can hold it. */
void flow_table_remove(struct flow_table *table, struct flow *flow, enum cuckooflow_reason reason);

/* Returns once every worker has let go of what it held, and will see all earlier stores. */
void grace_wait(struct rte_rcu_qsbr *grace);
/* The same, and it then ends the flows that were removed. */
void flow_table_synchronize(struct flow_table *table);
/* Goes on with any growth, and synchronizes if that is due. Returns whether growth is left. */
bool flow_table_maintain(struct flow_table *table);

/*
 * Visits the entries, absent flows too, among the next `count` numbers, and returns whether there
 * are more. A cursor starts as 0. A visit may remove its own flow.
 */
bool flow_table_walk(const struct flow_table *table, uint64_t *cursor, size_t count,
                     void (*visit)(void *context, struct flow *flow), void *context);

static inline size_t flow_table_count(const struct flow_table *table)
{
	return table->entries - table->absent[table->generation % 2];
}

/* Adds its part. */
void flow_table_stats(const struct flow_table *table, struct cuckooflow_stats *stats);

#endif
