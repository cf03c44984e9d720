/* SPDX-License-Identifier: BSD-3-Clause */
#include "state/state_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_ONLY 0600

struct state_writer *state_writer_create(const char *path, const struct state_header *header)
{
	struct state_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	if (!memccpy(writer->path, path, '\0', sizeof(writer->path)))
		writer->error = -ENAMETOOLONG;
	writer->file = -1;
	writer->header = *header;
	return writer;
}

int open_locked(const char *path)
{
	int file = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, OWNER_ONLY);
	struct stat opened;
	struct stat named;
	int error = 0;

	if (file < 0)
		return -errno;
	/* The lock's last holder may have renamed or removed the file since we opened it. */
	if (flock(file, LOCK_EX | LOCK_NB) != 0 || fstat(file, &opened) != 0)
		error = -errno;
	else if (stat(path, &named) != 0 || named.st_ino != opened.st_ino)
		error = -EWOULDBLOCK;
	if (error)
		close(file);
	return error ? error : file;
}

static int open_draft(struct state_writer *writer)
{
	char target[PATH_MAX];
	int draft;

	/* Renaming would replace a symbolic link, and not the file that it stands for. */
	if (realpath(writer->path, target))
		memcpy(writer->path, target, strlen(target) + 1);
	stpcpy(stpcpy(writer->draft_path, writer->path), STATE_DRAFT_SUFFIX);
	draft = open_locked(writer->draft_path);
	if (draft < 0)
		return draft;
	writer->file = draft;
	return fchmod(draft, OWNER_ONLY) == 0 && ftruncate(draft, 0) == 0 ? 0 : -errno;
}

static void append(struct state_writer *writer, const uint8_t *bytes, size_t size)
{
	while (size > 0 && !writer->error) {
		ssize_t written = write(writer->file, bytes, size);

		if (written < 0) {
			writer->error = errno == EINTR ? 0 : -errno;
			continue;
		}
		bytes += written;
		size -= (size_t)written;
		writer->size += (size_t)written;
	}
}

static void begin(struct state_writer *writer)
{
	uint8_t header[STATE_HEADER_SIZE_MAX];

	if (writer->error || writer->file >= 0)
		return;
	writer->error = open_draft(writer);
	append(writer, header, (size_t)(state_encode_header(header, &writer->header) - header));
}

static void append_block(struct state_writer *writer, const struct state_block *block)
{
	uint8_t head[STATE_BLOCK_HEAD_SIZE];

	state_encode_block_head(head, block, writer->header.id + writer->size);
	append(writer, head, sizeof(head));
	append(writer, block->entries, block->size);
}

void state_writer_append(struct state_writer *writer, struct state_block *block)
{
	if (block->out_of_memory)
		writer->error = -ENOMEM;
	begin(writer);
	if (block->size > 0)
		append_block(writer, block);
	state_block_clear(block);
}

void state_writer_sync(struct state_writer *writer)
{
	if (!writer->error && fdatasync(writer->file) != 0)
		writer->error = -errno;
}

/* A rename lasts through a power cut only once the directory is on the disk too. */
static int rename_durably(struct state_writer *writer)
{
	char copy[PATH_MAX];
	int directory = open(dirname(memcpy(copy, writer->path, sizeof(copy))),
	                     O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int error;

	if (directory < 0)
		return -errno;
	error = rename(writer->draft_path, writer->path) == 0 ? 0 : -errno;
	if (!error) {
		writer->is_committed = true;
		/* EINVAL is a file system that cannot sync directories. */
		error = fsync(directory) == 0 || errno == EINVAL ? 0 : -errno;
	}
	close(directory);
	return error;
}

void state_writer_commit(struct state_writer *writer)
{
	begin(writer);
	append_block(writer, &(struct state_block){.time = writer->header.saved_at});
	state_writer_sync(writer);
	if (!writer->error)
		writer->error = rename_durably(writer);
}

void state_writer_free(struct state_writer *writer)
{
	if (writer && writer->file >= 0) {
		if (!writer->is_committed)
			unlink(writer->draft_path);
		close(writer->file);
	}
	free(writer);
}
