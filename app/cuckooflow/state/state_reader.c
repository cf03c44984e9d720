/* SPDX-License-Identifier: BSD-3-Clause */
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define STREAM_BLOCK_MAX (128U << 20)

static void take_header(struct state_reader *reader)
{
	reader->codec = (struct state_codec){reader->bytes, reader->size};
	reader->flaw = state_decode_header(&reader->codec, &reader->header);
	reader->taken = reader->size - reader->codec.left;
}

/* Returns whether a sound block is there. `may_come` tells whether more bytes could make one. */
static bool block_at(const struct state_reader *reader, size_t at, struct state_block *block,
                     bool *may_come)
{
	struct state_codec codec = {reader->bytes + at, reader->size - at};
	const bool is_sound =
		state_decode_block_head(&codec, block, reader->header.id + reader->offset + at);

	*may_come = codec.overrun && block->size <= STREAM_BLOCK_MAX;
	return is_sound;
}

/*
 * All up to the empty block was on the disk before the file got its name. Each later block was on
 * it before the next was begun, so a crash can have torn only one that no sound block follows.
 */
static bool check_blocks(struct state_reader *reader)
{
	struct state_block block = {0};
	size_t at = reader->taken;
	bool is_whole = false;
	bool may_come;

	for (; block_at(reader, at, &block, &may_come); at += STATE_BLOCK_HEAD_SIZE + block.size) {
		is_whole |= block.size == 0;
		reader->count += block.count;
		reader->written_at = MAX(reader->written_at, block.time);
	}
	for (size_t later = at + 1; is_whole && later < reader->size; later++)
		is_whole = !block_at(reader, later, &block, &may_come);
	reader->is_torn = at < reader->size;
	reader->size = at;
	reader->codec.left = 0;
	return is_whole;
}

/* The old versions are one block with no head. */
static bool check_trailer(struct state_reader *reader)
{
	const bool is_sound = state_decode_trailer(&reader->codec, reader->bytes, &reader->count);

	reader->left_in_block = reader->count;
	reader->taken = reader->size;
	return is_sound;
}

static bool has_blocks(const struct state_reader *reader)
{
	return reader->codec.version >= STATE_FIRST_WITH_BLOCKS;
}

void state_reader_init(struct state_reader *reader, const uint8_t *bytes, size_t size)
{
	*reader = (struct state_reader){.bytes = bytes, .size = size};
	take_header(reader);
	reader->written_at = reader->header.saved_at;
	if (reader->flaw == STATE_SOUND &&
	    !(has_blocks(reader) ? check_blocks(reader) : check_trailer(reader)))
		reader->flaw = STATE_DAMAGED;
}

static int map_file(struct state_reader *reader, int file)
{
	struct stat status;
	void *mapping;

	if (fstat(file, &status) != 0)
		return -errno;
	if (!S_ISREG(status.st_mode) || status.st_size == 0) {
		reader->flaw = S_ISREG(status.st_mode) ? STATE_DAMAGED : STATE_FOREIGN;
		return 0;
	}
	mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (mapping == MAP_FAILED)
		return -errno;
	state_reader_init(reader, mapping, (size_t)status.st_size);
	reader->mapped = (size_t)status.st_size;
	return 0;
}

int state_reader_open(struct state_reader *reader, const char *path)
{
	/* A named pipe would otherwise wait for a writer. */
	int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int error;

	*reader = (struct state_reader){0};
	if (file < 0)
		return -errno;
	error = map_file(reader, file);
	close(file);
	return error;
}

bool state_reader_add(struct state_reader *reader, const uint8_t *bytes, size_t size)
{
	uint8_t *larger;

	if (reader->taken > 0) {
		reader->size -= reader->taken;
		memmove(reader->buffer, reader->buffer + reader->taken, reader->size);
		reader->offset += reader->taken;
		reader->taken = 0;
	}
	larger = realloc(reader->buffer, reader->size + size);
	if (!larger)
		return false;
	memcpy(larger + reader->size, bytes, size);
	reader->bytes = reader->buffer = larger;
	reader->size += size;
	if (reader->flaw != STATE_SOUND || state_reader_has_header(reader))
		return true;
	take_header(reader);
	if (reader->codec.overrun) {
		reader->flaw = STATE_SOUND;
		reader->taken = 0;
	} else if (reader->flaw == STATE_SOUND && !has_blocks(reader)) {
		reader->flaw = STATE_FOREIGN; /* an old version can be checked only at its end */
	}
	reader->codec.left = 0;
	return true;
}

bool state_reader_next(struct state_reader *reader, struct state_entry *entry)
{
	if (reader->flaw != STATE_SOUND || !state_reader_has_header(reader))
		return false;
	while (reader->left_in_block == 0 && reader->codec.left == 0) {
		struct state_block block = {0};
		bool may_come;

		if (!block_at(reader, reader->taken, &block, &may_come)) {
			reader->flaw = may_come ? STATE_SOUND : STATE_DAMAGED;
			return false;
		}
		reader->codec.at = reader->bytes + reader->taken + STATE_BLOCK_HEAD_SIZE;
		reader->codec.left = block.size;
		reader->left_in_block = block.count;
		reader->taken += STATE_BLOCK_HEAD_SIZE + block.size;
		reader->is_whole |= block.size == 0;
	}
	if (reader->left_in_block-- == 0 || !state_decode_entry(&reader->codec, entry))
		reader->flaw = STATE_DAMAGED;
	return reader->flaw == STATE_SOUND;
}

void state_reader_close(struct state_reader *reader)
{
	if (reader->mapped)
		munmap((void *)reader->bytes, reader->mapped);
	free(reader->buffer);
	*reader = (struct state_reader){0};
}
