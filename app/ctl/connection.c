/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "ctl.h"
#include "memory/headroom.h"

#define PIPED_BYTES_MAX ((off_t)4 << 30)
#define PIPED_BYTES_STEP (16 << 20) /* between checks for memory */

/* The EAL's own rule, but a service that runs us, such as fail2ban, has a directory of its own. */
static const char *runtime_base(void)
{
	const char *base = getenv("RUNTIME_DIRECTORY");
	char dpdk[PATH_MAX];

	snprintf(dpdk, sizeof(dpdk), "%s/dpdk", base ? base : "");
	if (!base || (access(dpdk, F_OK) != 0 && errno == ENOENT))
		base = getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR");
	return base ? base : P_tmpdir;
}

static const char *remedy(int error)
{
	if (error == EACCES)
		return "run as the user that started it";
	return getuid() == 0 ? "start it, or give its -f FILE_PREFIX or --socket PATH"
	                     : "start it, use sudo if root did, or give its -f FILE_PREFIX or "
	                       "--socket PATH";
}

FILE *connection_open(const char *path, const char *file_prefix)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int length = path ? snprintf(address.sun_path, sizeof(address.sun_path), "%s", path)
	                  : snprintf(address.sun_path, sizeof(address.sun_path),
	                             "%s/dpdk/%s/cuckooflow.sock", runtime_base(), file_prefix);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	if ((size_t)length >= sizeof(address.sun_path))
		errno = ENAMETOOLONG;
	else if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fdopen(fd, "r");
	report("cannot reach cuckooflow at %s: %s; %s", address.sun_path, strerror(errno),
	       remedy(errno));
	if (fd >= 0)
		close(fd);
	return NULL;
}

/* Takes in all of a pipe first, so that cuckooflow never waits for its writer. */
static int copy_to_memory(int pipe)
{
	int copy = memfd_create("flows", 0);
	char buffer[1 << 16];
	off_t copied = 0;
	ssize_t size;

	while ((size = read(pipe, buffer, sizeof(buffer))) > 0 &&
	       pwrite(copy, buffer, (size_t)size, copied) == size) {
		copied += size;
		if (copied > PIPED_BYTES_MAX) {
			errno = EFBIG;
			break;
		}
		if (copied % PIPED_BYTES_STEP < size && !memory_has_room(PIPED_BYTES_STEP)) {
			errno = ENOMEM;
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
		report("%s: cannot read it: %s; give a flows file that you may read", path,
		       strerror(errno));
	return file;
}

void connection_send(FILE *connection, const json_t *request, int file)
{
	char *line = json_dumps(request, JSON_COMPACT);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(file))] = {0};
	char newline = '\n';
	struct iovec parts[] = {{line, line ? strlen(line) : 0}, {&newline, 1}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};

	if (file >= 0) {
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
		*CMSG_FIRSTHDR(&message) = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(file)),
		                                            .cmsg_level = SOL_SOCKET,
		                                            .cmsg_type = SCM_RIGHTS};
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &file, sizeof(file));
	}
	/* If this fails, the reply says why, or its absence does. */
	sendmsg(fileno(connection), &message, MSG_NOSIGNAL);
	free(line);
}

json_t *connection_receive(FILE *connection)
{
	char *line = NULL;
	size_t room = 0;
	json_t *reply = getline(&line, &room, connection) > 0 ? json_loads(line, 0, NULL) : NULL;

	free(line);
	if (!reply)
		report("the reply broke off; check that cuckooflow is still running");
	return reply;
}
