/* SPDX-License-Identifier: BSD-3-Clause */
/* libarchive does the unpacking, but for gzip: it checks neither gzip's CRC nor its length. */
#include "input.h"

#include <archive.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "text.h"

#define BLOCK_SIZE 65536U
#define MAGIC_SIZE 4U
#define TAR_MAGIC "ustar"
#define TAR_MAGIC_AT 257U
/* Past these it is taken for a bomb. */
#define UNPACKED_BYTES_FREE ((uint64_t)64 << 20)
#define UNPACKED_RATIO_MAX 500U
#define GZIP_ONLY (16 + MAX_WBITS)

/*
 * Left to choose its filters, libarchive would open one layer after another, where no limit on
 * bombs could stop it.
 */
static const struct compression {
	const char *magic;
	const char *name;
	int (*enable)(struct archive *archive);
	int filter;
} compressions[] = {
	{"\x1f\x8b", "gzip", NULL},
	{"BZh", "bzip2", archive_read_support_filter_bzip2, ARCHIVE_FILTER_BZIP2},
	{"\xfd\x37zX", "xz", archive_read_support_filter_xz, ARCHIVE_FILTER_XZ},
	{"\x28\xb5\x2f\xfd", "zstd", archive_read_support_filter_zstd, ARCHIVE_FILTER_ZSTD},
	{"\x04\x22\x4d\x18", "lz4", archive_read_support_filter_lz4, ARCHIVE_FILTER_LZ4},
	/* As pzstd starts, and lz4's legacy format. */
	{"\x50\x2a\x4d\x18", "zstd", archive_read_support_filter_zstd, ARCHIVE_FILTER_ZSTD},
	{"\x02\x21\x4c\x18", "lz4", archive_read_support_filter_lz4, ARCHIVE_FILTER_LZ4},
};

/* The source of one input, which reads from another. */
struct decompressor {
	const struct compression *compression;
	struct input from;
	struct input *to;
	struct archive *archive; /* NULL for gzip */
	z_stream gzip;
	bool in_member; /* of gzip */
	uint64_t packed;
	uint64_t unpacked;
};

static const struct compression *compression_of(const void *start, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(compressions); i++) {
		size_t length = strlen(compressions[i].magic);

		if (size >= length && memcmp(start, compressions[i].magic, length) == 0)
			return &compressions[i];
	}
	return NULL;
}

static size_t fail(struct decompressor *self, const char *cause, const char *remedy)
{
	struct read_failure *failure = &self->to->failure;

	if (!failure->remedy) {
		snprintf(failure->cause, sizeof(failure->cause), "its %s data %s",
		         self->compression->name, cause);
		failure->remedy = remedy;
	}
	return 0;
}

static size_t fail_as_damaged(struct decompressor *self)
{
	const char *error = self->archive ? archive_error_string(self->archive) : NULL;

	/* Only the text tells of a window past zstd's limit, as from --long=28. */
	if (error && (archive_errno(self->archive) == ENOMEM || strstr(error, "too much memory")))
		return fail(self, "needs too much memory", "unpack it first");
	return fail(self, "is damaged or cut short", "copy it again, or let its writer finish");
}

/* Takes all that has been read, which stays where it is until the next call. */
static la_ssize_t take_block(struct archive *archive, void *context, const void **block)
{
	struct decompressor *self = context;
	const size_t size = input_need(&self->from, 1) ? input_left(&self->from) : 0;

	(void)archive;
	if (self->from.failure.remedy)
		self->to->failure = self->from.failure;
	*block = self->from.at;
	self->from.at += size;
	self->packed += size;
	return (la_ssize_t)size;
}

static size_t read_gzip(struct decompressor *self, void *buffer, size_t size)
{
	z_stream *gzip = &self->gzip;

	gzip->next_out = buffer;
	gzip->avail_out = (uInt)size;
	while (gzip->avail_out == size) {
		const void *block = gzip->next_in;
		int result;

		if (gzip->avail_in == 0)
			gzip->avail_in = (uInt)take_block(NULL, self, &block);
		gzip->next_in = block;
		if (gzip->avail_in == 0 && !self->in_member)
			break;
		result = inflate(gzip, Z_NO_FLUSH);
		self->in_member = result != Z_STREAM_END;
		if ((self->in_member ? result : inflateReset(gzip)) != Z_OK) {
			fail_as_damaged(self);
			break;
		}
	}
	return size - gzip->avail_out;
}

