/* SPDX-License-Identifier: BSD-3-Clause */
#include "input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decompressor.h"

#define TAR_MAGIC "ustar"
#define TAR_MAGIC_AT 257U

static void fail(struct input *input, int error)
{
	snprintf(input->failure.cause, sizeof(input->failure.cause), "%s", strerror(error));
	input->failure.remedy = error == ENOMEM ? "free some memory and try again"
	                                        : "give the path of a file that can be read";
}

static ssize_t read_source(void *context, void *buffer, size_t size)
{
	struct input *input = context;
	ssize_t count = input->source.read(input->source.context, buffer, size);

	if (count < 0)
		fail(input, errno);
	return count;
}

/* Moves what is left to the start of a buffer that holds `size` bytes. */
static bool make_room(struct input *input, size_t size)
{
	size_t left = input_left(input);

	memmove(input->buffer, input->at, left);
	if (size > input->capacity) {
		uint8_t *larger = realloc(input->buffer, size);

		if (larger) {
			input->buffer = larger;
			input->capacity = size;
		} else {
			fail(input, ENOMEM);
		}
	}
	input->at = input->buffer;
	input->end = input->buffer + left;
	return size <= input->capacity;
}

bool input_refill(struct input *input, size_t size)
{
	if (input->ended || !make_room(input, size))
		return false;
	while (!input->ended && input_left(input) < size) {
		uint8_t *to = input->buffer + input_left(input);
		size_t room = input->capacity - input_left(input);
		ssize_t count = input->decompressor
		                        ? (ssize_t)decompressor_read(input->decompressor, to, room)
		                        : read_source(input, to, room);

		input->ended = count <= 0 || input->failure.remedy;
		if (count > 0)
			input->end += count;
	}
	return input_left(input) >= size;
}

struct input *input_create(struct byte_source source)
{
	struct input *input = malloc(sizeof(*input));
	uint8_t *buffer = malloc(DECOMPRESSOR_BLOCK_SIZE);

	if (!input || !buffer) {
		free(input);
		free(buffer);
		return NULL;
	}
	*input = (struct input){.at = buffer,
	                        .end = buffer,
	                        .source = source,
	                        .buffer = buffer,
	                        .capacity = DECOMPRESSOR_BLOCK_SIZE};
	input_need(input, COMPRESSION_MAGIC_SIZE);
	if (!is_compressed(input->at, input_left(input)))
		return input;
	input->decompressor = decompressor_create((struct byte_source){read_source, input},
	                                          input->at, input_left(input), &input->failure);
	input->end = input->at;
	input->ended = input->failure.remedy != NULL;
	if (input->decompressor)
		return input;
	input_free(input);
	return NULL;
}

void input_free(struct input *input)
{
	if (!input)
		return;
	decompressor_free(input->decompressor);
	free(input->buffer);
	free(input);
}

bool input_starts_tar(struct input *input)
{
	/* No text has a NUL in its first line, as the name of the first member does. */
	return input_need(input, TAR_MAGIC_AT + strlen(TAR_MAGIC)) &&
	       memcmp(input->at + TAR_MAGIC_AT, TAR_MAGIC, strlen(TAR_MAGIC)) == 0 &&
	       memchr(input->at, '\0', TAR_MAGIC_AT);
}
