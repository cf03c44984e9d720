/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Replaces a state file or a journal, so that a kill or a power cut leaves the old one or the new.
 *
 * The new file is a draft beside the old until it is whole and on the disk. The draft's name is
 * fixed, so each save reuses what a killed one left behind. One thread at a time may use a writer.
 */
#ifndef APP_STATE_WRITER_H
#define APP_STATE_WRITER_H

#include <limits.h>

#include "state/state_format.h"

#define JOURNAL_SUFFIX ".journal"
#define STATE_DRAFT_SUFFIX ".saving"

struct state_writer {
	int error; /* the first negative errno; -EWOULDBLOCK if another process is saving there */
	uint64_t size; /* so far */
	struct state_header header;
	bool is_committed;

	char path[PATH_MAX];
	char draft_path[PATH_MAX + sizeof(STATE_DRAFT_SUFFIX)];
	int file; /* -1 before the first write */
};

/* Opens or makes a private file, and locks it. Returns it, or -EWOULDBLOCK or another errno. */
int open_locked(const char *path);

/* It never blocks, and returns NULL when out of memory. */
struct state_writer *state_writer_create(const char *path, const struct state_header *header);

/* These wait for the disk, and set `error`. After a failure they do nothing. */

/* Leaves the block empty. One that is empty already is not written. */
void state_writer_append(struct state_writer *writer, struct state_block *block);
void state_writer_sync(struct state_writer *writer);
/* Marks the draft as whole, and gives it its name. Further blocks must be synced one by one. */
void state_writer_commit(struct state_writer *writer);

/* Removes the draft, unless it was committed. NULL is allowed. */
void state_writer_free(struct state_writer *writer);

#endif
