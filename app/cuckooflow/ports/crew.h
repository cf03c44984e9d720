/* SPDX-License-Identifier: BSD-3-Clause */
/* All the workers: giving them their queues and lcores, starting and stopping them. */
#ifndef APP_CREW_H
#define APP_CREW_H

#include "engine/engine.h"
#include "worker.h"

struct crew {
	struct crew_signals signals;
	struct worker *workers;
	unsigned count;
	bool shares_cpu; /* the EAL has no worker lcore, so the one worker is a thread of ours */
	pthread_t own_thread;
};

/* Whether --nb-cores fits the EAL's lcores and the receive queues. Reports why not. */
bool crew_fits(const struct options *options, const struct streams *streams);

/* These two report why, if they fail. Free the crew either way. */
bool crew_create(struct crew *crew, const struct engine *engine, const struct streams *streams);
bool crew_start(struct crew *crew);
/* Returns once every worker has sent or freed all that it held. */
void crew_stop(struct crew *crew, struct engine *engine);
void crew_free(struct crew *crew);

/* Which lcore polls which queue. */
void crew_describe(FILE *out, const struct crew *crew, const struct streams *streams);

#endif
