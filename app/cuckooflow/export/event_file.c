/* SPDX-License-Identifier: BSD-3-Clause */
/* --events: a thread that follows the log. */
#include <errno.h>
#include <stdlib.h>

#include "base/stop_signal.h"
#include "event_log.h"
#include "line_file.h"

#define NAP_MILLISECONDS 20
#define ENDING_MAX (2 * (uint64_t)MICROS_PER_SECOND)
#define WARNING_GAP (60 * (uint64_t)MICROS_PER_SECOND)

struct event_file {
	struct line_file lines;
	struct event_log *log;
	pthread_t thread;
	bool is_running;
	atomic_bool is_ending; /* set by the control thread */
	uint64_t next_warning; /* the thread's own */
};

static void warn(struct event_file *file, int error)
{
	if (live_clock() < file->next_warning)
		return;
	file->next_warning = live_clock() + WARNING_GAP;
	report("cannot write events to %s: %s; mend that, or give --events another path",
	       file->lines.destination.name,
	       error == EAGAIN ? "it is not keeping up" : strerror(error));
}

static void write_next(struct event_file *file, uint64_t *cursor)
{
	const uint64_t lost_before = file->lines.destination.lost;
	uint64_t lost;
	char *line = event_log_read(file->log, cursor, &lost);
	int error = ENOMEM;

	if (line) {
		const size_t length = strlen(line);

		line[length] = '\n';
		error = line_file_write(&file->lines, line, (size_t[]){0, length + 1}, 1);
	}
	/* The line that stands for lost events is not one more of them. */
	if (lost)
		file->lines.destination.lost = lost_before + lost;
	if (lost || error)
		warn(file, error ? error : EAGAIN);
	free(line);
}

static void *run(void *argument)
{
	struct event_file *file = argument;
	uint64_t cursor = 0;

	for (;;) {
		const bool is_last = file->is_ending;

		while (cursor < event_log_end(file->log) && !file->lines.destination.abandoned)
			write_next(file, &cursor);
		if (is_last || file->lines.destination.abandoned)
			break;
		poll(NULL, 0, NAP_MILLISECONDS);
	}
	file->lines.destination.lost += event_log_end(file->log) - cursor;
	if (cursor < event_log_end(file->log))
		warn(file, EAGAIN);
	return NULL;
}

struct event_file *event_file_open(const char *path, struct event_log *log)
{
	struct event_file *file = malloc(sizeof(*file));

	if (!file) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	*file = (struct event_file){{{.never_stalls = true}, "events", ""}, log};
	if (line_file_open(&file->lines, path)) {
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
		file->lines.destination.should_reopen = true;
}

uint64_t event_file_lost(const struct event_file *file)
{
	return file ? file->lines.destination.lost : 0;
}

void event_file_finish(struct event_file *file)
{
	if (!file || !file->is_running)
		return;
	file->is_running = false;
	file->is_ending = true;
	if (join_within(file->thread, ENDING_MAX))
		return;
	file->lines.destination.abandoned = true;
	pthread_join(file->thread, NULL);
}

void event_file_free(struct event_file *file)
{
	if (!file)
		return;
	event_file_finish(file);
	output_close(&file->lines.output);
	free(file);
}
