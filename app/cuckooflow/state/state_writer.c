/* SPDX-License-Identifier: BSD-3-Clause */
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_ONLY 0600

/* Each save replaces the state file, so the lock is on a hidden file beside it. */
static char lock_path[PATH_MAX];
static int lock_file = -1;

/* Opens or makes a private file, and locks it. Returns it, or -EWOULDBLOCK or another errno. */
static int open_locked(const char *path)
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

bool state_lock(const char *path)
{
	char target[PATH_MAX];
	const char *file = path && realpath(path, target) ? target : path;
	const char *name = file ? basename(file) : NULL;

	if (!file || snprintf(lock_path, sizeof(lock_path), "%.*s.%s.lock", (int)(name - file),
	                      file, name) >= (int)sizeof(lock_path))
		return true;
	lock_file = open_locked(lock_path);
	if (lock_file == -EWOULDBLOCK)
		report("another cuckooflow is running with --state %s; stop it, or give each its "
		       "own",
		       path);
	return lock_file != -EWOULDBLOCK;
}

void state_unlock(void)
{
	if (lock_file >= 0) {
		unlink(lock_path);
		close(lock_file);
	}
}

static int open_draft(struct state_writer *writer)
{
	/* Renaming would replace a symbolic link, and not the file that it stands for. */
	if (!realpath(writer->path, writer->target) &&
	    !memccpy(writer->target, writer->path, '\0', sizeof(writer->target)))
		return -ENAMETOOLONG;
	stpcpy(stpcpy(writer->draft, writer->target), STATE_DRAFT_SUFFIX);
	writer->file = open_locked(writer->draft);
	if (writer->file < 0)
		return writer->file;
	writer->is_open = true;
	return fchmod(writer->file, OWNER_ONLY) == 0 && ftruncate(writer->file, 0) == 0 ? 0
	                                                                                : -errno;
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

	if (writer->error || writer->is_open)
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
	*block = (struct state_block){block->entries, .allocated = block->allocated};
}

void state_writer_sync(struct state_writer *writer)
{
	if (!writer->error && fdatasync(writer->file) != 0)
		writer->error = -errno;
}

/* A rename lasts through a power cut only once the directory is on the disk too. */
static int rename_durably(struct state_writer *writer)
{
	char parent[PATH_MAX + 1];
	int directory;
	int error;

	snprintf(parent, sizeof(parent), "%.*s.", (int)(basename(writer->target) - writer->target),
	         writer->target);
	directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return -errno;
	error = rename(writer->draft, writer->target) == 0 ? 0 : -errno;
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

void state_writer_close(struct state_writer *writer)
{
	if (writer->is_open && !writer->is_committed)
		unlink(writer->draft);
	if (writer->is_open)
		close(writer->file);
	*writer = (struct state_writer){.error = writer->error};
}
