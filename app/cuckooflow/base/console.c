/* SPDX-License-Identifier: BSD-3-Clause */
#include "console.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "stop_signal.h"

#define BACKLOG_BYTES (1 << 20)
#define PATIENCE (2 * MICROS_PER_SECOND)

struct relay {
	int fd;
	int backlog[2]; /* a pipe, which takes a line whole or not at all */
	atomic_size_t waiting; /* bytes: writers add to it, and the thread takes away */
	atomic_int error; /* the first; EAGAIN for a dropped line. Set by either */
};

static struct relay relays[] = {{STDOUT_FILENO}, {STDERR_FILENO}};

static void note_error(struct relay *relay, int error)
{
	atomic_compare_exchange_strong(&relay->error, &(int){0}, error);
}

static ssize_t enqueue(void *context, const char *text, size_t size)
{
	struct relay *relay = context;
	ssize_t taken;

	relay->waiting += size;
	taken = write(relay->backlog[1], text, size);
	if (taken != (ssize_t)size) {
		relay->waiting -= size - (size_t)(taken > 0 ? taken : 0);
		note_error(relay, EAGAIN);
	}
	return (ssize_t)size;
}

static void *pass_on(void *context)
{
	struct relay *relay = context;
	char text[BUFSIZ];

	for (ssize_t size; (size = read(relay->backlog[0], text, sizeof(text))) > 0;
	     relay->waiting -= (size_t)size) {
		for (ssize_t done = 0, part; done<size; done += part> 0 ? part : 0) {
			poll(&(struct pollfd){.fd = relay->fd, .events = POLLOUT}, 1, -1);
			part = write(relay->fd, text + done, (size_t)(size - done));
			if (part < 0 && errno != EAGAIN) {
				note_error(relay, errno);
				break;
			}
		}
	}
	return NULL;
}

static bool relay_start(struct relay *relay, FILE **stream)
{
	FILE *replacement = NULL;

	if (pipe2(relay->backlog, O_CLOEXEC) == 0 &&
	    fcntl(relay->backlog[1], F_SETFL, O_NONBLOCK) == 0 &&
	    (errno = start_quiet_thread(&(pthread_t){0}, pass_on, relay)) == 0)
		replacement = fopencookie(relay, "w", (cookie_io_functions_t){.write = enqueue});
	if (!replacement) {
		report("cannot start a thread for messages: %s; check the limits on threads and "
		       "open files",
		       strerror(errno));
		return false;
	}
	fcntl(relay->backlog[1], F_SETPIPE_SZ, BACKLOG_BYTES);
	setlinebuf(replacement);
	*stream = replacement;
	return true;
}

bool console_start(void)
{
	return relay_start(&relays[0], &stdout) && relay_start(&relays[1], &stderr);
}

static void drain(struct relay *relay, FILE *stream)
{
	uint64_t since = live_clock();

	fflush(stream);
	while (relay->waiting > 0 && live_clock() - since < PATIENCE) {
		usleep(1000);
		since = stop_requested() ? since : live_clock();
	}
	if (relay->waiting > 0)
		note_error(relay, EAGAIN);
}

bool console_stop(bool carries_data)
{
	int error;

	drain(&relays[0], stdout);
	error = relays[0].error;
	if (error == EAGAIN)
		report("%sstdout was not read in time, and has lost lines; read it faster, or "
		       "write to a file",
		       carries_data ? "" : "warning: ");
	else if (error)
		report("cannot write to stdout: %s; check where it leads", strerror(error));
	drain(&relays[1], stderr);
	return !error || (error == EAGAIN && !carries_data);
}
