/* SPDX-License-Identifier: BSD-3-Clause */
#include "records_file.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "record_text.h"
#include "text/text.h"

struct records_file {
	struct destination destination;
	struct output_file output; /* written through `fd` alone, to know what got out */
	int fd;
	bool is_regular;
	bool overwrite;
	bool may_be_rotated;
	struct record_format format;
	const char *preamble; /* owed before the next record: the header, or a cut line's end */
};

static struct records_file *file_of(struct destination *destination)
{
	return (struct records_file *)destination;
}

/* Takes back the start of a line, so that the file and the count agree. */
static void take_back(struct records_file *file, size_t size)
{
	off_t whole;

	if (size == 0)
		return;
	whole = lseek(file->fd, -(off_t)size, SEEK_CUR);
	if ((whole < 0 || ftruncate(file->fd, whole) != 0) && !*file->preamble)
		file->preamble = "\n";
}

/* Returns 0 or an errno. It polls because O_NONBLOCK would affect all who share stdout. */
static int put(struct records_file *file, const char *text, size_t size, size_t *written)
{
	for (*written = 0; *written < size;) {
		ssize_t result = -1;

		errno = EAGAIN;
		if (poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, 0) > 0)
			result = write(file->fd, text + *written, size - *written);
		if (result > 0) {
			*written += (size_t)result;
			destination_note_progress(&file->destination);
		} else if (errno != EAGAIN) {
			return errno;
		} else if (!destination_wait(&file->destination, file->fd)) {
			return EAGAIN;
		}
	}
	return 0;
}

static int put_preamble(struct records_file *file)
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
static bool missed_header(struct records_file *file, size_t written)
{
	return file->may_be_rotated && *record_format_header(file->format) && written > 0 &&
	       lseek(file->fd, 0, SEEK_CUR) == (off_t)written && ftruncate(file->fd, 0) == 0;
}

/* Writes lines from `*next` on, and moves it past those that got out whole. */
static int put_lines(struct records_file *file, const struct record_lines *lines, size_t *next,
                     size_t count)
{
	/* A pipe with any room takes this much at once, without blocking and without a cut. */
	size_t limit = file->is_regular ? SIZE_MAX : PIPE_BUF;
	const size_t *starts = lines->starts;
	size_t first = *next;
	size_t end = first + 1;
	size_t written;
	int error;

	while (end < count && starts[end + 1] - starts[first] <= limit)
		end++;
	error = put(file, lines->text + starts[first], starts[end] - starts[first], &written);
	if (missed_header(file, written)) {
		file->preamble = record_format_header(file->format);
		return put_preamble(file);
	}
	while (starts[end] - starts[first] > written)
		end--;
	take_back(file, written - (starts[end] - starts[first]));
	file->destination.delivered += end - first;
	*next = end;
	return error;
}

static void *format_lines(const struct destination *destination, const struct flow_record records[],
                          size_t count)
{
	return record_lines_create(records, count,
	                           ((const struct records_file *)destination)->format);
}

/* Follows a file that is renamed, deleted or emptied. Returns an errno if records would be lost. */
static int follow_rotation(struct records_file *file)
{
	struct stat status;
	bool is_deleted = fstat(file->fd, &status) == 0 && status.st_nlink == 0;
	int error = 0;

	if (atomic_exchange(&file->destination.should_reopen, false) || is_deleted) {
		error = output_reopen(&file->output);
		file->fd = fileno(file->output.stream);
	}
	if (error && !is_deleted)
		report("cannot open %s anew: %s; until that is mended and you reload, records go "
		       "to the old file",
		       file->output.path, strerror(error));
	if (fstat(file->fd, &status) == 0 && status.st_size == 0)
		file->preamble = record_format_header(file->format);
	return is_deleted ? error : 0;
}

static void write_records(struct destination *destination, const struct flow_record records[],
                          size_t count, const void *lines, bool hurry)
{
	struct records_file *file = file_of(destination);
	int error = file->may_be_rotated ? follow_rotation(file) : 0;
	size_t next = 0;

	(void)records;
	(void)hurry;
	if (!error)
		error = put_preamble(file);
	if (!error && count > 0 && !lines)
		error = ENOMEM;
	while (!error && next < count)
		error = put_lines(file, lines, &next, count);
	if (error)
		destination_fail(destination, error, count - next);
}

/* A file gets its header even if no record ever comes. */
static void write_preamble(struct destination *destination)
{
	write_records(destination, NULL, 0, NULL, false);
}

static void finish(struct destination *destination)
{
	struct output_file *output = &file_of(destination)->output;

	write_preamble(destination);
	/* A network file system may keep a failure to itself until now. */
	if (output->stream != stdout && fclose(output->stream) != 0)
		destination_fail(destination, errno, 0);
	output->stream = NULL;
}

static void start(struct destination *destination)
{
	struct records_file *file = file_of(destination);

	if (file->overwrite && ftruncate(file->fd, 0) != 0)
		destination_fail(destination, errno, 0);
}

static void free_file(struct destination *destination)
{
	struct records_file *file = file_of(destination);

	output_close(&file->output);
	free(file);
}

static const char *remedy(int error)
{
	switch (error) {
	case EAGAIN:
		return "read them faster, or write to a faster disk";
	case EPIPE:
		return "its reader has gone";
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "free some space, or write elsewhere";
	default:
		return "check the device, or write elsewhere";
	}
}

static const struct destination_kind file_kind = {.start = start,
                                                  .prepare = format_lines,
                                                  .write = write_records,
                                                  .idle = write_preamble,
                                                  .finish = finish,
                                                  .free = free_file,
                                                  .remedy = remedy};

/* Records go only after their own kind, and never onto the end of a cut line. */
static bool prepare_to_append(struct records_file *file)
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

static bool open_file(struct records_file *file, const struct options *options)
{
	struct stat status;

	if (!output_open(&file->output, options->records))
		return false;
	file->fd =
		is_standard_stream(options->records) ? STDOUT_FILENO : fileno(file->output.stream);
	file->is_regular = fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode);
	file->format = record_format_for(options->records, options);
	file->preamble = record_format_header(file->format);
	file->destination.name = file->output.stream == stdout ? "stdout" : options->records;
	if (file->output.stream == stdout || !file->is_regular)
		return true;
	file->overwrite = options->mode == MODE_REPLAY;
	file->may_be_rotated = !file->overwrite;
	return file->overwrite || status.st_size == 0 || prepare_to_append(file);
}

struct destination *records_file_open(const struct options *options)
{
	struct records_file *file = calloc(1, sizeof(*file));

	if (!file) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	file->destination.kind = &file_kind;
	if (open_file(file, options))
		return &file->destination;
	free_file(&file->destination);
	return NULL;
}
