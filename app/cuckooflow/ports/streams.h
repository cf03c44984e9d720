/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which worker polls which receive queue, and how its packets reach each port.
 *
 * Contract: the plan is constant once made. A queue, receive or transmit, is used by one worker
 * only. Where a stream must send on another worker's queue, it hands the packets over through a
 * ring of its own, so no queue needs a lock however few there are.
 */
#ifndef APP_STREAMS_H
#define APP_STREAMS_H

#include "port.h"

#define HANDOFF_RING_SIZE 256U

struct route {
	uint16_t port;
	uint16_t queue;
	uint16_t segments_max;
	unsigned owner; /* the worker that sends on that queue */
	bool lossless; /* its packets come from a file, and would rather wait than be lost */
	struct rte_ring *handoff; /* NULL if that is the stream's own worker */
};

struct stream {
	const struct port *port;
	uint16_t queue;
	unsigned worker;
	enum cuckooflow_link link;
	bool is_file; /* so it comes to an end */
	unsigned burst_max; /* the most packets to classify and send together */
	struct route routes[CUCKOOFLOW_PORTS_MAX]; /* by port number */
};

struct streams {
	struct port_gate *gate;
	struct stream *list;
	unsigned count;
	unsigned handoffs;
	unsigned files;
	bool all_files; /* no stream brings packets of the present */
};

/* Returns false when out of memory. Free the plan either way. */
bool streams_plan(struct streams *streams, struct ports *ports, unsigned workers);
void streams_free(struct streams *streams);

#endif
