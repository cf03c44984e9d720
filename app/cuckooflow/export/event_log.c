/* SPDX-License-Identifier: BSD-3-Clause */
#include "event_log.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define EVENTS_KEPT 10000U
#define BYTES_KEPT (16U << 20) /* an event is as long as its command */

struct event_log {
	pthread_mutex_t lock;
	_Atomic uint64_t first; /* the control thread writes these two, under the lock */
	_Atomic uint64_t end;
	size_t bytes;
	char *lines[EVENTS_KEPT]; /* NULL where memory ran out */
};

struct event_log *event_log_create(void)
{
	struct event_log *log = calloc(1, sizeof(*log));

	if (log)
		pthread_mutex_init(&log->lock, NULL);
	return log;
}

static void forget_oldest(struct event_log *log)
{
	char *line = log->lines[log->first++ % EVENTS_KEPT];

	log->bytes -= line ? strlen(line) : 0;
	free(line);
}

void event_log_free(struct event_log *log)
{
	if (!log)
		return;
	while (log->first < log->end)
		forget_oldest(log);
	pthread_mutex_destroy(&log->lock);
	free(log);
}

/* Only ASCII, since the file may well be read on a terminal. */
static char *make_line(const char *event, uint64_t time, json_t *members)
{
	char text[TIME_TEXT_SIZE];
	json_t *object = json_pack("{ss ss}", "time",
	                           format_time(text, time ? time : system_clock(CLOCK_REALTIME)),
	                           "event", event);
	char *line = json_object_update_missing(object, members) == 0
	                     ? json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII)
	                     : NULL;

	json_decref(object);
	json_decref(members);
	return line;
}

void event_log_add(struct event_log *log, const char *event, uint64_t time, json_t *members)
{
	char *line = make_line(event, time, members);

	pthread_mutex_lock(&log->lock);
	while (log->end - log->first == EVENTS_KEPT || log->bytes > BYTES_KEPT)
		forget_oldest(log);
	log->lines[log->end++ % EVENTS_KEPT] = line;
	log->bytes += line ? strlen(line) : 0;
	pthread_mutex_unlock(&log->lock);
}

uint64_t event_log_first(struct event_log *log)
{
	return log->first;
}

uint64_t event_log_end(struct event_log *log)
{
	return log->end;
}

char *event_log_read(struct event_log *log, uint64_t *cursor, uint64_t *lost)
{
	char *line = NULL;

	pthread_mutex_lock(&log->lock);
	if (*cursor < log->first) {
		*lost = log->first - *cursor;
		*cursor = log->first;
	} else {
		line = log->lines[(*cursor)++ % EVENTS_KEPT];
		line = line ? strdup(line) : NULL;
		*lost = !line;
	}
	pthread_mutex_unlock(&log->lock);
	return line ? line : make_line("lost", 0, json_pack("{sI}", "count", (json_int_t)*lost));
}
