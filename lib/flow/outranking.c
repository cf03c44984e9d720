/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/outranking.h"

#define STALE_MARKS_MAX 1000000U

bool outranking_may_touch(struct address_marks *marks, size_t configured,
                          const struct prefix *prefix)
{
	/* A mark outlives its flow, so after much coming and going the marks are made anew. */
	if (configured > 0 && (!marks->words || marks->keys > 2 * configured + STALE_MARKS_MAX))
		address_marks_clear(marks);
	return configured > 0 && !address_marks_rule_out(marks, prefix);
}

void outranking_note(struct address_marks *marks, const struct decisions *decisions,
                     const struct flow *flow, uint32_t word)
{
	if (marks->words && (decision_outranks_bans(decision_in(decisions, word, 0)) ||
	                     decision_outranks_bans(decision_in(decisions, word, 1))))
		address_marks_add(marks, flow_stored_key(flow), flow->family);
}
