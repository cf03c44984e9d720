/* SPDX-License-Identifier: BSD-3-Clause */
#include "save_job.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "reply.h"
#include "state/writer.h"

#define FLOWS_A_SLICE 2048U

struct save_job {
	struct job job;
	struct state_writer *writer;
	struct flow_cursor cursor;
	bool all_added;
	bool all_exported;
};

/* The same moment on both clocks. */
struct moment {
	uint64_t workers;
	uint64_t calendar;
};

static struct saved_flow describe(const struct engine *engine, const struct flow *flow,
                                  const struct moment *now)
{
	struct flow_account account = ledger_account(engine->table, flow);
	uint64_t expires_at = note_read(engine->table->notes, flow)->expires_at;

	return (struct saved_flow){
		.account = {engine_dated(engine, account.totals),
	                    engine_dated(engine, account.unexported)},
		.origin = flow->learned     ? SAVED_LEARNED
	                  : flow->commanded ? SAVED_FROM_COMMAND
	                                    : SAVED_FROM_FILE,
		.expires_at = expires_at ? now->calendar + expires_at - now->workers : 0};
}

static void add_slice(struct save_job *self, const struct engine *engine)
{
	const struct moment now = {keeper_now(&engine->keeper), system_clock(CLOCK_REALTIME)};

	for (unsigned i = 0; i < FLOWS_A_SLICE && state_writer_has_room(self->writer); i++) {
		const struct flow *flow = flow_table_next(engine->table, &self->cursor);
		struct saved_flow saved;

		if (!flow) {
			self->all_added = true;
			return;
		}
		saved = describe(engine, flow, &now);
		if (self->all_exported)
			saved.account.unexported = (struct flow_record){0};
		state_writer_add(self->writer, &saved);
	}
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

static json_t *step(struct job *job, struct engine *engine)
{
	struct save_job *self = (struct save_job *)job;
	const struct options *options = engine->options;

	if (!self->writer)
		self->writer = state_writer_create(
			options->state, &(struct state_header){options->bidirectional,
		                                               system_clock(CLOCK_REALTIME)});
	if (!self->writer || self->writer->error)
		return cannot_save(options->state, self->writer ? self->writer->error : -ENOMEM);
	if (self->all_added)
		return success("saved",
		               json_pack("{sI sI}", "flows", (json_int_t)self->writer->count,
		                         "bytes", (json_int_t)self->writer->size));
	add_slice(self, engine);
	if (self->all_added || !state_writer_has_room(self->writer))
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

bool save_at_exit(struct engine *engine)
{
	struct job *job = save_job_create();
	json_t *reply = NULL;

	if (!job)
		return report_if_failed(cannot_save(engine->options->state, -ENOMEM));
	((struct save_job *)job)->all_exported = engine->table->config.records.take != NULL;
	job->reply = &reply;
	job->started = true; /* or jobs_finish() would drop it */
	jobs_submit(&engine->jobs, job);
	jobs_finish(&engine->jobs, engine);
	return report_if_failed(reply);
}
