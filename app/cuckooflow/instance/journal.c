/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "instance.h"
#include "reply.h"

#define SIZE_LIMIT_LEAST (4U << 20)

static _Thread_local uint64_t own_change;

void journal_note(struct journal *journal, const struct state_entry *entry)
{
	if (!journal->state_path)
		return;
	if (!journal->needs_save)
		state_block_add(&journal->waiting, entry);
	if (journal->is_saving)
		state_block_add(&journal->copy, entry);
	own_change = ++journal->noted;
}

void journal_note_step(struct journal *journal)
{
	journal->needs_save = true;
	own_change = journal->state_path ? ++journal->noted : 0;
}

uint64_t journal_own_change(void)
{
	const uint64_t change = own_change;

	own_change = 0;
	return change;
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

/* Writes the changes that came since the last time, and then any slice of the table. */
static void write_part(struct journal *journal, struct state_writer *save,
                       void (*then)(struct state_writer *writer))
{
	struct state_block changes = state_block_take(&journal->copy);

	journal->slice.time = changes.time;
	control_unlock();
	state_writer_append(save, &changes);
	state_writer_append(save, &journal->slice);
	state_block_clear(&changes);
	if (then)
		then(save);
	control_lock();
}

/* With `disk`. The changes that come from here on belong to the journal of the new file. */
static void commit_save(struct journal *journal, struct state_writer *save)
{
	const uint64_t last = journal->noted;

	state_block_clear(&journal->waiting);
	journal->is_saving = false;
	journal->needs_save = false;
	write_part(journal, save, state_writer_commit);
	if (save->is_committed)
		journal->header.id = save->header.id;
	if (save->error) {
		journal->needs_save = true;
		return;
	}
	journal->durable = last;
	journal->state_size = save->size;
	control_unlock();
	unlink(journal->path);
	state_writer_close(&journal->writer);
	control_lock();
}

static struct state_header header_after(struct state_header header)
{
	uint64_t random;

	header.folded_id = header.id;
	/* Where the system has no random bytes yet, the time tells saves apart well enough. */
	header.id = header.saved_at = system_clock(CLOCK_REALTIME);
	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) == sizeof(random))
		header.id = random | 1;
	return header;
}

/* It holds one slice at a time, in a buffer that is there already, so it needs no new memory. */
json_t *save_state(struct instance *instance)
{
	struct journal *journal = &instance->journal;
	struct state_writer save = {journal->state_path, header_after(journal->header)};
	struct snapshot snapshot = {instance, &journal->slice};

	journal->is_saving = true;
	while (!save.error && snapshot_step(&snapshot))
		write_part(journal, &save, NULL);
	/* First, so that commands wait only for the little that the commit adds. */
	write_part(journal, &save, state_writer_sync);
	fair_lock(&journal->disk);
	if (!save.error)
		commit_save(journal, &save);
	if (save.error && journal->needs_save) {
		journal->failed = journal->noted;
		journal->error = save.error;
	}
	journal->is_saving = false;
	journal->is_overgrown = false;
	fair_unlock(&journal->disk);
	state_block_clear(&journal->copy);
	state_writer_close(&save);
	if (save.error)
		return cannot_save("", journal->state_path, save.error);
	return success("saved", json_pack("{sI sI}", "flows", (json_int_t)snapshot.flows, "bytes",
	                                  (json_int_t)journal->state_size));
}

bool save_or_report(struct instance *instance)
{
	json_t *reply = save_state(instance);
	const bool good = json_is_true(json_object_get(reply, "ok"));

	report_reply(reply);
	json_decref(reply);
	return good;
}

/* With `disk`. If the write fails, a save takes over, and only that can fail a change. */
static void append_changes(struct journal *journal)
{
	/* So a save costs at most as much again as the journal did. */
	const uint64_t limit = MAX(journal->state_size, SIZE_LIMIT_LEAST);
	struct state_block block = state_block_take(&journal->waiting);
	struct state_writer *writer = &journal->writer;
	const uint64_t limits_before = writer->size / limit;
	const uint64_t last = journal->noted;
	bool good;

	control_unlock();
	if (!writer->path) {
		*writer = (struct state_writer){journal->path, journal->header};
		state_writer_commit(writer);
	}
	state_writer_append(writer, &block);
	state_writer_sync(writer);
	state_block_clear(&block);
	/* Each file is of use only with the other. */
	good = !writer->error && access(journal->path, F_OK) == 0 &&
	       access(journal->state_path, F_OK) == 0;
	control_lock();
	journal->durable = good ? last : journal->durable;
	journal->needs_save |= !good;
	journal->is_overgrown |= writer->size / limit > limits_before;
}

static bool is_pending(const struct journal *journal, uint64_t change)
{
	return change > journal->durable && change > journal->failed;
}

/* While this waits for either lock, its holder may well do the work. */
json_t *journal_sync(struct instance *instance, uint64_t change)
{
	struct journal *journal = &instance->journal;

	if (is_pending(journal, change)) {
		fair_lock(&journal->disk);
		if (is_pending(journal, change) && !journal->needs_save)
			append_changes(journal);
		fair_unlock(&journal->disk);
	}
	if (is_pending(journal, change)) {
		fair_lock(&instance->job_lock);
		if (is_pending(journal, change))
			save_or_report(instance);
		fair_unlock(&instance->job_lock);
	}
	if (change <= journal->durable)
		return NULL;
	return cannot_save("the change is in force, but a crash would undo it until a save works: ",
	                   journal->state_path, journal->error);
}

void journal_keep(struct instance *instance)
{
	if (is_pending(&instance->journal, instance->journal.noted))
		json_decref(journal_sync(instance, instance->journal.noted));
	if (instance->journal.is_overgrown) {
		fair_lock(&instance->job_lock);
		save_or_report(instance);
		fair_unlock(&instance->job_lock);
	}
}
