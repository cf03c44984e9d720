/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Replaces a state file, so that a kill or a power cut leaves either the old one or the new.
 *
 * The new file is a draft beside the old until it is whole and on the disk. The draft's name is
 * fixed, so each save reuses what a killed one left behind. One thread at a time may use a writer.
 */
#ifndef FORMATS_STATE_WRITER_H
#define FORMATS_STATE_WRITER_H

#include <limits.h>
#include <nettle/sha2.h>

#include "formats/state_format.h"

#define STATE_DRAFT_SUFFIX ".saving"
#define STATE_BUFFER_SIZE (2U << 20)

struct state_writer {
	int error; /* the first negative errno; -EWOULDBLOCK if another process is saving there */
	uint64_t count; /* of flows so far */
	uint64_t size; /* of the draft so far */

	char path[PATH_MAX];
	char draft_path[PATH_MAX + sizeof(STATE_DRAFT_SUFFIX)];
	int draft; /* -1 before the first flush */
	struct sha256_ctx hash;
	uint8_t *end;
	uint8_t buffer[STATE_BUFFER_SIZE];
};

/* Opens or makes a private file, and locks it. Returns it, or -EWOULDBLOCK or another errno. */
int open_locked(const char *path);

/* These never block. The first returns NULL when out of memory. */
struct state_writer *state_writer_create(const char *path, const struct state_header *header);
bool state_writer_has_room(const struct state_writer *writer, size_t flows);
void state_writer_add(struct state_writer *writer, const struct saved_flow *flow);

/* These wait for the disk, and set `error`. The first makes room, and the second ends the file. */
void state_writer_flush(struct state_writer *writer);
void state_writer_commit(struct state_writer *writer);

/* Removes the draft, unless it was committed. NULL is allowed. */
void state_writer_free(struct state_writer *writer);

#endif
