/* SPDX-License-Identifier: BSD-3-Clause */
/* The flows that carried the most bytes. Control thread only. */
#ifndef FLOW_TOP_FLOWS_H
#define FLOW_TOP_FLOWS_H

#include "flow/record.h"
#include "formats/flow_list.h"

struct flow_table;

struct top_flow {
	struct flow_record record; /* its label is only valid through top_flow_record() */
	char label[LABEL_BYTES_MAX + 1];
};

/* Start with `count` at 0. */
struct top_flows {
	struct top_flow *places; /* most bytes first */
	size_t room;
	size_t count;
};

/* Whether a flow with this many bytes, in both directions, would get a place. */
bool top_flows_admit(const struct top_flows *top, uint64_t bytes);
void top_flows_offer(struct top_flows *top, const struct flow_record *totals);
/* Offers every flow in the table. */
void top_flows_scan(struct top_flows *top, const struct flow_table *table);

struct flow_record top_flow_record(const struct top_flow *place);

#endif
