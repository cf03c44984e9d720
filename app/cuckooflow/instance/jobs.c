/* SPDX-License-Identifier: BSD-3-Clause */
#include "jobs.h"

#include <stdlib.h>

#include "base/stop_signal.h"
#include "reply.h"

void jobs_submit(struct jobs *jobs, struct job *job)
{
	struct job **link = &jobs->first;

	while (*link)
		link = &(*link)->next;
	*link = job;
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

static void end_first(struct jobs *jobs, json_t *reply)
{
	struct job *job = jobs->first;

	if (job->reply) {
		*job->reply = reply;
	} else {
		report_reply(reply);
		json_decref(reply);
	}
	jobs->first = job->next;
	if (job->release)
		job->release(job);
	free(job);
}

static void step_first(struct jobs *jobs, struct instance *instance)
{
	struct job *job = jobs->first;
	json_t *reply;

	join(job);
	job->started = true;
	reply = job->step(job, instance);
	if (reply)
		end_first(jobs, reply);
}

static bool can_go_on(const struct jobs *jobs)
{
	return jobs->first && !job_is_aside(jobs->first);
}

bool jobs_poll(struct jobs *jobs, struct instance *instance)
{
	if (can_go_on(jobs))
		step_first(jobs, instance);
	return can_go_on(jobs);
}

void jobs_finish(struct jobs *jobs, struct instance *instance)
{
	while (jobs->first) {
		if (jobs->first->started)
			step_first(jobs, instance);
		else
			end_first(jobs, failure("cuckooflow is stopping, so nothing was done"));
	}
}
