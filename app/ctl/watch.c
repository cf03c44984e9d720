/* SPDX-License-Identifier: BSD-3-Clause */
#include <signal.h>

#include "base/clock.h"
#include "ctl.h"

#define FRAME_BYTES_MAX (1U << 18)

/* Nothing needs undoing, and this works even while the instance does not answer. */
static void quit(int number)
{
	(void)number;
	_exit(EXIT_DONE);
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
		report("%s", text_in(line, "error"));
	else if (json_object_get(line, "stats"))
		content = json_incref(json_object_get(line, "stats"));
	else if (line)
		content = json_incref(flows);
	json_decref(line);
	json_decref(flows);
	return content;
}

void watch(FILE *connection, const json_t *request, view *show)
{
	static char frame[FRAME_BYTES_MAX];
	struct sample before = {0};

	setvbuf(stdout, frame, _IOFBF, sizeof(frame)); /* one write a frame, so none is torn */
	signal(SIGINT, quit);
	signal(SIGTERM, quit);
	for (;; sleep(1)) {
		struct sample now;

		connection_send(connection, request, -1);
		now.content = receive_content(connection);
		now.micros = system_clock(CLOCK_MONOTONIC);
		now.calendar_micros = system_clock(CLOCK_REALTIME);
		if (now.content)
			show(&now, &before);
		json_decref(before.content);
		before = now;
		if (!now.content || fflush(stdout) != 0)
			break;
	}
	json_decref(before.content);
}
