/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What lies behind the engine's handles.
 *
 * Contract: that of <cuckooflow.h>. A worker reads the parts marked constant, the generation in
 * force, the bans and the configured flows. It writes only to itself, to its shard, to its own
 * counts by rule and sketches, to budgets, and to configured flows' counts and connection states.
 */
#ifndef ENGINE_INTERNAL_H
#define ENGINE_INTERNAL_H

#include "engine/generation.h"
#include "engine/mitigation_set.h"
#include "flow/ageing.h"
#include "flow/prefilter_choice.h"
#include "flow/shards.h"
#include "policy/action.h"
#include "policy/ban_set.h"

/* A caller's configuration, checked, and with its defaults filled in. */
struct engine_config {
	struct cuckooflow_config given; /* its texts are not kept */
	struct cuckooflow_action flow_action;
	struct cuckooflow_action default_action;
	struct cuckooflow_action non_ip_action;
	struct cuckooflow_action malformed_action;
	struct key_options key_options;
	struct decap decap;
	int node;
};

enum outcome {
	OUTCOME_HIT,
	OUTCOME_MISS,
	OUTCOME_NON_IP,
	OUTCOME_MALFORMED,
	OUTCOMES
};

enum verdict {
	VERDICT_PASSED,
	VERDICT_FORWARDED,
	VERDICT_DROPPED,
	VERDICTS
};

#define DROP_RING_SIZE 64U

/* Each end releases its own index, and acquires the other's. */
struct drop_ring {
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t head; /* the worker's */
	_Atomic uint64_t tail; /* the control thread's */
	struct cuckooflow_drop slots[DROP_RING_SIZE];
};

struct cuckooflow_worker {
	/* Constant. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct cuckooflow *engine;
	struct flow_counter counter;
	struct sampler *sampler; /* NULL unless floods are watched for */
	unsigned number;
	bool is_offline;
	bool is_witness; /* see floods_witness() */

	/* The worker's own. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct packet_parser parser;
	struct prefilter_choice prefilter;

	/*
	 * Written by the worker, relaxed. Each packet is in one cell of the matrix, so the sums by
	 * outcome and by verdict agree in every snapshot, with no lock.
	 */
	_Atomic uint64_t packets[OUTCOMES][VERDICTS];
	struct tally tally;

	struct drop_ring drops;

	/* The worker's own: the numbers of datagrams whose first it dropped, by their low bits. */
	uint32_t dropped_datagrams[FRAGMENT_CACHE_SIZE];
};

/* See changeover.c. */
struct changeover {
	struct cuckooflow_change *change; /* NULL unless one is under way */
	int error;
	unsigned phase;
	uint64_t cursor; /* over the rows, or over the table */
	bool *deferred; /* for each row, whether it found no room before the switch; or NULL */
	uint32_t *heirs; /* of a reload: see generation.h */
	size_t configured; /* flows, after the switch */
};

struct cuckooflow {
	/* Constant. */
	struct engine_config config;
	struct cuckooflow_worker *workers;
	struct source_table sources;
	struct talkers *talkers; /* NULL unless they are counted */

	/* Released in changeover.c and engine_begin_epoch(); they pair with classify_burst(). */
	const struct generation *_Atomic generation;
	_Atomic uint32_t commands; /* that have begun an epoch */
	struct generation generations[2]; /* by the parity of their number */

	struct flow_table table;
	struct ban_set bans;
	struct shards shards;
	struct mitigations mitigations;

	/* Control thread only. */
	struct ageing ageing;
	struct deadlines ban_deadlines; /* in uptime: see ageing_expiry() */
	struct floods *floods; /* NULL unless they are watched for */
	uint64_t floods_due; /* the time of their next tick */
	struct changeover changeover;
	struct cuckooflow_policy *first_policy; /* until the start */
	bool finished;
	unsigned drop_turn;
	uint64_t tunnels_unasked;
	struct decap usual_tunnels; /* those that are looked for, with any that were asked for */
	struct decap fuller_decap;

	/* What the calls return. */
	struct cuckooflow_flow flow;
	struct cuckooflow_decider explanation;
	struct cuckooflow_ban ban;
	struct cuckooflow_drop drop;
	struct cuckooflow_stats stats;
	char decap_text[DECAP_TEXT_SIZE];
};

/* The control thread's view: the one in force, or `ahead` by 1, the other. */
static inline struct generation *engine_generation(struct cuckooflow *engine, unsigned ahead)
{
	return &engine->generations[(engine->table.generation + ahead) % 2];
}

/* It rises whenever something changes that may decide learned flows otherwise. */
static inline uint32_t engine_epoch(const struct cuckooflow *engine,
                                    const struct generation *generation)
{
	return generation->number + atomic_load_explicit(&engine->commands, memory_order_acquire);
}

/* Workers see it after the next grace period. */
static inline void engine_begin_epoch(struct cuckooflow *engine)
{
	atomic_store_explicit(&engine->commands, relaxed_load(&engine->commands) + 1,
	                      memory_order_release);
}

/* As the tables have it. */
static inline struct flow_key engine_stored_key(const struct cuckooflow *engine,
                                                const struct flow_key *key)
{
	return engine->config.given.bidirectional ? flow_key_canonical(key) : *key;
}

/* Gives the engine shards, if it has none. Returns false when out of memory. */
bool engine_make_shards(struct cuckooflow *engine);
/* Looks for floods, and ends mitigations. */
void engine_watch_until(struct cuckooflow *engine, uint64_t clock);
void engine_age_until(struct cuckooflow *engine, uint64_t clock);
/* The control thread's work that does not depend on the time. Returns whether more is waiting. */
bool engine_maintain(struct cuckooflow *engine);

/* Offline: moves the clock on, and ends what is due by then in the order of its deadlines. */
static inline void engine_catch_up(struct cuckooflow *engine, uint64_t clock)
{
	if (unlikely(!engine->ageing.started))
		ageing_set_clock(&engine->ageing, clock);
	engine->ageing.now = clock = RTE_MAX(engine->ageing.now, clock);
	if (unlikely(RTE_MIN(engine->floods_due, engine->mitigations.due) <= clock))
		engine_watch_until(engine, clock);
	if (deadlines_soonest(&engine->ageing.deadlines) <= clock ||
	    (engine->shards.count > 0 &&
	     deadlines_soonest(&engine->shards.each->shard.deadlines) <= clock))
		engine_age_until(engine, clock);
}

/* An offline engine's clock moves only with its packets. */
static inline void engine_read_clock(struct cuckooflow *engine)
{
	if (engine->config.given.clock)
		ageing_set_clock(&engine->ageing, engine->config.given.clock());
}

#endif
