/* SPDX-License-Identifier: BSD-3-Clause */
#include "jobs.h"

#include <stdlib.h>

#include "base/stop_signal.h"
#include "reply.h"

void jobs_submit(struct job **queue, struct job *job)
{
	while (*queue)
		queue = &(*queue)->next;
	*queue = job;
}

static void *run_aside(void *argument)
{
	struct job *job = argument;

	job->aside(job);
	job->aside_done = true;
	return NULL;
}

void job_run_aside(struct job *job, void (*work)(struct job *job))
{
	job->aside = work;
	job->aside_done = false;
	if (start_quiet_thread(&job->thread, run_aside, job) != 0) {
		job->aside = NULL;
		work(job);
	}
}

static void join(struct job *job)
{
	if (job->aside)
		pthread_join(job->thread, NULL);
	job->aside = NULL;
}

bool job_is_aside(struct job *job)
{
	if (job->aside_done)
		join(job);
	return job->aside != NULL;
}

static void end_first(struct job **queue, json_t *reply)
{
	struct job *job = *queue;

	if (job->reply) {
		*job->reply = reply;
	} else {
		report_reply(reply);
		json_decref(reply);
	}
	*queue = job->next;
	if (job->release)
		job->release(job);
	free(job);
}

static void step_first(struct job **queue, struct instance *instance)
{
	struct job *job = *queue;
	json_t *reply;

	join(job);
	job->started = true;
	reply = job->step(job, instance);
	if (reply)
		end_first(queue, reply);
}

bool jobs_poll(struct job **queue, struct instance *instance)
{
	if (*queue && !job_is_aside(*queue))
		step_first(queue, instance);
	return *queue && !job_is_aside(*queue);
}

void jobs_finish(struct job **queue, struct instance *instance)
{
	while (*queue) {
		if ((*queue)->started)
			step_first(queue, instance);
		else
			end_first(queue, failure("cuckooflow is stopping, so nothing was done"));
	}
}
