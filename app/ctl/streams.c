/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows and states go to and from cuckooflow in a file or socket that never keeps it waiting. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "ctl.h"
#include "memory/headroom.h"

#define PIPED_BYTES_MAX ((off_t)4 << 30)
#define PIPED_BYTES_STEP (16 << 20) /* between checks for memory */

static char bytes[1 << 16];

static int copy_to_memory(int pipe)
{
	const int copy = memfd_create("flows", 0);
	off_t copied = 0;
	ssize_t size;

	while ((size = read(pipe, bytes, sizeof(bytes))) > 0 &&
	       pwrite(copy, bytes, (size_t)size, copied) == size) {
		copied += size;
		if (copied > PIPED_BYTES_MAX ||
		    (copied % PIPED_BYTES_STEP < size && !memory_has_room(PIPED_BYTES_STEP))) {
			errno = copied > PIPED_BYTES_MAX ? EFBIG : ENOMEM;
			break;
		}
	}
	return size == 0 ? copy : -1;
}

int open_for_sending(const char *path)
{
	int file = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY);
	struct stat status;

	if (file >= 0 && (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)))
		file = copy_to_memory(file);
	if (file < 0)
		fail("%s: cannot read it: %s; give a flows file that you may read", path,
		     strerror(errno));
	return file;
}

/* Returns our end of the stream, whose bytes we carry to or from `file`. */
static int send_with_stream(const json_t *request, int file)
{
	int ends[2];

	if (isatty(file))
		fail("the state is not text for a terminal; use a pipe or a file");
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		fail("cannot make a socket: %s; raise the limit on open files", strerror(errno));
	connection_send(request, ends[1]);
	close(ends[1]);
	return ends[0];
}

void export_state(const json_t *request)
{
	const int stream = send_with_stream(request, STDOUT_FILENO);

	for (ssize_t size; (size = read(stream, bytes, sizeof(bytes))) > 0; print_flush())
		fwrite(bytes, 1, (size_t)size, stdout);
}

/* If cuckooflow ends the stream first, its reply says why. */
void import_state(const json_t *request)
{
	const int stream = send_with_stream(request, STDIN_FILENO);
	struct pollfd polls[] = {{STDIN_FILENO, POLLIN}, {stream, POLLIN}};
	ssize_t size = 1;

	while (size > 0 && poll(polls, ARRAY_SIZE(polls), -1) > 0 && !polls[1].revents) {
		size = read(STDIN_FILENO, bytes, sizeof(bytes));
		if (size < 0)
			fail("cannot read stdin: %s; pipe export-state into it", strerror(errno));
		for (ssize_t sent = 0, part = 0; part >= 0 && sent < size; sent += part)
			part = send(stream, bytes + sent, (size_t)(size - sent), MSG_NOSIGNAL);
	}
	close(stream);
}
