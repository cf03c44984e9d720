/* SPDX-License-Identifier: BSD-3-Clause */
#include <limits.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "ctl.h"

static FILE *connection;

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

int connection_open(const struct invocation *invocation)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char *path = address.sun_path;
	const size_t room = sizeof(address.sun_path);
	const int length = invocation->socket ? snprintf(path, room, "%s", invocation->socket)
	                                      : snprintf(path, room, "%s/dpdk/%s/cuckooflow.sock",
	                                                 runtime_base(), invocation->file_prefix);
	const int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	if ((size_t)length >= room)
		errno = ENAMETOOLONG;
	else if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		connection = fdopen(fd, "r");
	if (!connection)
		fail("cannot reach cuckooflow at %s: %s; %s", path, strerror(errno), remedy(errno));
	return fd;
}

void connection_send(const json_t *request, int file)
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

json_t *connection_receive(void)
{
	static json_t *line;
	static char *text;
	static size_t room;

	json_decref(line);
	line = getline(&text, &room, connection) > 0 ? json_loads(text, 0, NULL) : NULL;
	if (!line)
		fail("the reply broke off; check that cuckooflow is still running");
	return line;
}

json_t *ask(const json_t *request)
{
	json_t *rows = json_array();
	json_t *line;

	connection_send(request, -1);
	while (!json_object_get(line = connection_receive(), "ok"))
		json_array_append(rows, json_object_iter_value(json_object_iter(line)));
	json_object_set_new(line, "rows", rows);
	report_reply(line);
	if (json_object_get(line, "error"))
		exit(EXIT_FAILED);
	return line;
}
