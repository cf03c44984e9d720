/* SPDX-License-Identifier: BSD-3-Clause */
/* Each of stdout and stderr becomes a pipe that never blocks, and a thread passes its text on. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "output_file.h"
#include "stop_signal.h"

#define BACKLOG_BYTES (1 << 20)
#define PATIENCE (2 * (uint64_t)MICROS_PER_SECOND)

static struct relay {
	int fd;
	int backlog[2]; /* a pipe, which takes a line whole or not at all */
	pthread_t thread;
	bool is_running;
	atomic_int error; /* of writing to `fd`; set by the thread */
} relays[] = {{STDOUT_FILENO}, {STDERR_FILENO}};

static void *pass_on(void *context)
{
	struct relay *relay = context;
	char text[BUFSIZ];

	for (ssize_t size; (size = read(relay->backlog[0], text, sizeof(text))) > 0;) {
		for (const char *at = text; at < text + size;) {
			ssize_t part;

			poll(&(struct pollfd){.fd = relay->fd, .events = POLLOUT}, 1, -1);
			part = write(relay->fd, at, (size_t)(text + size - at));
			if (part < 0 && errno != EAGAIN) {
				relay->error = errno;
				break;
			}
			at += part > 0 ? part : 0;
		}
	}
	return NULL;
}

static bool relay_start(struct relay *relay, FILE **stream)
{
	FILE *replacement;

	if (pipe2(relay->backlog, O_CLOEXEC) != 0 ||
	    fcntl(relay->backlog[1], F_SETFL, O_NONBLOCK) != 0 ||
	    (errno = start_quiet_thread(&relay->thread, pass_on, relay)) != 0 ||
	    !(replacement = fdopen(relay->backlog[1], "w"))) {
		report("cannot start a thread for messages: %s; check the limits on threads and "
		       "open files",
		       strerror(errno));
		return false;
	}
	fcntl(relay->backlog[1], F_SETPIPE_SZ, BACKLOG_BYTES);
	setlinebuf(replacement);
	*stream = replacement;
	relay->is_running = true;
	return true;
}

bool console_start(void)
{
	return relay_start(&relays[0], &stdout) && relay_start(&relays[1], &stderr);
}

/* Returns 0, EAGAIN if lines were lost for want of a reader, or another errno. */
static int relay_stop(struct relay *relay, FILE *stream)
{
	bool is_whole = fflush(stream) == 0 && !ferror(stream);

	clearerr(stream);
	if (!relay->is_running)
		return 0;
	/* This ends the pipe, and leaves the stream usable. */
	dup2(relay->fd, relay->backlog[1]);
	for (bool is_last = false; relay->is_running && !is_last;) {
		is_last = stop_requested();
		relay->is_running = !join_within(relay->thread, is_last ? PATIENCE : PATIENCE / 20);
	}
	if (relay->error)
		return relay->error;
	return is_whole && !relay->is_running ? 0 : EAGAIN;
}

bool console_stop(bool carries_data)
{
	int error = relay_stop(&relays[0], stdout);

	if (error == EAGAIN)
		report("%sstdout was not read in time, and has lost lines; read it faster, or "
		       "write to a file",
		       carries_data ? "" : "warning: ");
	else if (error)
		report("cannot write to stdout: %s; check where it leads", strerror(error));
	relay_stop(&relays[1], stderr);
	return !error || (error == EAGAIN && !carries_data);
}
