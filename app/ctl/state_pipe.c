/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "ctl.h"

#define BYTES_A_READ 65536U

/* main() reports a failed write. */
static bool copy_out(int stream)
{
	char bytes[BYTES_A_READ];
	ssize_t size;

	while ((size = read(stream, bytes, sizeof(bytes))) > 0) {
		if (fwrite(bytes, 1, (size_t)size, stdout) < (size_t)size || fflush(stdout) != 0)
			return false;
	}
	return true;
}

/* If cuckooflow ends the stream first, its reply says why. */
static bool copy_in(int stream)
{
	struct pollfd polls[] = {{STDIN_FILENO, POLLIN}, {stream, POLLIN}};
	char bytes[BYTES_A_READ];

	while (poll(polls, ARRAY_SIZE(polls), -1) > 0 && !polls[1].revents) {
		const ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));

		if (size < 0) {
			report("cannot read stdin: %s; pipe export-state into it", strerror(errno));
			return false;
		}
		if (size == 0)
			break;
		for (ssize_t sent = 0, part; sent < size; sent += part) {
			part = send(stream, bytes + sent, (size_t)(size - sent), MSG_NOSIGNAL);
			if (part < 0)
				return true;
		}
	}
	return true;
}

/* cuckooflow gets a socket and not the file itself, which might keep it waiting. */
bool state_pipe(FILE *connection, const json_t *request, bool exports)
{
	int ends[2];
	bool good;

	if (isatty(exports ? STDOUT_FILENO : STDIN_FILENO)) {
		report("the state is not text for a terminal; use a pipe or a file");
		return false;
	}
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
		report("cannot make a socket: %s; raise the limit on open files", strerror(errno));
		return false;
	}
	connection_send(connection, request, ends[1]);
	close(ends[1]);
	good = exports ? copy_out(ends[0]) : copy_in(ends[0]);
	close(ends[0]);
	return good;
}
