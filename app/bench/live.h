/* SPDX-License-Identifier: BSD-3-Clause */
/* Live engines with no ports, and the senders that stand in for their workers. */
#ifndef BENCH_LIVE_H
#define BENCH_LIVE_H

#include <cuckooflow.h>
#include <pthread.h>
#include <stdatomic.h>

#include "traffic.h"

/* Either may be NULL. `flows` names a scratch file, and `rules` is the text of a rules file. */
struct cuckooflow_policy *live_policy(struct cuckooflow_config config, const char *flows,
                                      const char *rules);
/* Started, with that policy. The configuration needs no size or clock. */
struct cuckooflow *live_engine(struct cuckooflow_config config, const char *flows,
                               const char *rules);

/* It belongs to one thread: its own between sender_start() and sender_stop(). */
struct sender {
	_Alignas(64) uint8_t bytes[CUCKOOFLOW_BURST_MAX][TRAFFIC_FRAME_MAX];
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow *engine;
	unsigned worker;
	uint32_t next; /* the flows numbered below this have begun */
	uint64_t random;

	void (*send)(void *sender, size_t count);
	pthread_t thread;
	atomic_bool stopping; /* written by the control thread */
};

/* Its burst starts as plain UDP frames, which a kind of traffic rewrites in place. */
void sender_init(struct sender *sender, struct cuckooflow *engine, unsigned worker);
void sender_classify(struct sender *sender);
/* Repeats `send` on a thread of its own. */
void sender_start(struct sender *sender, void (*send)(void *sender, size_t count));
void sender_stop(struct sender *sender);

/* Each packet begins a UDP flow that belongs to the sender's worker, of one or two. */
void send_new_flows(void *sender, size_t packets);

#endif
