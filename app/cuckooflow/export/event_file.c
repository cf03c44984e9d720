/* SPDX-License-Identifier: BSD-3-Clause */
#include "event_file.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "base/stop_signal.h"

#define NAP_MILLISECONDS 20
#define PATIENCE (2 * (uint64_t)MICROS_PER_SECOND) /* at the end of a run */
#define WARNING_GAP (60 * (uint64_t)MICROS_PER_SECOND)

struct event_file {
	struct event_log *log;
	pthread_t thread;
	bool is_running;
	atomic_bool should_reopen; /* these two are set by the control thread */
	_Atomic uint64_t deadline; /* 0 until the run ends */
	_Atomic uint64_t lost;

	/* The thread's own, until it is joined. */
	struct output_file output;
	uint64_t cursor;
	bool is_cut; /* the output ends in the middle of a line */
	uint64_t next_warning;
};

static void note_loss(struct event_file *file, uint64_t count, int error)
{
	file->lost += count;
	if (count == 0 || live_clock() < file->next_warning)
		return;
	file->next_warning = live_clock() + WARNING_GAP;
	report("cannot write events to %s: %s; mend that, or give --events another path",
	       file->output.path, error == EAGAIN ? "it is not keeping up" : strerror(error));
}

static bool is_overdue(const struct event_file *file)
{
	const uint64_t deadline = file->deadline;

	return deadline && live_clock() > deadline;
}

static int descriptor(const struct event_file *file)
{
	return is_standard_stream(file->output.path) ? STDOUT_FILENO : fileno(file->output.stream);
}

/* Returns an errno if events would be lost. */
static int follow_rotation(struct event_file *file)
{
	struct stat status;
	const bool is_deleted = fstat(descriptor(file), &status) == 0 && status.st_nlink == 0;
	const int error = atomic_exchange(&file->should_reopen, false) || is_deleted
	                          ? output_reopen(&file->output)
	                          : 0;

	if (error && !is_deleted)
		report("cannot open %s anew: %s; until that is mended and you reload, events go to "
		       "the old file",
		       file->output.path, strerror(error));
	return is_deleted ? error : 0;
}

/* Returns 0 or an errno. It polls, so that a reader who has stalled cannot hold up the exit. */
static int put(struct event_file *file, const char *text, size_t size)
{
	const int fd = descriptor(file);

	for (size_t written = 0; written < size;) {
		ssize_t result = -1;
		int error;

		errno = EAGAIN;
		if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, NAP_MILLISECONDS) > 0)
			result = write(fd, text + written, MIN(size - written, PIPE_BUF));
		error = errno;
		if (result > 0) {
			written += (size_t)result;
		} else if (error != EAGAIN || is_overdue(file)) {
			/* Half a line would spoil the next one too. */
			if (written > 0 && ftruncate(fd, lseek(fd, -(off_t)written, SEEK_CUR)) != 0)
				file->is_cut = true;
			return error;
		}
	}
	return 0;
}

static int put_line(struct event_file *file, char *line)
{
	const size_t length = strlen(line);
	int error = follow_rotation(file);

	if (!error && file->is_cut) {
		error = put(file, "\n", 1);
		file->is_cut = error != 0;
	}
	line[length] = '\n';
	return error ? error : put(file, line, length + 1);
}

static void write_next(struct event_file *file)
{
	uint64_t lost;
	char *line = event_log_read(file->log, &file->cursor, &lost);
	const int error = line ? put_line(file, line) : ENOMEM;

	note_loss(file, lost ? lost : error != 0, error ? error : EAGAIN);
	free(line);
}

static void *run(void *argument)
{
	struct event_file *file = argument;

	for (;;) {
		const bool is_last = file->deadline != 0;

		while (file->cursor < event_log_end(file->log) && !is_overdue(file))
			write_next(file);
		if (is_last)
			break;
		poll(NULL, 0, NAP_MILLISECONDS);
	}
	note_loss(file, event_log_end(file->log) - file->cursor, EAGAIN);
	return NULL;
}

struct event_file *event_file_open(const char *path, struct event_log *log)
{
	struct event_file *file = calloc(1, sizeof(*file));

	if (!file) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	file->log = log;
	if (output_open(&file->output, path)) {
		file->is_running = start_quiet_thread(&file->thread, run, file) == 0;
		if (file->is_running)
			return file;
		report("cannot start a thread for --events; raise the limit on processes");
	}
	event_file_free(file);
	return NULL;
}

void event_file_reopen(struct event_file *file)
{
	if (file)
		file->should_reopen = true;
}

uint64_t event_file_lost(const struct event_file *file)
{
	return file ? file->lost : 0;
}

void event_file_finish(struct event_file *file)
{
	if (!file || !file->is_running)
		return;
	file->is_running = false;
	file->deadline = live_clock() + PATIENCE;
	pthread_join(file->thread, NULL);
}

void event_file_free(struct event_file *file)
{
	if (!file)
		return;
	event_file_finish(file);
	output_close(&file->output);
	free(file);
}
