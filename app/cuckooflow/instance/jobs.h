/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Commands that take long. They run one at a time and in order, a slice in each turn of the
 * control thread, and leave whatever would block to a thread aside.
 *
 * Contract: the control thread makes every call here. While a job's function runs aside, nothing
 * else touches that job; the function in turn touches nothing of the instance that can change.
 */
#ifndef APP_JOBS_H
#define APP_JOBS_H

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct instance;

/* The first member of each kind of job, which is allocated with malloc(). */
struct job {
	/* Does a slice. Returns NULL to be called again, or the reply. */
	json_t *(*step)(struct job *job, struct instance *instance);
	/* Releases what the job holds, whether it ran or not. May be NULL. */
	void (*release)(struct job *job);

	/* Where the reply goes. NULL reports it on stderr. */
	json_t **reply;
	uint64_t *change; /* in a client's job, gets the journal's number of its latest change */

	struct job *next;
	bool started;
	void (*aside)(struct job *job);
	pthread_t thread;
	atomic_bool aside_done; /* set by that thread; joining it orders all else */
};

void jobs_submit(struct job **queue, struct job *job);
/* From a step: the next step comes once `work` has returned on another thread. */
void job_run_aside(struct job *job, void (*work)(struct job *job));
/* Whether that is still so. If not, all that `work` did can be seen. */
bool job_is_aside(struct job *job);

/* Returns whether a job could go on at once. */
bool jobs_poll(struct job **queue, struct instance *instance);
/* Sees the running job through, and drops the waiting ones. */
void jobs_finish(struct job **queue, struct instance *instance);

#endif
