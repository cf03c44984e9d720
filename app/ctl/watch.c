/* SPDX-License-Identifier: BSD-3-Clause */
#include "watch.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "connection.h"
#include "text/text.h"

#define FRAME_BYTES_MAX (1U << 18)

/* Nothing needs undoing, and this works even while the instance does not answer. */
static void quit(int number)
{
	(void)number;
	_exit(EXIT_DONE);
}

static double read_clock(clockid_t which)
{
	struct timespec now;

	clock_gettime(which, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The reply's statistics, or else its flows or talkers. NULL once a failure has been reported. */
static json_t *receive_content(FILE *connection)
{
	json_t *flows = json_array();
	json_t *content = NULL;
	json_t *line;

	while ((line = connection_receive(connection)) && !json_object_get(line, "ok")) {
		json_array_append(flows, json_object_get(line, "flow"));
		json_array_append(flows, json_object_get(line, "talker"));
		json_decref(line);
	}
	if (json_object_get(line, "error"))
		report("%s", json_string_value(json_object_get(line, "error")));
	else if (json_object_get(line, "stats"))
		content = json_incref(json_object_get(line, "stats"));
	else if (line)
		content = json_incref(flows);
	json_decref(line);
	json_decref(flows);
	return content;
}

static struct sample take_sample(FILE *connection, const json_t *request)
{
	struct sample sample;

	connection_send(connection, request, -1);
	sample.content = receive_content(connection);
	sample.seconds = read_clock(CLOCK_MONOTONIC);
	sample.calendar_micros = (uint64_t)(read_clock(CLOCK_REALTIME) * MICROS_PER_SECOND);
	return sample;
}

void watch(FILE *connection, const json_t *request, view *show)
{
	static char frame[FRAME_BYTES_MAX];
	struct sample before = {0};
	struct sample now;

	setvbuf(stdout, frame, _IOFBF, sizeof(frame)); /* one write a frame, so none is torn */
	signal(SIGINT, quit);
	signal(SIGTERM, quit);
	while ((now = take_sample(connection, request)).content) {
		show(&now, &before);
		json_decref(before.content);
		before = now;
		if (fflush(stdout) != 0)
			break;
		sleep(1);
	}
	json_decref(before.content);
}
