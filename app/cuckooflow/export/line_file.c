/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * --records and --events: a file, pipe or device that gets whole lines only. A replay overwrites a
 * file. A run on ports appends to it, and follows it when it is rotated.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "destination.h"

struct line_file {
	struct destination destination;
	struct record_format format;
	const char *header; /* what an empty file gets first */
	const char *preamble; /* owed before the next line: the header, or a cut line's end */
	struct output_file output; /* written through `fd` alone, to know what got out */
	int fd;
	size_t write_size_max;
	bool may_be_rotated;
	bool is_overwritten;
	bool has_started;
};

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
		size_t part = MIN(size - *written, file->write_size_max);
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

/* Puts as many lines from `*next` on as go in one write, and moves that past those that got out. */
static int put_lines(struct line_file *file, const struct record_batch *batch, size_t *next)
{
	const size_t start = batch->starts[*next];
	size_t end = *next + 1;
	size_t written;
	int error;

	while (end < batch->count && batch->starts[end + 1] - start <= file->write_size_max)
		end++;
	error = put(file, batch->lines + start, batch->starts[end] - start, &written);
	/* They have landed where the header belongs, if the file was emptied a moment before. */
	if (file->may_be_rotated && *file->header && written > 0 &&
	    lseek(file->fd, 0, SEEK_CUR) == (off_t)written && ftruncate(file->fd, 0) == 0) {
		file->preamble = file->header;
		return 0;
	}
	while (batch->starts[end] - start > written)
		end--;
	take_back(file, written - (batch->starts[end] - start));
	destination_deliver(&file->destination, end - *next);
	*next = end;
	return error;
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
		       file->output.path, strerror(error), file->destination.contents);
	if (fstat(file->fd, &status) == 0 && status.st_size == 0)
		file->preamble = file->header;
	return is_deleted ? error : 0;
}

/* A file gets its header even if no batch ever comes. */
static void write_lines(struct destination *destination, struct record_batch *batch, bool hurry)
{
	struct line_file *file = (struct line_file *)destination;
	const size_t count = batch ? batch->count : 0;
	int error = file->may_be_rotated ? follow_rotation(file) : 0;
	size_t next = 0;

	(void)hurry;
	/* Not a new file: ext4 makes the closing of one that was truncated wait for its blocks. */
	if (file->is_overwritten && !file->has_started && lseek(file->fd, 0, SEEK_END) > 0 &&
	    ftruncate(file->fd, 0) != 0)
		error = errno;
	file->has_started = true;
	if (batch && !record_batch_format(batch, file->format))
		error = ENOMEM;
	while (!error && !(error = put_preamble(file)) && next < count)
		error = put_lines(file, batch, &next);
	if (error)
		destination_lose(destination, count - next, error);
}

static void close_file(struct destination *destination)
{
	struct line_file *file = (struct line_file *)destination;

	if (file->has_started)
		write_lines(destination, NULL, false);
	/* A network file system may keep a failure to itself until now. */
	if (!is_standard_stream(file->output.path) && fclose(file->output.stream) != 0)
		destination_lose(destination, 0, errno);
}

static struct line_file *open_file(const char *path, const char *contents, const char *header)
{
	const bool is_stdout = is_standard_stream(path);
	struct line_file *file = calloc(1, sizeof(*file));
	struct stat status;
	bool is_regular;

	if (!file)
		report(OUT_OF_MEMORY);
	if (!file || !output_open(&file->output, path)) {
		free(file);
		return NULL;
	}
	file->destination = (struct destination){write_lines,
	                                         close_file,
	                                         contents,
	                                         is_stdout ? "stdout" : path,
	                                         "check the device, or write elsewhere",
	                                         "read them faster, or write to a faster disk"};
	file->header = file->preamble = header;
	file->fd = is_stdout ? STDOUT_FILENO : fileno(file->output.stream);
	is_regular = fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode);
	/* A pipe with any room takes PIPE_BUF bytes at once, without blocking and without a cut. */
	file->write_size_max = is_regular ? SIZE_MAX : PIPE_BUF;
	file->may_be_rotated = is_regular && !is_stdout;
	return file;
}

struct destination *events_file_open(const char *path)
{
	return (struct destination *)open_file(path, "events", "");
}

/* Records go only after their own kind, and never onto the end of a cut line. */
static bool prepare_to_append(struct line_file *file)
{
	FILE *old = fopen(file->output.path, "re");
	char line[PIPE_BUF];
	bool ours =
		old && fgets(line, sizeof(line), old) && record_format_starts(file->format, line);

	if (ours)
		file->preamble = fseek(old, -1, SEEK_END) == 0 && fgetc(old) != '\n' ? "\n" : "";
	else
		report("%s holds something other than records with these columns; "
		       "move it away, or give --records another path",
		       file->output.path);
	if (old)
		fclose(old);
	return ours;
}

struct destination *records_file_open(const struct options *options)
{
	const char *extension = strrchr(options->records, '.');
	const struct record_format format = {extension && strcasecmp(extension, ".jsonl") == 0,
	                                     options->bidirectional, options->key_options.zone};
	struct line_file *file =
		open_file(options->records, "records", record_format_header(format));

	if (!file)
		return NULL;
	file->format = format;
	file->format.is_for_terminal = isatty(file->fd);
	file->destination.format = &file->format;
	file->is_overwritten = file->may_be_rotated && options->mode == MODE_REPLAY;
	file->may_be_rotated &= !file->is_overwritten;
	if (!file->may_be_rotated || lseek(file->fd, 0, SEEK_END) <= 0 || prepare_to_append(file))
		return &file->destination;
	close_file(&file->destination);
	free(file);
	return NULL;
}
