/* SPDX-License-Identifier: BSD-3-Clause */
#include "line_file.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe with any room takes PIPE_BUF bytes at once, without blocking and without a cut. */
static size_t write_size_max(const struct line_file *file)
{
	return file->is_regular ? SIZE_MAX : PIPE_BUF;
}

/* Takes back the start of a line, so that the file and the count agree. */
static void take_back(struct line_file *file, size_t size)
{
	off_t whole;

	if (size == 0)
		return;
	whole = lseek(file->fd, -(off_t)size, SEEK_CUR);
	if ((whole < 0 || ftruncate(file->fd, whole) != 0) && !*file->preamble)
		file->preamble = "\n";
}

/* Returns 0 or an errno. It polls because O_NONBLOCK would affect all who share stdout. */
static int put(struct line_file *file, const char *text, size_t size, size_t *written)
{
	for (*written = 0; *written < size;) {
		size_t part = MIN(size - *written, write_size_max(file));
		ssize_t result = -1;

		errno = EAGAIN;
		if (poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, 0) > 0)
			result = write(file->fd, text + *written, part);
		if (result > 0) {
			*written += (size_t)result;
			file->destination.blocked = (struct stopwatch){0};
		} else if (errno != EAGAIN) {
			return errno;
		} else if (!destination_wait(&file->destination, file->fd)) {
			return EAGAIN;
		}
	}
	return 0;
}

static int put_preamble(struct line_file *file)
{
	size_t written;
	int error = put(file, file->preamble, strlen(file->preamble), &written);

	if (error)
		take_back(file, written);
	else
		file->preamble = "";
	return error;
}

/* Whether what was just written has landed at the start, in a file emptied a moment before. */
static bool missed_header(struct line_file *file, size_t written)
{
	return file->may_be_rotated && *file->header && written > 0 &&
	       lseek(file->fd, 0, SEEK_CUR) == (off_t)written && ftruncate(file->fd, 0) == 0;
}

/* Follows a file that is renamed, deleted or emptied. Returns an errno if lines would be lost. */
static int follow_rotation(struct line_file *file)
{
	struct stat status;
	bool is_deleted = fstat(file->fd, &status) == 0 && status.st_nlink == 0;
	int error = 0;

	if (atomic_exchange(&file->destination.should_reopen, false) || is_deleted) {
		error = output_reopen(&file->output);
		file->fd = fileno(file->output.stream);
	}
	if (error && !is_deleted)
		report("cannot open %s anew: %s; until that is mended and you reload, %s go to the "
		       "old file",
		       file->output.path, strerror(error), file->contents);
	if (fstat(file->fd, &status) == 0 && status.st_size == 0)
		file->preamble = file->header;
	return is_deleted ? error : 0;
}

int line_file_write(struct line_file *file, const char *text, const size_t starts[], size_t count)
{
	int error = file->may_be_rotated ? follow_rotation(file) : 0;
	size_t next = 0;

	while (!error && !(error = put_preamble(file)) && next < count) {
		size_t end = next + 1;
		size_t written;

		while (end < count && starts[end + 1] - starts[next] <= write_size_max(file))
			end++;
		error = put(file, text + starts[next], starts[end] - starts[next], &written);
		if (missed_header(file, written)) {
			file->preamble = file->header;
			error = 0;
			continue;
		}
		while (starts[end] - starts[next] > written)
			end--;
		take_back(file, written - (starts[end] - starts[next]));
		file->destination.delivered += end - next;
		next = end;
	}
	if (error)
		destination_fail(&file->destination, error, count - next);
	return error;
}

bool line_file_open(struct line_file *file, const char *path)
{
	const bool is_stdout = is_standard_stream(path);
	struct stat status;

	if (!output_open(&file->output, path))
		return false;
	file->destination.name = is_stdout ? "stdout" : path;
	file->preamble = file->header;
	file->fd = is_stdout ? STDOUT_FILENO : fileno(file->output.stream);
	file->is_regular = fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode);
	file->may_be_rotated = file->is_regular && !is_stdout;
	return true;
}
