/* SPDX-License-Identifier: BSD-3-Clause */
#include "event_log.h"

#include <stdlib.h>

#include "base/clock.h"

#define BYTES_KEPT (16U << 20) /* an event is as long as its command */

static void forget_oldest(struct event_log *log)
{
	char *line = log->lines[log->first++ % EVENTS_KEPT];

	log->bytes -= line ? strlen(line) : 0;
	free(line);
}

void event_log_free(struct event_log *log)
{
	while (log && log->first < log->end)
		forget_oldest(log);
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

	exporter_take_event(log->exporter, line);
	while (log->end - log->first == EVENTS_KEPT || log->bytes > BYTES_KEPT)
		forget_oldest(log);
	log->lines[log->end++ % EVENTS_KEPT] = line;
	log->bytes += line ? strlen(line) : 0;
}

char *event_log_read(const struct event_log *log, uint64_t *cursor)
{
	const uint64_t lost = *cursor < log->first ? log->first - *cursor : 1;
	const char *line = *cursor < log->first ? NULL : log->lines[*cursor % EVENTS_KEPT];

	*cursor += lost;
	return line ? strdup(line)
	            : make_line("lost", 0, json_pack("{sI}", "count", (json_int_t)lost));
}
