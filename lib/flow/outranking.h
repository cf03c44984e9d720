/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The configured flows that a ban does not stop. Their addresses are marked, so that most bans need
 * no walk of the table to look for them. Control thread only.
 */
#ifndef FLOW_OUTRANKING_H
#define FLOW_OUTRANKING_H

#include "flow/flow_table.h"

/* For a decision that is no transition: whether it is a configured flow's that may send packets. */
static inline bool decision_outranks_bans(uint32_t decision)
{
	return !(decision & DECISION_LEARNED) && decision != DECISION_ABSENT &&
	       decision % DECISION_KINDS != DECISION_DROP;
}

/* False only if no such flow has an address in the prefix. The first call starts the marking. */
bool outranking_may_touch(struct flow_table *table, const struct prefix *prefix);

/* For every decision word that an entry takes. */
void outranking_note(struct flow_table *table, const struct flow *flow, uint32_t word);
/* Marks a slice of the flows that are older than the marks. Returns whether more are left. */
bool outranking_continue(struct flow_table *table);

#endif
