/* SPDX-License-Identifier: BSD-3-Clause */
#include "save_job.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "formats/state_writer.h"
#include "reply.h"

#define FLOWS_A_SLICE 1024U

struct save_job {
	struct job job;
	const struct instance *instance;
	struct state_writer *writer;
	struct cuckooflow_walk walk;
	uint64_t calendar_now; /* at the start of the slice */
	uint64_t ban_cursor;
	uint64_t bans;
	bool has_all_flows;
	bool all_added;
};

static void add_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct save_job *self = context;
	struct saved_flow saved = {*flow, flow->ttl ? self->calendar_now + flow->ttl : 0};

	saved.flow.total = instance_dated(self->instance, flow->total);
	saved.flow.record = instance_dated(self->instance, flow->record);
	state_writer_add(self->writer, &saved);
}

/* Returns whether there are more. */
static bool add_bans(struct save_job *self)
{
	for (unsigned i = 0; i < FLOWS_A_SLICE; i++, self->bans++) {
		const struct cuckooflow_ban *ban =
			cuckooflow_next_ban(self->instance->engine, &self->ban_cursor);

		if (!ban)
			return false;
		state_writer_add(self->writer,
		                 &(struct saved_flow){{.label = ban->label},
		                                      ban->ttl ? self->calendar_now + ban->ttl : 0,
		                                      true,
		                                      ban->prefix});
	}
	return true;
}

static void write_out(struct job *job)
{
	struct save_job *self = (struct save_job *)job;

	if (self->all_added)
		state_writer_commit(self->writer);
	else
		state_writer_flush(self->writer);
}

static json_t *cannot_save(const char *path, int error)
{
	const char *remedy = "check the path, and that cuckooflow may write in its directory";

	if (error == -EWOULDBLOCK)
		return failure("another process is saving to %s; give each its own --state", path);
	if (error == -ENOSPC || error == -EDQUOT || error == -EFBIG)
		remedy = "free some space, or give --state another place";
	if (error == -ENOMEM)
		remedy = "free some and try again";
	return failure("cannot save the state to %s: %s; %s", path, strerror(-error), remedy);
}

static json_t *step(struct job *job, struct instance *instance)
{
	struct save_job *self = (struct save_job *)job;
	const struct options *options = instance->options;

	if (!self->writer)
		self->writer = state_writer_create(
			options->state,
			&(struct state_header){options->bidirectional, system_clock(CLOCK_REALTIME),
		                               options->key_options, options->decap});
	if (!self->writer || self->writer->error)
		return cannot_save(options->state, self->writer ? self->writer->error : -ENOMEM);
	if (self->all_added)
		return success("saved", json_pack("{sI sI}", "flows",
		                                  (json_int_t)(self->writer->count - self->bans),
		                                  "bytes", (json_int_t)self->writer->size));
	self->instance = instance;
	self->calendar_now = system_clock(CLOCK_REALTIME);
	if (self->has_all_flows)
		self->all_added = !add_bans(self);
	else
		self->has_all_flows =
			!cuckooflow_walk(instance->engine, &self->walk, FLOWS_A_SLICE);
	if (self->all_added || !state_writer_has_room(self->writer, FLOWS_A_SLICE))
		job_run_aside(job, write_out);
	return NULL;
}

static void release(struct job *job)
{
	state_writer_free(((struct save_job *)job)->writer);
}

struct job *save_job_create(void)
{
	struct save_job *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->job = (struct job){.step = step, .release = release};
	self->walk = (struct cuckooflow_walk){sizeof(self->walk), add_flow, self};
	return &self->job;
}

/* Takes over the reply. */
static bool report_if_failed(json_t *reply)
{
	bool good = json_is_true(json_object_get(reply, "ok"));

	report_reply(reply);
	json_decref(reply);
	return good;
}

bool save_is_possible(const char *path)
{
	struct state_writer *writer = state_writer_create(path, &(struct state_header){0});
	int error = -ENOMEM;

	if (writer) {
		state_writer_flush(writer);
		error = writer->error;
	}
	state_writer_free(writer);
	return !error || report_if_failed(cannot_save(path, error));
}

bool save_at_exit(struct instance *instance)
{
	struct job *job = save_job_create();
	json_t *reply = NULL;

	if (!job)
		return report_if_failed(cannot_save(instance->options->state, -ENOMEM));
	job->reply = &reply;
	job->started = true; /* or jobs_finish() would drop it */
	jobs_submit(&instance->jobs, job);
	jobs_finish(&instance->jobs, instance);
	return report_if_failed(reply);
}
