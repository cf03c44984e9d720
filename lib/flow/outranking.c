/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/outranking.h"

#define MARKS_SLICE 64U /* bursts */
#define STALE_MARKS_MAX 1000000U

void outranking_note(struct flow_table *table, const struct flow *flow, uint32_t word)
{
	if (table->outranking.words &&
	    (decision_outranks_bans(decision_in(&table->decisions, word, 0)) ||
	     decision_outranks_bans(decision_in(&table->decisions, word, 1))))
		address_marks_add(&table->outranking, flow_stored_key(flow), flow->family);
}

bool outranking_may_touch(struct flow_table *table, const struct prefix *prefix)
{
	size_t configured = table->entries - table->learned;

	/* A mark outlives its flow, so after much coming and going the marks are made anew. */
	if (configured > 0 &&
	    (!table->outranking.words || table->outranking.keys > 2 * configured + STALE_MARKS_MAX))
		address_marks_clear(&table->outranking);
	return configured > 0 && !address_marks_rule_out(&table->outranking, prefix);
}

bool outranking_continue(struct flow_table *table)
{
	struct address_marks *marks = &table->outranking;

	for (unsigned burst = 0; marks->words && !marks->is_complete && burst < MARKS_SLICE;
	     burst++) {
		struct flow_ref refs[CUCKOO_BURST_MAX];
		int count = flow_table_next(table, &marks->cursor, CUCKOO_BURST_MAX, refs);

		for (int i = 0; i < count; i++)
			outranking_note(table, refs[i].flow, relaxed_load(&refs[i].flow->decision));
		marks->is_complete = count < 0;
	}
	return marks->words && !marks->is_complete;
}
