/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The workers, each the poll loop of one lcore.
 *
 * Contract: on live ports, a worker takes no lock, allocates nothing and logs nothing. Only kernel
 * ports cost it system calls: to send, and where they are the only input, to sleep when idle and to
 * wake a sleeper. If all input is files, it takes the control lock to classify. Other threads touch
 * only the constant and the atomic fields, which are sequentially consistent unless they count.
 *
 * There is a ring from each worker to each other, for the packets of a flow that the other owns, or
 * for a port on which the first has no transmit queue. Nobody waits for a ring, so no two workers
 * can wait for each other. A live packet is lost if RING_LIVE_MAX are ahead of it. A file is read
 * only while the rings hold few packets from files, and each has room for all that can then be.
 */
#ifndef APP_WORKERS_H
#define APP_WORKERS_H

#include "instance/instance.h"
#include "instance/waiting_room.h"
#include "mbuf_frames.h"
#include "ports.h"
#include "report/timeline.h"
#include "trace/tracer.h"

#define FILE_PACKETS_FEW 256U

/* Where a packet goes is a verdict, or this plus a worker's number. --nb-cores is below it. */
#define TO_WORKER 128U

/* A packet in a ring has this in its mbuf, in place of the RSS hash. */
union errand {
	struct {
		uint16_t stream; /* that it came in on, by its place among all */
		uint8_t verdict; /* CUCKOOFLOW_HAND_OVER, or the port to relay it to */
		bool is_settled;
	};
	uint32_t word;
};

enum inbox {
	INBOX_EMPTY,
	INBOX_FILLED,
	INBOX_ASLEEP, /* and empty */
};

struct worker {
	/* Constant. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct workers *all;
	uint8_t number;
	unsigned lcore;
	struct cuckooflow_worker *classifier;
	struct tap *tap;
	uint32_t bonds; /* ports that have members, and whose first transmit queue is its own */
	int waker; /* an eventfd, if it may sleep */
	struct rte_ring *rings[CUCKOOFLOW_WORKERS_MAX]; /* from each worker */

	/* Senders fill it and the worker does the rest, by exchanges that order `rings` too. */
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic enum inbox inbox;

	/* Written by the worker. */
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic pthread_t thread; /* 0 until it runs */
	_Atomic uint64_t busy_cycles; /* of the TSC, in rounds that found packets */
	_Atomic uint64_t idle_cycles;
	_Atomic uint64_t tx_failed;
	_Atomic uint64_t tx_oversize;
	_Atomic uint64_t handover_lost;

	/* The worker's own. */
	struct stream *streams;
	bool found_packets; /* in this round */
	uint32_t closed_ports; /* as the gate said at the start of this round */
	uint32_t stalled_ports; /* not worth waiting for, until they take a packet again */
	struct mbuf_frames frames;
	struct waiting_room room; /* of mbufs, each with its stream as its origin */
};

struct workers {
	/* Constant. */
	const struct options *options;
	struct ports *ports;
	struct worker *list;
	unsigned count;
	struct tracer tracer;
	int timestamp_offset; /* of net_pcap's field in the mbuf, if all input is files */
	pthread_t own_thread; /* the one worker's, if the EAL has no worker lcore */

	atomic_bool stop; /* set by the control thread */
	atomic_uint files_left; /* each worker counts its own down */
	atomic_uint stop_steps; /* each worker counts its own up */
	atomic_uint running;

	/* Under the control lock, when all input is files. */
	uint64_t clock_steps;
	struct timeline *timeline; /* NULL without --report */

	/* Written by all workers: those in the rings, and those that were just taken from them. */
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_uint file_packets;
};

/* Whether --nb-cores fits the EAL's lcores and the receive queues. Reports why not. */
bool workers_fit(const struct ports *ports);
/* The NUMA node of the first worker's lcore. */
unsigned workers_node(void);

/* These two report why, if they fail. Free the workers either way. They begin as all zero. */
bool workers_create(struct workers *workers, const struct instance *instance, struct ports *ports);
/* Says on `out` which lcore polls which queue, and what spreads packets over a port's queues. */
bool workers_start(struct workers *workers, FILE *out);
/* Returns once every worker has sent or freed all that it held. */
void workers_stop(struct workers *workers);
void workers_free(struct workers *workers);

/* Adds what the worker itself counts. Any thread may call it. */
void worker_add_stats(const struct worker *worker, struct stats *stats);

/* The rest is for a worker itself, and takes at most the ports' `burst_max` packets. */

int worker_run(void *argument);

/* Classifies packets, and acts on the verdicts. */
void process(struct worker *worker, const struct stream *stream, struct rte_mbuf *mbufs[],
             unsigned count, bool is_settled);
/*
 * The same when all input is files. NULLs follow the packets. If `may_hold`, it leaves those at the
 * end that only later ones can tell from strays. Returns how many it took.
 */
unsigned process_offline(struct worker *worker, struct stream *stream, struct rte_mbuf *mbufs[],
                         unsigned count, bool may_hold);
/* Lets go of the fragments that have waited long enough for their first. */
void process_overdue(struct worker *worker, uint64_t now);

/*
 * Every mbuf given to these two is sent or freed, and a loss counted. `where` is a port,
 * CUCKOOFLOW_DROP or a worker. For CUCKOOFLOW_WAIT, they leave it alone.
 */
void transmit(struct worker *worker, const struct stream *stream, uint8_t where,
              struct rte_mbuf *mbufs[], unsigned count);
void transmit_each(struct worker *worker, const struct stream *stream, uint8_t where[],
                   struct rte_mbuf *mbufs[], unsigned count);

static inline void set_errand(const struct worker *worker, const struct stream *stream,
                              struct rte_mbuf *mbuf, uint8_t verdict, bool is_settled)
{
	const uint16_t place = (uint16_t)(stream - worker->all->ports->streams);

	mbuf->hash.usr = (union errand){{place, verdict, is_settled}}.word;
}

#endif
