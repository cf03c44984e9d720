/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The configured flows that a ban does not stop. Their addresses are marked, so that most bans need
 * no walk of the table to look for them. Control thread only.
 */
#ifndef FLOW_OUTRANKING_H
#define FLOW_OUTRANKING_H

#include "flow/address_marks.h"
#include "flow/decisions.h"
#include "flow/flow.h"

/* For a decision that is no transition: whether it may send packets. */
static inline bool decision_outranks_bans(uint32_t decision)
{
	return decision != DECISION_ABSENT && decision % DECISION_KINDS != DECISION_DROP;
}

/*
 * False only if none of the `configured` flows is such a one with an address in the prefix. The
 * first call starts the marks, which the table then fills.
 */
bool outranking_may_touch(struct address_marks *marks, size_t configured,
                          const struct prefix *prefix);
/* For every decision word that an entry takes, or has when the marks start. */
void outranking_note(struct address_marks *marks, const struct decisions *decisions,
                     const struct flow *flow, uint32_t word);

#endif
