/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "ctl.h"
#include "trace/snap_length.h"

#define PATIENCE_SECONDS 5U /* after an interrupt, for an instance or a reader that is stuck */

static atomic_int socket_fd; /* set before the handlers are */

/* Any input ends a trace, and the reply's last line then says what was left out. */
static void ask_to_end(int number)
{
	int error = errno;

	(void)number;
	send(socket_fd, "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
	alarm(PATIENCE_SECONDS);
	errno = error;
}

/* It only has to make the call that is stuck fail, and any after it. */
static void give_up(int number)
{
	(void)number;
	alarm(1);
}

static void catch_interrupts(FILE *connection)
{
	const struct sigaction end = {.sa_handler = ask_to_end, .sa_flags = SA_RESTART};

	socket_fd = fileno(connection);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
	sigaction(SIGINT, &end, NULL);
	sigaction(SIGTERM, &end, NULL);
	report("tracing; press Ctrl-C to stop");
}

static bool show_packet(const struct invocation *invocation, const json_t *packet)
{
	const char *flow = text_in(packet, "flow");
	const char *flags = text_in(packet, "tcp_flags");

	if (invocation->write)
		return trace_file_write(packet);
	if (invocation->as_json)
		print_json(packet);
	else
		write_line(stdout, "%s port %lld%s%s%s%s%s length %lld: %s",
		           text_in(packet, "time"), count_in(packet, "in_port"), *flow ? " " : "",
		           flow, *flags ? " [" : "", flags, *flags ? "]" : "",
		           count_in(packet, "length"), text_in(packet, "comment"));
	return fflush(stdout) == 0;
}

static int conclude(const struct invocation *invocation, const json_t *last)
{
	const uint64_t count = (uint64_t)count_in(last, "count");
	const uint64_t left_out = (uint64_t)count_in(last, "left_out");
	/* Workers do not know labels, so what they left out may have had any. */
	const bool is_bound = left_out > 0 && json_object_get(invocation->request, "label");
	char texts[2][COUNT_TEXT_SIZE];

	if (json_object_get(last, "error")) {
		report("%s", text_in(last, "error"));
		if (invocation->as_json && !invocation->write)
			print_json(last);
		return EXIT_FAILED;
	}
	report("%s packet%s traced, %s%s left out", format_count(texts[0], count), plural(count),
	       is_bound ? "at most " : "", format_count(texts[1], left_out));
	return EXIT_DONE;
}

int trace(const struct invocation *invocation, FILE *connection)
{
	int status = EXIT_FAILED;
	bool goes_on = true;
	json_t *line;

	if (invocation->write && strcmp(invocation->write, "-") == 0 && isatty(STDOUT_FILENO)) {
		report("pcapng is not for a terminal; pipe it to a program, or give --write a "
		       "file");
		return EXIT_USAGE;
	}
	if (invocation->write)
		json_object_set_new(invocation->request, "snap_length",
		                    json_integer(TRACE_SNAP_LENGTH));
	connection_send(connection, invocation->request, -1);
	while (goes_on && (line = connection_receive(connection))) {
		const json_t *packet = json_object_get(line, "packet");

		if (packet) {
			goes_on = show_packet(invocation, packet);
		} else if (json_object_get(line, "tracing")) {
			/* Only now, so that a refused trace leaves the file as it was. */
			goes_on = !invocation->write || trace_file_open(invocation->write);
			if (goes_on)
				catch_interrupts(connection);
		} else if (json_object_get(line, "ok")) {
			status = conclude(invocation, line);
			goes_on = false;
		}
		json_decref(line);
	}
	return trace_file_close() ? status : EXIT_FAILED;
}
