/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Makes commands outlast a crash. Each change gets a number, and is durable once it is in the
 * journal beside the --state file, or in a save. Changes that come during a write share the next.
 *
 * Contract: the control thread makes every call here. The writes go aside as in jobs.h, where they
 * touch only `writer`, `writing` and the paths.
 */
#ifndef APP_JOURNAL_H
#define APP_JOURNAL_H

#include "jobs.h"
#include "state/state.h"

/* All zero is the journal of a run without --state, which never has a change. */
struct journal {
	struct job job; /* that writes; it is in no queue, so that it waits for no other */
	const char *state_path;
	char path[PATH_MAX + sizeof(JOURNAL_SUFFIX)];
	struct state_header header; /* with this run's options, and the id of the state file */
	bool is_stray; /* the file that the start found goes on from another state file */

	/* The number of the latest change that is so. */
	uint64_t noted;
	uint64_t sent; /* to `writing` */
	uint64_t durable;
	uint64_t failed; /* unless it has become durable since */
	int error; /* why */

	struct state_block waiting;
	struct state_block writing;
	struct state_writer writer;
	uint64_t size_limit; /* past which it is folded into the state file */

	bool needs_save; /* it lacks a change, or cannot be added to */
	bool save_is_queued;
	struct state_block *copy; /* that gets each change too, during a save */
	uint64_t cut; /* the last change of a save that is being committed */
	bool is_cut;
};

/* These take a change that is in force, and return its number, which without --state is 0. */
uint64_t journal_note(struct journal *journal, const struct state_entry *entry);
/* For any number of flows in one step, which a save then makes durable as a whole. */
uint64_t journal_note_step(struct journal *journal);

static inline bool journal_has_settled(const struct journal *journal, uint64_t change)
{
	return change <= journal->durable || change <= journal->failed;
}

/* The failure with its cause and remedy, after the words of `lead`. */
json_t *cannot_save(const char *lead, const char *path, int error);
/* The reply to a command whose change has settled, if that is not durable. Otherwise NULL. */
json_t *journal_failure(const struct journal *journal, uint64_t change);

/* A save calls these when it has all that it will hold, and when it has ended in any way. */
void journal_cut(struct journal *journal);
void journal_saved(struct journal *journal, const struct state_writer *save);
/* Gives up on all the changes that are not durable yet. */
void journal_fail(struct journal *journal, int error);
void journal_set_limit(struct journal *journal, uint64_t state_size);

/* Once the run is sure to start. */
void journal_start(struct journal *journal);
/* Returns whether it wants a save. */
bool journal_poll(struct journal *journal);
void journal_close(struct journal *journal);

#endif
