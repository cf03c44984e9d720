/* SPDX-License-Identifier: BSD-3-Clause */
#include "state/state_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static bool block_at(const struct state_reader *reader, size_t offset, struct state_block *block)
{
	return offset < reader->size &&
	       state_decode_block_head(
		       &(struct state_decoder){reader->bytes + offset, reader->size - offset},
		       block, reader->header.id + offset);
}

/*
 * All up to the empty block was on the disk before the file got its name. Each later block was on
 * it before the next was begun, so a crash can have torn only one that no sound block follows.
 */
static bool check_blocks(struct state_reader *reader)
{
	size_t offset = reader->size - reader->decoder.left;
	struct state_block block;
	bool is_whole = false;

	for (; block_at(reader, offset, &block); offset += STATE_BLOCK_HEAD_SIZE + block.size) {
		is_whole |= block.size == 0;
		reader->count += block.count;
		reader->written_at = MAX(reader->written_at, block.time);
	}
	for (size_t later = offset + 1; is_whole && later < reader->size; later++)
		is_whole = !block_at(reader, later, &block);
	reader->is_torn = offset < reader->size;
	reader->size = offset;
	reader->decoder.left = 0;
	return is_whole;
}

void state_reader_init(struct state_reader *reader, const uint8_t *bytes, size_t size)
{
	*reader = (struct state_reader){.decoder = {bytes, size}, .bytes = bytes, .size = size};
	reader->flaw = state_decode_header(&reader->decoder, &reader->header);
	reader->written_at = reader->header.saved_at;
	if (reader->flaw != STATE_SOUND)
		return;
	if (reader->decoder.version >= STATE_FIRST_WITH_BLOCKS) {
		reader->flaw = check_blocks(reader) ? STATE_SOUND : STATE_DAMAGED;
		return;
	}
	/* The old versions are one block with no head. */
	if (!state_decode_trailer(&reader->decoder, bytes, &reader->count))
		reader->flaw = STATE_DAMAGED;
	reader->left_in_block = reader->count;
	reader->size = (size_t)(reader->decoder.at - bytes) + reader->decoder.left;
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
	reader->mapping = mapping;
	reader->mapping_size = (size_t)status.st_size;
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

void state_reader_close(struct state_reader *reader)
{
	if (reader->mapping)
		munmap(reader->mapping, reader->mapping_size);
	reader->mapping = NULL;
}

bool state_reader_next(struct state_reader *reader, struct saved_flow *flow)
{
	struct state_decoder *decoder = &reader->decoder;
	struct state_block block;

	if (reader->flaw != STATE_SOUND)
		return false;
	while (reader->left_in_block == 0 && decoder->left == 0) {
		if (!block_at(reader, (size_t)(decoder->at - reader->bytes), &block))
			return false;
		decoder->at += STATE_BLOCK_HEAD_SIZE;
		decoder->left = block.size;
		reader->left_in_block = block.count;
	}
	if (reader->left_in_block-- == 0 || !state_decode_flow(decoder, flow))
		reader->flaw = STATE_DAMAGED;
	reader->taken++;
	return reader->flaw == STATE_SOUND;
}
