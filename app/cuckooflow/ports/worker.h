/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker: the poll loop of one lcore.
 *
 * Contract: on live ports, worker_run() takes no lock, allocates nothing and logs nothing. Only
 * kernel ports cost it system calls: to send, and where they are the only input, to sleep when idle
 * and to wake a sleeper. If all input is files, it takes the control lock to classify. Other
 * threads touch only the constant and the atomic fields.
 */
#ifndef APP_WORKER_H
#define APP_WORKER_H

#include <poll.h>
#include <pthread.h>

#include "capture/clock_steps.h"
#include "handover.h"
#include "instance/waiting_room.h"
#include "mbuf_frames.h"
#include "report/timeline.h"
#include "stats/stats.h"
#include "trace/tracer.h"
#include "transmit.h"

#define POLL_BURST_MAX 512U

/* What the workers and the control thread tell each other. All sequentially consistent. */
struct worker_signals {
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_bool stop; /* set by the control thread */
	atomic_uint files_left; /* each worker counts its own down */
	atomic_uint stop_steps; /* each worker counts its own up */
	atomic_uint running;
};

/* How far a worker has come in a file, when all input is files. */
struct file_progress {
	struct capture_clock clock;
	uint64_t packets;
	/* These wait for later packets, which tell whether the first is a stray. */
	struct rte_mbuf *held[CLOCK_LOOKAHEAD_MAX];
	unsigned held_count;
};

struct worker {
	/* Constant. */
	_Alignas(RTE_CACHE_LINE_SIZE) unsigned number;
	unsigned lcore;
	const struct options *options;
	struct cuckooflow_worker *classifier;
	struct worker *all; /* by number */
	struct worker_signals *signals;
	struct port_gate *gate;
	struct handover *handover;
	struct tap *tap;
	struct pollfd *wakers; /* an eventfd, then each stream's socket; NULL if it never sleeps */
	uint16_t burst; /* on live ports */
	bool is_offline;
	int timestamp_offset; /* of net_pcap's field in the mbuf, if it is offline */
	struct clock_warnings *clock_warnings; /* shared, under the control lock */
	struct timeline *timeline; /* the same, for files; NULL without --report */

	/* Set by the worker, and cleared by it or by the one that wakes it. */
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_bool is_asleep;

	/* Written by the worker: `thread` first, then `started`. */
	_Alignas(RTE_CACHE_LINE_SIZE) pthread_t thread;
	atomic_bool started;

	/* Written by the worker, relaxed: TSC cycles in rounds that found packets, and in the rest.
	 */
	_Atomic uint64_t busy_cycles;
	_Atomic uint64_t idle_cycles;
	_Atomic uint64_t handover_lost; /* the same; packets that found another's ring full */

	/* The worker's own. */
	bool found_packets; /* in this round */
	uint64_t sleep_at; /* in TSC cycles, unless it finds packets before */
	const struct stream **streams; /* those that have not ended */
	struct file_progress *progress; /* for each of those */
	unsigned stream_count;
	struct transmitter transmitter;
	struct mbuf_frames frames;
	struct waiting_room room; /* of mbufs, each with its stream as its origin */
};

int worker_run(void *argument);

/* Adds what the worker itself counts. Any thread may call it. */
void worker_add_stats(const struct worker *worker, struct stats *stats);

/* process.c, for the worker itself */

void process_received(struct worker *worker, const struct stream *stream, struct rte_mbuf *mbufs[],
                      unsigned count);
void process_handed_over(struct worker *worker, unsigned sender);
/* Lets go of the fragments that have waited long enough for their first. */
void process_overdue(struct worker *worker, uint64_t now);

/* When all input is files: how many packets can be told from strays with no more than these. */
unsigned count_settled(const struct worker *worker, struct capture_clock clock,
                       struct rte_mbuf *const mbufs[], unsigned count);
/* For up to CUCKOOFLOW_BURST_MAX of those. Two more of the file, or NULLs, follow them. */
void process_offline(struct worker *worker, unsigned place, struct rte_mbuf *mbufs[],
                     unsigned count);

#endif
