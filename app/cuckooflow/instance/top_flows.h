/* SPDX-License-Identifier: BSD-3-Clause */
/* The flows that carried the most bytes. Control thread only. */
#ifndef APP_TOP_FLOWS_H
#define APP_TOP_FLOWS_H

#include <cuckooflow.h>

#include "text/text.h"

/* A copy that owns its label. */
struct kept_flow {
	struct cuckooflow_flow flow;
	char label[LABEL_BYTES_MAX + 1];
};

struct top_flows {
	struct cuckooflow_walk walk; /* its `min_bytes` is what a flow needs to get a place */
	size_t room;
	size_t count;
	struct kept_flow **ranks; /* most bytes first */
	struct kept_flow places[];
};

/* NULL when out of memory. Release it with free(). */
struct top_flows *top_flows_create(size_t room);
void top_flows_offer(struct top_flows *top, const struct cuckooflow_flow *flow);
/* Offers the next slice of the engine's flows. Returns whether there are more. */
bool top_flows_scan(struct top_flows *top, struct cuckooflow *engine);

#endif
