/* SPDX-License-Identifier: BSD-3-Clause */
/* All the workers: giving them their queues and lcores, starting and stopping them. */
#ifndef APP_WORKERS_H
#define APP_WORKERS_H

#include "instance/instance.h"
#include "trace/tracer.h"
#include "worker.h"

struct workers {
	struct worker_signals signals;
	struct handover handover;
	struct worker *list;
	unsigned count;
	struct tracer tracer;
	struct clock_warnings clock_warnings; /* under the control lock, while workers run */
	bool shares_cpu; /* the EAL has no worker lcore, so the one worker is a thread of ours */
	pthread_t own_thread;
};

/* Whether --nb-cores fits the EAL's lcores and the receive queues. Reports why not. */
bool workers_fits(const struct options *options, const struct streams *streams);

/* The NUMA node of the first worker's lcore. */
unsigned workers_node(void);

/* These two report why, if they fail. Free them either way. */
bool workers_create(struct workers *workers, const struct instance *instance,
                    const struct streams *streams);
bool workers_start(struct workers *workers);
/* Returns once every worker has sent or freed all that it held. */
void workers_stop(struct workers *workers);
void workers_free(struct workers *workers);

/* Which lcore polls which queue, and what spreads packets over a port's queues. */
void workers_describe(FILE *out, const struct workers *workers, const struct streams *streams);

#endif
