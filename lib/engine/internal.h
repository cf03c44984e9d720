/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What lies behind the engine's handles.
 *
 * Contract: that of <cuckooflow.h>. A worker reads the parts marked constant, the generation in
 * force, the bans and the flow table. It writes only to itself, to its ring, to its own counts by
 * rule and sketches, to budgets, and to the flows' counts and connection states.
 */
#ifndef ENGINE_INTERNAL_H
#define ENGINE_INTERNAL_H

#include <rte_ring.h>

#include "engine/config.h"
#include "engine/generation.h"
#include "engine/hold_queue.h"
#include "flow/ageing.h"
#include "flow/prefilter_choice.h"
#include "packet/burst.h"
#include "policy/ban_set.h"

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

/* A packet that missed, on its way to be learned. */
struct miss {
	struct flow_key key; /* as the table has it */
	uint64_t time;
	uint32_t bytes;
	uint32_t answer; /* of the policy */
	uint32_t generation; /* that gave the answer */
	uint32_t ticket; /* in the worker's hold queue, if it has one */
	uint8_t tcp_flags;
	uint8_t port; /* as rules see it */
	uint8_t ingress; /* as a flow has it */
	bool reversed; /* the packet goes against the key */
	bool portless;
	bool flagless;
	bool supersedes; /* its flow was there, but had been superseded */
};

struct cuckooflow_worker {
	/* Constant. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct cuckooflow *engine;
	unsigned (*classify)(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
	                     uint8_t verdicts[]);
	struct rte_ring *misses; /* to the control thread; NULL unless it learns live */
	struct flow_counter counter;
	unsigned number;

	/* The worker's own. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct packet_parser parser;
	struct prefilter_choice prefilter;
	struct hold_queue hold; /* its `packets` are NULL unless the engine is live and stateful */

	/*
	 * Written by the worker, relaxed. Each packet is in one cell of the matrix, so the sums by
	 * outcome and by verdict agree in every snapshot, with no lock.
	 */
	_Atomic uint64_t packets[OUTCOMES][VERDICTS];
	_Atomic uint64_t bytes;
	_Atomic uint64_t forwarded_bytes;
	_Atomic uint64_t dropped_bytes;
	_Atomic uint64_t rate_limited;
	_Atomic uint64_t fragments_unmatched;
	_Atomic uint64_t prefilter_rejected;
	_Atomic uint64_t prefilter_false_positives;
	_Atomic uint64_t learn_refused;
	_Atomic uint64_t tunnels_opened;
	_Atomic uint64_t tunnels_shut;
};

/* See changeover.c. */
struct changeover {
	struct cuckooflow_change *change; /* NULL unless one is under way */
	int error;
	unsigned phase;
	uint64_t cursor; /* over the rows, or over the table */
	bool *deferred; /* for each row, whether it found no room before the switch; or NULL */
	uint32_t *heirs; /* of a reload: see deciders.h */
	size_t configured; /* flows that are not learned, after the switch */
};

struct cuckooflow {
	/* Constant. */
	struct engine_config config;
	struct cuckooflow_worker *workers;
	struct source_budgets *source_budgets;
	struct talkers *talkers; /* NULL unless they are counted */

	/* Released by the control thread in changeover.c; pairs with classify_live(). */
	const struct generation *_Atomic generation;
	struct generation generations[2]; /* by the parity of their number */

	struct flow_table table;
	struct ban_set bans;

	/* Control thread only. */
	struct ageing ageing;
	struct deadlines ban_deadlines[FAMILY_COUNT];
	bool bans_are_dated; /* before the clock starts, their deadlines count from 0 */
	struct changeover changeover;
	struct cuckooflow_policy *first_policy; /* until the start */
	bool finished;
	uint64_t learned;
	uint64_t refused;
	uint64_t refused_full;
	uint64_t tunnels_unasked;
	struct decap usual_tunnels; /* those that are looked for, with any that were asked for */
	struct decap fuller_decap;

	/* What the calls return. */
	struct cuckooflow_flow flow;
	struct cuckooflow_decider explanation;
	struct cuckooflow_ban ban;
	struct cuckooflow_stats stats;
	char decap_text[DECAP_TEXT_SIZE];
};

/* The control thread's view: the one in force, or `ahead` by 1, the other. */
static inline struct generation *engine_generation(struct cuckooflow *engine, unsigned ahead)
{
	return &engine->generations[(engine->table.generation + ahead) % 2];
}

/* A learned flow that becomes a configured one keeps what the settings do not give. */
static inline void engine_inherit(struct cuckooflow *engine, const struct flow *flow,
                                  struct flow_settings *settings)
{
	uint32_t decision = flow ? flow_table_decision(&engine->table, flow, 0) : DECISION_ABSENT;

	if (decision & DECISION_LEARNED) {
		const struct rule *rule = generation_rule(engine_generation(engine, 0), decision);

		settings->action = settings->action ? settings->action : &rule->action;
		settings->label = settings->label ? settings->label : rule->label;
	}
}

/* An offline engine's clock moves only with its packets. */
static inline void engine_read_clock(struct cuckooflow *engine)
{
	if (engine->config.given.clock)
		ageing_set_clock(&engine->ageing, engine->config.given.clock());
}

/* For a statistic that has one writer. */
static inline void statistic_add(_Atomic uint64_t *statistic, uint64_t amount)
{
	relaxed_store(statistic, relaxed_load(statistic) + amount);
}

#endif
