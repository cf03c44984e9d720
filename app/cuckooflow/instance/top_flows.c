/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "base/clock.h"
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

static bool outranks(const struct cuckooflow_flow *flow, struct flow_rate rate,
                     const struct kept_flow *other)
{
	return rate.bytes != other->rate.bytes ? rate.bytes > other->rate.bytes
	                                       : bytes_of(flow) > bytes_of(&other->flow);
}

void top_flows_offer(struct top_flows *top, const struct cuckooflow_flow *flow)
{
	struct flow_rate rate = {0};
	struct kept_flow *kept;
	size_t at;

	if (bytes_of(flow) < top->walk.min_bytes || flow->total.last < top->active_since)
		return;
	if (top->by_rate)
		rate = flow_rate_measure(flow, live_clock());
	if (top->count < top->room) {
		top->ranks[top->count] = &top->places[top->count];
		top->count++;
	} else if (!outranks(flow, rate, top->ranks[top->count - 1])) {
		return;
	}
	kept = top->ranks[top->count - 1];
	for (at = top->count - 1; at > 0 && outranks(flow, rate, top->ranks[at - 1]); at--)
		top->ranks[at] = top->ranks[at - 1];
	top->ranks[at] = kept;
	keep_flow(kept, flow);
	kept->rate = rate;
	/* No flow has carried more in a second than in all. */
	kept = top->ranks[top->count - 1];
	if (top->count == top->room)
		top->walk.min_bytes = (top->by_rate ? kept->rate.bytes : bytes_of(&kept->flow)) + 1;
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

void top_flows_go_by_rate(struct top_flows *top, const struct instance *instance)
{
	top->by_rate = true;
	if (instance->input.is_live)
		top->active_since = top->walk.active_since = live_clock() - FLOW_RECENT;
}

/* A walk that passes quickly over idle flows leaves out the configured ones, so those come next. */
bool top_flows_scan(struct top_flows *top, struct cuckooflow *engine)
{
	if (cuckooflow_walk(engine, &top->walk, ENTRIES_A_SLICE))
		return true;
	if (!top->walk.active_since)
		return false;
	top->walk.active_since = top->walk.cursor = 0;
	top->walk.only_configured = true;
	return true;
}