/* Returns whether there is anything to read. */
static bool open_archive(struct decompressor *self)
{
	struct archive_entry *entry;
	int result;

	/* Anything but ARCHIVE_OK means that it would run a program. */
	if (self->compression->enable(self->archive) != ARCHIVE_OK)
		return fail(self, "is beyond this build of libarchive", "unpack it first");
	if (archive_read_append_filter(self->archive, self->compression->filter) != ARCHIVE_OK ||
	    archive_read_support_format_raw(self->archive) != ARCHIVE_OK ||
	    archive_read_support_format_empty(self->archive) != ARCHIVE_OK ||
	    archive_read_open(self->archive, self, NULL, take_block, NULL) != ARCHIVE_OK)
		return fail_as_damaged(self);
	/* A first block that fails passes for an empty file, but leaves its error. */
	if (archive_error_string(self->archive))
		return fail_as_damaged(self);
	result = archive_read_next_header(self->archive, &entry);
	if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
		return fail_as_damaged(self);
	return result == ARCHIVE_OK;
}

static size_t read_archive(struct decompressor *self, void *buffer, size_t size)
{
	la_ssize_t count = 0;

	if (self->packed > 0 || open_archive(self))
		count = archive_read_data(self->archive, buffer, size);
	if (count > 0)
		return (size_t)count;
	/* libarchive takes a later member whose header is damaged for the end. */
	if (count < 0 || (uint64_t)archive_filter_bytes(self->archive, -1) != self->packed ||
	    input_need(&self->from, 1) || self->from.failure.remedy)
		return fail_as_damaged(self);
	return 0;
}

/* It ends with no failure only if every byte was sound. */
static ssize_t unpack(void *context, void *buffer, size_t size)
{
	struct decompressor *self = context;
	size_t count =
		self->archive ? read_archive(self, buffer, size) : read_gzip(self, buffer, size);

	if (self->unpacked == 0 && compression_of(buffer, count))
		return fail(self, "holds another compressed file", "unpack the outer layer first");
	self->unpacked += count;
	if (self->unpacked > UNPACKED_BYTES_FREE + UNPACKED_RATIO_MAX * self->packed)
		return fail(self, "unpacks to over 64 MiB plus 500 times its size, as a bomb does",
		            "if you trust it, unpack it first");
	return count;
}

/* Puts a decompressor between the input and its source. Returns false when out of memory. */
static bool start_unpacking(struct input *input, const struct compression *compression)
{
	struct decompressor *self = malloc(sizeof(*self));

	if (!self)
		return false;
	*self = (struct decompressor){compression, *input, input};
	*input = (struct input){.decompressor = self, {unpack, self}};
	return compression->enable ? (self->archive = archive_read_new()) != NULL
	                           : inflateInit2(&self->gzip, GZIP_ONLY) == Z_OK;
}

/* Moves what is left to the start of a buffer that holds `size` bytes. */
static bool make_room(struct input *input, size_t size)
{
	const size_t left = input_left(input);
	uint8_t *buffer;

	if (left > 0)
		memmove(input->buffer, input->at, left);
	buffer = size > input->capacity ? realloc(input->buffer, size) : input->buffer;
	if (buffer) {
		input->buffer = buffer;
		input->capacity = MAX(size, input->capacity);
	} else {
		input->failure = READ_OUT_OF_MEMORY;
	}
	input->at = input->buffer;
	input->end = input->buffer + left;
	return buffer != NULL;
}

bool input_refill(struct input *input, size_t size)
{
	if (input->ended || !make_room(input, MAX(size, BLOCK_SIZE)))
		return false;
	while (!input->ended && input_left(input) < size) {
		const size_t left = input_left(input);
		const ssize_t count = input->source.read(
			input->source.context, input->buffer + left, input->capacity - left);

		if (count < 0) {
			snprintf(input->failure.cause, sizeof(input->failure.cause), "%s",
			         strerror(errno));
			input->failure.remedy = "give the path of a file that can be read";
		}
		input->ended = count == 0 || input->failure.remedy;
		input->end += MAX(count, 0);
	}
	return input_left(input) >= size;
}

struct input *input_create(struct byte_source source)
{
	struct input *input = malloc(sizeof(*input));
	const struct compression *compression;

	if (!input)
		return NULL;
	*input = (struct input){.source = source};
	input_need(input, MAGIC_SIZE);
	compression = compression_of(input->at, input_left(input));
	if (input->buffer && (!compression || start_unpacking(input, compression)))
		return input;
	input_free(input);
	return NULL;
}

void input_free(struct input *input)
{
	if (!input)
		return;
	if (input->decompressor) {
		archive_read_free(input->decompressor->archive);
		inflateEnd(&input->decompressor->gzip);
		free(input->decompressor->from.buffer);
	}
	free(input->decompressor);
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

const char *list_file_name(const char *given, char file[PATH_MAX])
{
	if (access(given, F_OK) == 0 || snprintf(file, PATH_MAX, "%s", given) >= PATH_MAX)
		return given;
	for (char *hash; (hash = strrchr(file, '#'));) {
		*hash = '\0';
		if (access(file, F_OK) == 0)
			return file;
	}
	return given;
}
