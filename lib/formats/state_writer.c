/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/state_writer.h"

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
	writer->draft = -1;
	sha256_init(&writer->hash);
	writer->end = state_encode_header(writer->buffer, header);
	return writer;
}

bool state_writer_has_room(const struct state_writer *writer, size_t flows)
{
	return (size_t)(writer->buffer + STATE_BUFFER_SIZE - writer->end) >=
	       flows * STATE_FLOW_SIZE_MAX + STATE_COUNT_SIZE;
}

void state_writer_add(struct state_writer *writer, const struct saved_flow *flow)
{
	writer->end = state_encode_flow(writer->end, flow);
	writer->count++;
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
	writer->draft = draft;
	return fchmod(draft, OWNER_ONLY) == 0 && ftruncate(draft, 0) == 0 ? 0 : -errno;
}

static void append(struct state_writer *writer, const uint8_t *bytes, size_t size)
{
	while (size > 0 && !writer->error) {
		ssize_t written = write(writer->draft, bytes, size);

		if (written < 0) {
			writer->error = errno == EINTR ? 0 : -errno;
			continue;
		}
		bytes += written;
		size -= (size_t)written;
		writer->size += (size_t)written;
	}
}

void state_writer_flush(struct state_writer *writer)
{
	size_t size = (size_t)(writer->end - writer->buffer);

	if (!writer->error && writer->draft < 0)
		writer->error = open_draft(writer);
	sha256_update(&writer->hash, size, writer->buffer);
	append(writer, writer->buffer, size);
	writer->end = writer->buffer;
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
		close(writer->draft);
		writer->draft = -1;
		/* EINVAL is a file system that cannot sync directories. */
		error = fsync(directory) == 0 || errno == EINVAL ? 0 : -errno;
	}
	close(directory);
	return error;
}

void state_writer_commit(struct state_writer *writer)
{
	uint8_t digest[SHA256_DIGEST_SIZE];

	writer->end = state_encode_count(writer->end, writer->count);
	state_writer_flush(writer);
	sha256_digest(&writer->hash, sizeof(digest), digest);
	append(writer, digest, sizeof(digest));
	if (!writer->error)
		writer->error = fsync(writer->draft) == 0 ? rename_durably(writer) : -errno;
}

void state_writer_free(struct state_writer *writer)
{
	if (writer && writer->draft >= 0) {
		unlink(writer->draft_path);
		close(writer->draft);
	}
	free(writer);
}
