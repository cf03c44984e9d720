/* SPDX-License-Identifier: BSD-3-Clause */
/* A user's file as bytes to look ahead in, unpacked if it is gzip, zstd, xz, bzip2 or lz4. */
#ifndef TEXT_INPUT_H
#define TEXT_INPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct byte_source {
	ssize_t (*read)(void *context, void *buffer, size_t size); /* as read(2) */
	void *context;
};

/* The two halves of a message. */
struct read_failure {
	char cause[160];
	const char *remedy; /* NULL while nothing has failed */
};

#define READ_OUT_OF_MEMORY ((struct read_failure){"out of memory", "free some and try again"})

struct input {
	const uint8_t *at; /* the reader moves this past what it has used */
	const uint8_t *end;
	struct read_failure failure; /* it may be set while bytes from before it are still left */
	struct decompressor *decompressor; /* NULL unless the file is compressed */

	struct byte_source source;
	uint8_t *buffer;
	size_t capacity;
	bool ended;
};

/* Reads the first few bytes. Returns NULL when out of memory. */
struct input *input_create(struct byte_source source);
void input_free(struct input *input);

static inline size_t input_left(const struct input *input)
{
	return (size_t)(input->end - input->at);
}

bool input_refill(struct input *input, size_t size);

/* Whether `size` bytes are at `at`. It waits for no more than that, and may move the bytes. */
static inline bool input_need(struct input *input, size_t size)
{
	return input_left(input) >= size || input_refill(input, size);
}

bool input_starts_tar(struct input *input);

/*
 * The file of a list that was given as FILE or FILE#PATH: the longest such part that exists, or
 * else all of it. Returns `given` or `file`.
 */
const char *list_file_name(const char *given, char file[PATH_MAX]);

#endif
