/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the bytes of a state file, and of the changes after it, as they arrive in pieces. */
#ifndef APP_STATE_STREAM_H
#define APP_STATE_STREAM_H

#include "state/state_format.h"

#define STATE_STREAM_BLOCK_MAX (128U << 20)

/* All zero is one that has had no byte. */
struct state_stream {
	enum state_flaw flaw;
	struct state_header header;
	bool is_whole; /* the empty block has come */

	uint8_t *bytes; /* from malloc() */
	size_t allocated;
	size_t size;
	size_t taken; /* of those, by the header and by the blocks up to the present one */
	uint64_t offset; /* of `bytes` in the stream */
	struct state_decoder decoder; /* of the present block */
	uint32_t left_in_block;
};

/* Once state_stream_next() has nothing more. Returns false when out of memory. */
bool state_stream_add(struct state_stream *stream, const uint8_t *bytes, size_t size);
/*
 * False at a flaw, or until more bytes come. No entry comes out before its whole block has been
 * checked. The label is valid until the next call.
 */
bool state_stream_next(struct state_stream *stream, struct saved_flow *entry);
void state_stream_free(struct state_stream *stream);

static inline bool state_stream_has_header(const struct state_stream *stream)
{
	return stream->offset + stream->taken > 0;
}

/* Whether it would be complete if no more came. */
static inline bool state_stream_may_end(const struct state_stream *stream)
{
	return stream->is_whole && stream->taken == stream->size;
}

#endif
