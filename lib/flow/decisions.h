/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A decision is an action with a label. An entry names its decision by a word: a number, above a
 * bit for learned flows and two that give the verdict itself where that is simply pass or drop.
 *
 * A learned flow's number is a decider of its generation's policy. Other decisions are stored here.
 * Flows that have the same one share it, and it is freed when the last of them goes. A rate
 * limit is never shared, since its budget is one flow's.
 *
 * During a changeover, an entry may instead name a transition, which holds one decision for the
 * generation in force and one for the other. DECISION_ABSENT there means that the flow is not in
 * the table in that generation.
 *
 * Contract: a worker may call the inline functions on a word that flow_decision() gave it, until it
 * goes offline. The others are the control thread's. A number is reused only after `table`
 * has been reclaimed, which must follow a grace period.
 */
#ifndef FLOW_DECISIONS_H
#define FLOW_DECISIONS_H

#include "flow/sparse_array.h"
#include "flow/store.h"
#include "policy/budget.h"

/* The two low bits. As whole words, the first two need no storage, and have no label. */
enum {
	DECISION_PASS,
	DECISION_DROP,
	DECISION_OTHER,
	DECISION_TRANSITION,
	DECISION_KINDS,
};

#define DECISION_LEARNED 4U
#define DECISION_NUMBER_SHIFT 3U
#define DECISION_ABSENT ((uint32_t)DECISION_OTHER)
#define DECISIONS_MAX 125000000U

/* All that workers read of a decision. */
union decision_content {
	struct cuckooflow_action action;
	uint32_t by_generation[2]; /* even and odd */
};

struct decision_cell {
	union decision_content content;
	budget_t budget; /* of a limit; workers write it */
};

struct decisions {
	struct sparse_array contents; /* by number; written before the word is released */

	/* Control thread only. */
	struct cuckoo_table *table;
	size_t label_bytes;
};

/* Free them either way; all zero is allowed. */
bool decisions_init(struct decisions *decisions);
void decisions_free(struct decisions *decisions);

/* These two give a word that the caller holds, or fail with -ENOMEM and leave `*word` alone. */
int decision_make(struct decisions *decisions, struct cuckooflow_action action, const char *label,
                  const struct flow_key *key, uint32_t *word);
/* If the two are the same, there is no need of a transition. */
int decision_make_transition(struct decisions *decisions, const uint32_t by_generation[2],
                             uint32_t *word);

void decision_hold(struct decisions *decisions, uint32_t word);
void decision_release(struct decisions *decisions, uint32_t word);
/* Valid while the decision is held. */
const char *decision_label(const struct decisions *decisions, uint32_t word);

static inline uint32_t decision_number(uint32_t word)
{
	return word >> DECISION_NUMBER_SHIFT;
}

static inline unsigned decision_kind_of(const struct cuckooflow_action *action)
{
	if (action->bound || action->ports)
		return DECISION_OTHER;
	return action->kind == CUCKOOFLOW_ACTION_PASS ? DECISION_PASS : DECISION_DROP;
}

/* For a decision that is no transition: whether it may send packets. */
static inline bool decision_outranks_bans(uint32_t decision)
{
	return decision != DECISION_ABSENT && decision % DECISION_KINDS != DECISION_DROP;
}

static inline struct decision_cell *decision_cell(const struct decisions *decisions, uint32_t word)
{
	return sparse_array_at(&decisions->contents, decision_number(word));
}

/* The result is no transition, but may be DECISION_ABSENT. */
static inline uint32_t decision_in(const struct decisions *decisions, uint32_t word,
                                   uint32_t generation)
{
	if (word % DECISION_KINDS != DECISION_TRANSITION)
		return word;
	return decision_cell(decisions, word)->content.by_generation[generation % 2];
}

/* For what decision_in() gave, unless that is DECISION_ABSENT or learned. */
static inline struct cuckooflow_action decision_action(const struct decisions *decisions,
                                                       uint32_t word)
{
	if (word % DECISION_KINDS == DECISION_OTHER)
		return decision_cell(decisions, word)->content.action;
	return (struct cuckooflow_action){.kind = word % DECISION_KINDS == DECISION_DROP
	                                                  ? CUCKOOFLOW_ACTION_DROP
	                                                  : CUCKOOFLOW_ACTION_PASS};
}

#endif
