/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which worker polls which receive queue, and how its packets reach each port.
 *
 * Contract: the plan is constant once made. A queue, receive or transmit, is used by one worker
 * only. Where an outlet leads to another worker's queue, that worker relays the packets from a
 * ring of the outlet's own, so no queue needs a lock however few there are.
 */
#ifndef APP_STREAMS_H
#define APP_STREAMS_H

#include "port.h"

#define RELAY_RING_SIZE 256U

struct route {
	uint16_t port;
	uint16_t queue;
	uint16_t segments_max;
	unsigned owner; /* the worker that sends on that queue */
	bool lossless; /* its packets come from a file, and would rather wait than be lost */
	struct kernel_queue *kernel; /* NULL unless it is a kernel port */
	struct rte_ring *relay; /* NULL if that is the outlet's own worker */
};

/* How one worker sends the packets of a stream, or those that were handed over to it. */
struct outlet {
	unsigned burst_max; /* the most packets to classify and send together */
	struct route routes[CUCKOOFLOW_PORTS_MAX]; /* by port number */
};

struct stream {
	const struct port *port;
	uint16_t queue;
	unsigned worker;
	enum cuckooflow_link link;
	bool is_file; /* so it comes to an end */
	struct kernel_queue *kernel; /* NULL unless it is a kernel port */
	const struct outlet *outlet;
};

struct streams {
	struct port_gate *gate;
	struct stream *list;
	unsigned count;
	struct outlet *outlets; /* one for each stream, and then see streams_handover_outlet() */
	unsigned outlet_count;
	unsigned workers;
	unsigned relays;
	unsigned files;
	bool all_files; /* no stream brings packets of the present */
	bool may_sleep; /* only kernel ports bring packets, and they can wake a worker */
	bool hands_over; /* workers may own flows, and so get packets from each other */
};

/* Returns false when out of memory. Free the plan either way. */
bool streams_plan(struct streams *streams, struct ports *ports, const struct options *options);
void streams_free(struct streams *streams);

/* For the packets of a stream that were handed over to that worker. */
static inline const struct outlet *
streams_handover_outlet(const struct streams *streams, const struct stream *stream, unsigned worker)
{
	return &streams->outlets[streams->count + stream->is_file * streams->workers + worker];
}

/* For one producer and one consumer. NULL when out of memory; free() frees it. */
struct rte_ring *ring_between_workers(unsigned size, unsigned element_size);

#endif
