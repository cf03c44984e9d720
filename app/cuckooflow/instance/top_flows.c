/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "instance.h"

#define ENTRIES_A_SLICE 16384U

static uint64_t bytes_of(const struct cuckooflow_flow *flow)
{
	return flow->total.bytes + flow->total.rev_bytes;
}

void keep_flow(struct kept_flow *kept, const struct cuckooflow_flow *flow)
{
	kept->flow = *flow;
	kept->flow.label = memcpy(kept->label, flow->label, strlen(flow->label) + 1);
}

void top_flows_offer(struct top_flows *top, const struct cuckooflow_flow *flow)
{
	struct kept_flow *kept;
	size_t at;

	if (bytes_of(flow) < top->walk.min_bytes)
		return;
	if (top->count < top->room) {
		top->ranks[top->count] = &top->places[top->count];
		top->count++;
	}
	kept = top->ranks[top->count - 1];
	for (at = top->count - 1; at > 0 && bytes_of(&top->ranks[at - 1]->flow) < bytes_of(flow);
	     at--)
		top->ranks[at] = top->ranks[at - 1];
	top->ranks[at] = kept;
	keep_flow(kept, flow);
	if (top->count == top->room)
		top->walk.min_bytes = bytes_of(&top->ranks[top->count - 1]->flow) + 1;
}

static void visit(void *top, const struct cuckooflow_flow *flow)
{
	top_flows_offer(top, flow);
}

struct top_flows *top_flows_create(size_t room)
{
	struct top_flows *top =
		malloc(sizeof(*top) + room * (sizeof(*top->places) + sizeof(void *)));

	if (top)
		*top = (struct top_flows){.walk = {sizeof(top->walk), visit, top, .min_bytes = 1},
		                          .room = room,
		                          .ranks = (struct kept_flow **)&top->places[room]};
	return top;
}

bool top_flows_scan(struct top_flows *top, struct cuckooflow *engine)
{
	return cuckooflow_walk(engine, &top->walk, ENTRIES_A_SLICE);
}
