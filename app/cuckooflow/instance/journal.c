/* SPDX-License-Identifier: BSD-3-Clause */
#include "journal.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "reply.h"

#define SIZE_LIMIT_LEAST (4U << 20)
#define STRAY_SUFFIX ".old"

uint64_t journal_note(struct journal *journal, const struct state_entry *entry)
{
	if (!journal->state_path)
		return 0;
	if (!journal->needs_save || journal->is_cut)
		state_block_add(&journal->waiting, entry);
	if (journal->copy)
		state_block_add(journal->copy, entry);
	return ++journal->noted;
}

uint64_t journal_note_step(struct journal *journal)
{
	journal->needs_save = true;
	return journal->state_path ? ++journal->noted : 0;
}

json_t *cannot_save(const char *lead, const char *path, int error)
{
	const char *remedy = "check the path, and that cuckooflow may write in its directory";

	if (error == -EWOULDBLOCK)
		return failure("%sanother process is saving to %s; give each its own --state", lead,
		               path);
	if (error == -ENOSPC || error == -EDQUOT || error == -EFBIG)
		remedy = "free some space, or give --state another place";
	if (error == -ENOMEM)
		remedy = "free some and try again";
	return failure("%scannot save the state to %s: %s; %s", lead, path, strerror(-error),
	               remedy);
}

json_t *journal_failure(const struct journal *journal, uint64_t change)
{
	if (change <= journal->durable)
		return NULL;
	return cannot_save("the change is in force, but a crash would undo it until a save works: ",
	                   journal->state_path, journal->error);
}

/* So folding costs at most as much again as the journal did. */
void journal_set_limit(struct journal *journal, uint64_t state_size)
{
	journal->size_limit = MAX(state_size, SIZE_LIMIT_LEAST);
}

void journal_cut(struct journal *journal)
{
	state_block_clear(&journal->waiting);
	journal->copy = NULL;
	journal->cut = journal->noted;
	journal->is_cut = true;
}

void journal_fail(struct journal *journal, int error)
{
	journal->failed = journal->noted;
	journal->error = error;
	journal->needs_save = true;
}

void journal_saved(struct journal *journal, const struct state_writer *save)
{
	if (save->is_committed)
		journal->header.id = save->header.id;
	if (!save->error) {
		journal->durable = journal->cut;
		journal->needs_save = false;
		journal_set_limit(journal, save->size);
	} else if (journal->needs_save || journal->is_cut) {
		journal_fail(journal, save->error);
	}
	journal->copy = NULL;
	journal->is_cut = false;
}

void journal_start(struct journal *journal)
{
	char aside[sizeof(journal->path) + sizeof(STRAY_SUFFIX)];

	stpcpy(stpcpy(aside, journal->path), STRAY_SUFFIX);
	if (journal->is_stray && rename(journal->path, aside) == 0)
		report("warning: %s has been moved away or replaced, so the commands in its "
		       "journal do not apply; they are kept in %s",
		       journal->state_path, aside);
}

static void write_out(struct job *job)
{
	struct journal *journal = (struct journal *)job;
	struct state_writer *writer = &journal->writer;

	if (!writer->is_committed)
		state_writer_commit(writer);
	state_writer_append(writer, &journal->writing);
	state_writer_sync(writer);
	/* Each file is of use only with the other. */
	if (access(journal->path, F_OK) != 0 || access(journal->state_path, F_OK) != 0)
		writer->error = -errno;
}

/* A save leaves the journal's file behind. */
static bool has_file(const struct journal *journal)
{
	return journal->writer.path && journal->writer.header.id == journal->header.id;
}

static void begin_write(struct journal *journal)
{
	if (!has_file(journal)) {
		state_writer_close(&journal->writer);
		journal->writer = (struct state_writer){journal->path, journal->header};
	}
	journal->writing = journal->waiting;
	journal->writing.time = system_clock(CLOCK_REALTIME);
	journal->waiting = (struct state_block){0};
	journal->sent = journal->noted;
	job_run_aside(&journal->job, write_out);
}

bool journal_poll(struct journal *journal)
{
	bool has_grown;

	if (job_is_aside(&journal->job))
		return false;
	/* If a write fails, a save takes over, and only that can fail the change. */
	if (journal->sent && has_file(journal)) {
		if (journal->writer.error)
			journal->needs_save = true;
		else
			journal->durable = journal->sent;
	}
	journal->sent = 0;
	if (journal->is_cut || journal_has_settled(journal, journal->noted))
		return false;
	if (journal->needs_save)
		return true;
	has_grown = has_file(journal) && journal->writer.size > journal->size_limit;
	if (has_grown)
		journal->size_limit *= 2; /* for the next try, should this one fail */
	begin_write(journal);
	return has_grown;
}

void journal_close(struct journal *journal)
{
	state_block_clear(&journal->waiting);
	state_writer_close(&journal->writer);
}
