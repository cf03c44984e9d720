/* SPDX-License-Identifier: BSD-3-Clause */
#include "state/state_stream.h"

#include <stdlib.h>

bool state_stream_add(struct state_stream *stream, const uint8_t *bytes, size_t size)
{
	if (stream->taken > 0) {
		stream->size -= stream->taken;
		memmove(stream->bytes, stream->bytes + stream->taken, stream->size);
		stream->offset += stream->taken;
		stream->taken = 0;
	}
	if (stream->allocated - stream->size <= size) {
		const size_t allocated = 2 * (stream->size + size) + 1;
		uint8_t *larger = realloc(stream->bytes, allocated);

		if (!larger)
			return false;
		stream->bytes = larger;
		stream->allocated = allocated;
	}
	memcpy(stream->bytes + stream->size, bytes, size);
	stream->size += size;
	return true;
}

static bool take_header(struct state_stream *stream)
{
	struct state_decoder decoder = {stream->bytes, stream->size};
	const enum state_flaw flaw = state_decode_header(&decoder, &stream->header);

	if (decoder.overrun)
		return false;
	/* The old versions can be checked only at their end. */
	stream->flaw = flaw == STATE_SOUND && decoder.version < STATE_FIRST_WITH_BLOCKS
	                       ? STATE_FOREIGN
	                       : flaw;
	stream->taken = stream->size - decoder.left;
	stream->decoder = decoder;
	stream->decoder.left = 0;
	return stream->flaw == STATE_SOUND;
}

static bool take_block(struct state_stream *stream)
{
	const uint64_t place = stream->header.id + stream->offset + stream->taken;
	struct state_decoder rest = {stream->bytes + stream->taken, stream->size - stream->taken};
	struct state_block block;

	if (rest.left < STATE_BLOCK_HEAD_SIZE)
		return false;
	if (!state_decode_block_head(&rest, &block, place)) {
		if (!state_block_head_is_sound(stream->bytes + stream->taken, place) ||
		    block.size <= rest.left || block.size > STATE_STREAM_BLOCK_MAX)
			stream->flaw = STATE_DAMAGED;
		return false;
	}
	stream->decoder.at = rest.at;
	stream->decoder.left = block.size;
	stream->left_in_block = block.count;
	stream->taken += STATE_BLOCK_HEAD_SIZE + block.size;
	stream->is_whole |= block.size == 0;
	return true;
}

bool state_stream_next(struct state_stream *stream, struct saved_flow *entry)
{
	if (stream->flaw != STATE_SOUND ||
	    !(state_stream_has_header(stream) || (stream->size > 0 && take_header(stream))))
		return false;
	while (stream->left_in_block == 0 && stream->decoder.left == 0) {
		if (!take_block(stream))
			return false;
	}
	if (stream->left_in_block-- == 0 || !state_decode_flow(&stream->decoder, entry))
		stream->flaw = STATE_DAMAGED;
	return stream->flaw == STATE_SOUND;
}

void state_stream_free(struct state_stream *stream)
{
	free(stream->bytes);
}
