/* SPDX-License-Identifier: BSD-3-Clause */
/* libarchive does the work, but for gzip: it checks neither gzip's CRC nor its length. */
#include "decompressor.h"

#include <archive.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "text.h"

/* Past these it is taken for a bomb. */
#define UNPACKED_BYTES_FREE ((uint64_t)64 << 20)
#define UNPACKED_RATIO_MAX 500U
#define GZIP_ONLY (16 + MAX_WBITS)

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
	{"\x50\x2a\x4d\x18", "zstd", archive_read_support_filter_zstd,
         ARCHIVE_FILTER_ZSTD}, /* as pzstd starts */
	{"\x04\x22\x4d\x18", "lz4", archive_read_support_filter_lz4, ARCHIVE_FILTER_LZ4},
	{"\x02\x21\x4c\x18", "lz4", archive_read_support_filter_lz4,
         ARCHIVE_FILTER_LZ4}, /* its legacy format */
};

struct decompressor {
	const struct compression *compression;
	struct byte_source source;
	struct read_failure *failure;
	struct archive *archive; /* NULL for gzip */
	z_stream gzip;
	bool in_member; /* of gzip */
	bool source_ended;
	uint64_t packed;
	uint64_t unpacked;
	size_t waiting; /* bytes of the block that nobody has taken */
	uint8_t block[DECOMPRESSOR_BLOCK_SIZE];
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

bool is_compressed(const void *start, size_t size)
{
	return compression_of(start, size) != NULL;
}

static size_t fail(struct decompressor *self, const char *cause, const char *remedy)
{
	if (!self->failure->remedy) {
		snprintf(self->failure->cause, sizeof(self->failure->cause), "its %s data %s",
		         self->compression->name, cause);
		self->failure->remedy = remedy;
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

/* Returns the size of the next block, or 0. */
static size_t take_block(struct decompressor *self)
{
	ssize_t size = (ssize_t)self->waiting;

	if (size == 0 && !self->source_ended)
		size = self->source.read(self->source.context, self->block, sizeof(self->block));
	self->waiting = 0;
	self->source_ended = size <= 0;
	if (self->source_ended)
		return 0;
	self->packed += (size_t)size;
	return (size_t)size;
}

static size_t read_gzip(struct decompressor *self, void *buffer, size_t size)
{
	z_stream *gzip = &self->gzip;

	gzip->next_out = buffer;
	gzip->avail_out = (uInt)size;
	while (gzip->avail_out == size) {
		int result;

		if (gzip->avail_in == 0) {
			gzip->next_in = self->block;
			gzip->avail_in = (uInt)take_block(self);
		}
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

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **block)
{
	struct decompressor *self = context;

	(void)archive;
	*block = self->block;
	return (la_ssize_t)take_block(self);
}

/* Returns whether there is anything to read. */
static bool open_archive(struct decompressor *self)
{
	struct archive_entry *entry;
	int result;

	/* Anything but ARCHIVE_OK means that it would run a program. */
	if (self->compression->enable(self->archive) != ARCHIVE_OK)
		return fail(self, "is beyond this build of libarchive", "unpack it first");
	/* Left to find its filters itself, it would open layer after layer, out of our sight. */
	if (archive_read_append_filter(self->archive, self->compression->filter) != ARCHIVE_OK ||
	    archive_read_support_format_raw(self->archive) != ARCHIVE_OK ||
	    archive_read_support_format_empty(self->archive) != ARCHIVE_OK ||
	    archive_read_open(self->archive, self, NULL, feed_archive, NULL) != ARCHIVE_OK)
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
	    take_block(self) > 0)
		return fail_as_damaged(self);
	return 0;
}

size_t decompressor_read(struct decompressor *self, void *buffer, size_t size)
{
	size_t count =
		self->archive ? read_archive(self, buffer, size) : read_gzip(self, buffer, size);

	if (self->unpacked == 0 && is_compressed(buffer, count))
		return fail(self, "holds another compressed file", "unpack the outer layer first");
	self->unpacked += count;
	if (self->unpacked > UNPACKED_BYTES_FREE + UNPACKED_RATIO_MAX * self->packed)
		return fail(self, "unpacks to over 64 MiB plus 500 times its size, as a bomb does",
		            "if you trust it, unpack it first");
	return count;
}

struct decompressor *decompressor_create(struct byte_source source, const void *start, size_t size,
                                         struct read_failure *failure)
{
	struct decompressor *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->compression = compression_of(start, size);
	self->source = source;
	self->failure = failure;
	self->waiting = size;
	memcpy(self->block, start, size);
	if (self->compression->enable ? (self->archive = archive_read_new()) != NULL
	                              : inflateInit2(&self->gzip, GZIP_ONLY) == Z_OK)
		return self;
	free(self);
	return NULL;
}

void decompressor_free(struct decompressor *self)
{
	if (self && self->archive)
		archive_read_free(self->archive);
	else if (self)
		inflateEnd(&self->gzip);
	free(self);
}
