/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing the --state file: on command or for the journal while traffic runs, and at exit. */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "instance.h"
#include "reply.h"

#define SETTLE_PAUSE 200 /* microseconds */
#define BYTES_A_WRITE (1U << 20)
#define SET_ASIDE (12U << 20)

enum phase {
	PHASE_WALK,
	PHASE_SYNC, /* first, so that commands wait only for the little that the commit adds */
	PHASE_COMMIT,
};

/* Changes that commands make meanwhile come between the slices, in the order of time. */
struct save_job {
	struct job job;
	struct journal *asker; /* NULL unless the journal wants the save */
	enum phase phase;
	struct snapshot snapshot;
	struct state_block filling;
	struct state_block writing;
	struct state_writer writer;
};

static void write_out(struct job *job)
{
	struct save_job *self = (struct save_job *)job;

	state_writer_append(&self->writer, &self->writing);
	if (self->phase == PHASE_SYNC)
		state_writer_sync(&self->writer);
	if (self->phase != PHASE_COMMIT)
		return;
	state_writer_commit(&self->writer);
	if (!self->writer.error)
		unlink(self->snapshot.instance->journal.path);
}

static void begin(struct save_job *self, struct instance *instance)
{
	struct state_header header = instance->journal.header;
	uint64_t random;

	free(instance->save_memory);
	instance->save_memory = NULL;
	header.folded_id = header.id;
	/* Where the system has no random bytes yet, the time tells saves apart well enough. */
	header.id = header.saved_at = system_clock(CLOCK_REALTIME);
	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) == sizeof(random))
		header.id = random | 1;
	self->snapshot = (struct snapshot){instance, &self->filling};
	self->writer = (struct state_writer){instance->options->state, header};
	instance->journal.copy = &self->filling;
}

static json_t *step(struct job *job, struct instance *instance)
{
	struct save_job *self = (struct save_job *)job;
	const struct state_writer *writer = &self->writer;

	if (!writer->path)
		begin(self, instance);
	if (writer->error || self->phase == PHASE_COMMIT) {
		journal_saved(&instance->journal, writer);
		if (writer->error)
			return cannot_save("", writer->path, writer->error);
		return success("saved",
		               json_pack("{sI sI}", "flows", (json_int_t)self->snapshot.flows,
		                         "bytes", (json_int_t)writer->size));
	}
	if (self->phase == PHASE_SYNC) {
		self->phase = PHASE_COMMIT;
		journal_cut(&instance->journal);
	} else if (!snapshot_step(&self->snapshot)) {
		self->phase = PHASE_SYNC;
	}
	if (self->phase != PHASE_WALK || self->filling.size >= BYTES_A_WRITE) {
		self->writing = self->filling;
		self->writing.time = system_clock(CLOCK_REALTIME);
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
	state_writer_close(&self->writer);
}

struct job *save_job_create(void)
{
	struct save_job *self = calloc(1, sizeof(*self));

	if (self)
		self->job = (struct job){step, release};
	return (struct job *)self;
}

void save_keep_journal(struct instance *instance)
{
	struct journal *journal = &instance->journal;
	struct job *job;

	if (instance->options->state && !instance->save_memory && !instance->jobs)
		instance->save_memory = malloc(SET_ASIDE);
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

bool save_at_exit(struct instance *instance)
{
	struct job *job = save_job_create();
	json_t *reply = job ? NULL : cannot_save("", instance->options->state, -ENOMEM);
	bool good;

	if (job) {
		job->reply = &reply;
		job->started = true; /* or jobs_finish() would drop it */
		jobs_submit(&instance->jobs, job);
		jobs_finish(&instance->jobs, instance);
	}
	good = json_is_true(json_object_get(reply, "ok"));
	report_reply(reply);
	json_decref(reply);
	return good;
}
