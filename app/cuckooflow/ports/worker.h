/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker: the poll loop of one lcore.
 *
 * Contract: worker_run() takes no lock, allocates nothing, logs nothing and makes no system call
 * of its own, but for the waiting that mailbox.h allows on files. It is reader `number` of the flow
 * table, and reports a quiescent state after every round of its queues. Other threads touch only
 * the atomic fields.
 */
#ifndef APP_WORKER_H
#define APP_WORKER_H

#include <pthread.h>

#include "engine/classifier.h"
#include "streams.h"

#define POLL_BURST_MAX 512U

/* What the workers and the control thread tell each other. All sequentially consistent. */
struct crew_signals {
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_bool stop; /* set by the control thread */
	atomic_uint files_left; /* each worker counts its own down */
	atomic_uint receiving; /* workers that may still hand packets over */
	atomic_uint running;
};

struct worker {
	/* Constant. */
	_Alignas(RTE_CACHE_LINE_SIZE) unsigned number;
	unsigned lcore;
	const struct options *options;
	struct classifier *classifier;
	struct rte_rcu_qsbr *grace;
	struct crew_signals *signals;
	int timestamp_offset; /* of net_pcap's field in the mbuf; negative on the live clock */
	const struct route **handoffs; /* other workers' routes to this one's queues */
	unsigned handoff_count;

	/* Written by the worker: `thread` first, then `started`. */
	pthread_t thread;
	atomic_bool started;

	/* The worker's own. */
	const struct stream **streams; /* those that have not ended */
	unsigned stream_count;
	uint32_t stalled_ports; /* not worth waiting for, until they take a packet again */
	uint64_t clock;
	struct batch batch;
	uint8_t joined_headers[HEADER_BYTES_MAX];
};

int worker_run(void *argument);

#endif
