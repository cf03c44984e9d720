/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a state file or a journal, and never changes it. */
#ifndef APP_STATE_READER_H
#define APP_STATE_READER_H

#include "state/state_format.h"

struct state_reader {
	enum state_flaw flaw;
	struct state_header header;
	uint64_t count; /* of entries in the file */
	uint64_t written_at; /* the time of its latest block */
	bool is_torn; /* its last block of changes was not written whole, and is left out */

	uint64_t taken;
	struct state_decoder decoder; /* of the present block */
	uint64_t left_in_block;
	const uint8_t *bytes;
	size_t size; /* without a torn block */
	void *mapping;
	size_t mapping_size;
};

/*
 * Checks the version and the checksum, and sets `flaw`. Returns a negative errno if the file cannot
 * be read at all. Close the reader either way; all zero is allowed.
 */
int state_reader_open(struct state_reader *reader, const char *path);
/* The same for bytes in memory, which it borrows. */
void state_reader_init(struct state_reader *reader, const uint8_t *bytes, size_t size);
void state_reader_close(struct state_reader *reader);

/* False at the end, or at a flaw. The flow's label is valid until the next call. */
bool state_reader_next(struct state_reader *reader, struct saved_flow *flow);

#endif
