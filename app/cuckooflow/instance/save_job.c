/* SPDX-License-Identifier: BSD-3-Clause */
#include "save_job.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "reply.h"

#define FLOWS_A_SLICE 1024U
#define SETTLE_PAUSE 200 /* microseconds */
#define BYTES_A_WRITE (1U << 20)

enum phase {
	PHASE_FLOWS,
	PHASE_BANS,
	PHASE_SYNC, /* first, so that commands wait only for the little that the commit adds */
	PHASE_COMMIT,
};

/* Changes that commands make meanwhile come between the slices, in the order of time. */
struct save_job {
	struct job job;
	struct journal *asker; /* NULL unless the journal wants the save */
	const struct instance *instance;
	struct state_writer *writer;
	struct state_block filling;
	struct state_block writing;
	enum phase phase;
	struct cuckooflow_walk walk;
	uint64_t calendar_now; /* at the start of the slice */
	uint64_t ban_cursor;
	json_int_t flows;
};

static void add_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct save_job *self = context;
	struct saved_flow entry = instance_entry_of(self->instance, flow, self->calendar_now);

	state_block_add(&self->filling, &entry);
	self->flows++;
}

/* Returns whether there are more. */
static bool add_bans(struct save_job *self)
{
	for (unsigned i = 0; i < FLOWS_A_SLICE; i++) {
		const struct cuckooflow_ban *ban =
			cuckooflow_next_ban(self->instance->engine, &self->ban_cursor);
		struct saved_flow entry;

		if (!ban)
			return false;
		entry = entry_of_ban(ban, self->calendar_now);
		state_block_add(&self->filling, &entry);
	}
	return true;
}

static void write_out(struct job *job)
{
	struct save_job *self = (struct save_job *)job;

	state_writer_append(self->writer, &self->writing);
	if (self->phase == PHASE_SYNC)
		state_writer_sync(self->writer);
	if (self->phase != PHASE_COMMIT)
		return;
	state_writer_commit(self->writer);
	if (!self->writer->error)
		unlink(self->instance->journal.path);
}

static void begin(struct save_job *self, struct instance *instance)
{
	struct state_header header = instance->journal.header;
	uint64_t random;

	header.folded_id = header.id;
	/* Where the system has no random bytes yet, the time tells saves apart well enough. */
	header.id = header.saved_at = system_clock(CLOCK_REALTIME);
	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) == sizeof(random))
		header.id = random | 1;
	self->instance = instance;
	self->writer = state_writer_create(instance->options->state, &header);
	instance->journal.copy = &self->filling;
}

static json_t *end(struct save_job *self, struct instance *instance)
{
	int error = self->writer ? self->writer->error : -ENOMEM;

	journal_saved(&instance->journal, self->writer);
	return error ? cannot_save("", instance->options->state, error)
	             : success("saved", json_pack("{sI sI}", "flows", self->flows, "bytes",
	                                          (json_int_t)self->writer->size));
}

static json_t *step(struct job *job, struct instance *instance)
{
	struct save_job *self = (struct save_job *)job;

	if (!self->writer)
		begin(self, instance);
	if (!self->writer || self->writer->error || self->phase == PHASE_COMMIT)
		return end(self, instance);
	self->calendar_now = system_clock(CLOCK_REALTIME);
	if (self->phase == PHASE_FLOWS) {
		self->phase += !cuckooflow_walk(instance->engine, &self->walk, FLOWS_A_SLICE);
	} else if (self->phase == PHASE_BANS) {
		self->phase += !add_bans(self);
	} else {
		self->phase = PHASE_COMMIT;
		journal_cut(&instance->journal);
	}
	if (self->phase >= PHASE_SYNC || self->filling.size >= BYTES_A_WRITE) {
		self->writing = self->filling;
		self->writing.time = self->calendar_now;
		self->filling = (struct state_block){0};
		job_run_aside(job, write_out);
	}
	return NULL;
}

static void release(struct job *job)
{
	struct save_job *self = (struct save_job *)job;

	if (self->asker)
		self->asker->save_is_queued = false;
	state_block_clear(&self->filling);
	state_writer_free(self->writer);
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

void save_keep_journal(struct instance *instance)
{
	struct journal *journal = &instance->journal;
	struct job *job;

	if (!journal_poll(journal) || journal->save_is_queued)
		return;
	job = save_job_create();
	if (!job) {
		journal_fail(journal, -ENOMEM);
		return;
	}
	((struct save_job *)job)->asker = journal;
	journal->save_is_queued = true;
	job->started = true; /* replies wait for it, so a stop must see it through */
	jobs_submit(&instance->jobs, job);
}

void save_settle_changes(struct instance *instance)
{
	struct journal *journal = &instance->journal;

	while (journal->sent || !journal_has_settled(journal, journal->noted)) {
		save_keep_journal(instance);
		jobs_finish(&instance->jobs, instance);
		usleep(SETTLE_PAUSE);
	}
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
		state_writer_append(writer, &(struct state_block){0});
		error = writer->error;
	}
	state_writer_free(writer);
	return !error || report_if_failed(cannot_save("", path, error));
}

bool save_at_exit(struct instance *instance)
{
	struct job *job = save_job_create();
	json_t *reply = NULL;

	if (!job)
		return report_if_failed(cannot_save("", instance->options->state, -ENOMEM));
	job->reply = &reply;
	job->started = true; /* or jobs_finish() would drop it */
	jobs_submit(&instance->jobs, job);
	jobs_finish(&instance->jobs, instance);
	return report_if_failed(reply);
}
