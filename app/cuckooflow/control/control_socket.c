/* SPDX-License-Identifier: BSD-3-Clause */
#include "control_socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_eal.h>

#define REQUEST_BYTES_MAX 16384U
#define LISTENER CONTROL_CLIENTS_MAX

struct control_client {
	int fd;
	struct session session;
	char *reply;
	size_t reply_size;
	size_t reply_sent;
	bool input_ended;
	size_t input_size;
	char input[REQUEST_BYTES_MAX];
};

/* A socket that nobody answers on is left over from a process that was killed. */
static bool is_abandoned(const struct sockaddr_un *address)
{
	int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct stat status;
	bool abandoned = lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
	                 connect(probe, (const struct sockaddr *)address, sizeof(*address)) != 0 &&
	                 errno == ECONNREFUSED;

	close(probe);
	return abandoned;
}

bool control_socket_open(struct control_socket *control, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int length = path ? snprintf(address.sun_path, sizeof(address.sun_path), "%s", path)
	                  : snprintf(address.sun_path, sizeof(address.sun_path),
	                             "%s/cuckooflow.sock", rte_eal_get_runtime_dir());
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	*control = (struct control_socket){0};
	for (unsigned i = 0; i < CONTROL_CLIENTS_MAX; i++)
		control->polls[i].fd = -1;
	control->polls[LISTENER] = (struct pollfd){.fd = listener, .events = POLLIN};
	if ((size_t)length >= sizeof(address.sun_path)) {
		report("the control socket's path is longer than 107 bytes; give a shorter "
		       "--socket");
		return false;
	}
	if (!path && !*rte_eal_get_runtime_dir()) {
		report("warning: DPDK has no runtime directory, so there is no control socket; "
		       "give --socket, or set XDG_RUNTIME_DIR");
		control->polls[LISTENER].fd = -1;
		close(listener);
		return true;
	}
	if (is_abandoned(&address))
		unlink(address.sun_path);
	/* On Linux the file takes its mode from the socket, so it is never open to others. */
	if (listener < 0 || fchmod(listener, 0600) != 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(listener, CONTROL_CLIENTS_MAX) != 0) {
		report("cannot listen on %s: %s; %s", address.sun_path, strerror(errno),
		       errno == EADDRINUSE
		               ? "give this instance its own --file-prefix or --socket"
		               : "give --socket a path in a directory that you can write");
		return false;
	}
	control->address = address;
	return true;
}

static void drop_client(struct control_socket *control, unsigned i)
{
	close(control->clients[i]->fd);
	session_end(&control->clients[i]->session);
	control->polls[i] = (struct pollfd){.fd = -1};
	free(control->clients[i]->reply);
	free(control->clients[i]);
	control->clients[i] = NULL;
}

void control_socket_close(struct control_socket *control)
{
	for (unsigned i = 0; i < CONTROL_CLIENTS_MAX; i++) {
		if (control->clients[i])
			drop_client(control, i);
	}
	if (control->polls[LISTENER].fd >= 0)
		close(control->polls[LISTENER].fd);
	if (*control->address.sun_path)
		unlink(control->address.sun_path);
}

static void accept_client(struct control_socket *control)
{
	static const char busy[] =
		"{\"ok\":false,\"error\":\"64 clients are connected already; close one\"}\n";
	int fd = accept4(control->polls[LISTENER].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	unsigned i = 0;

	if (fd < 0)
		return;
	while (i < CONTROL_CLIENTS_MAX && control->clients[i])
		i++;
	if (i < CONTROL_CLIENTS_MAX)
		control->clients[i] = calloc(1, sizeof(*control->clients[i]));
	if (i < CONTROL_CLIENTS_MAX && control->clients[i]) {
		control->clients[i]->fd = fd;
		control->clients[i]->session.file = -1;
		return;
	}
	send(fd, busy, sizeof(busy) - 1, MSG_NOSIGNAL);
	close(fd);
}

/* The length of the first request with its newline, or 0 if it has not all come. */
static size_t request_length(const struct control_client *client)
{
	const char *newline = memchr(client->input, '\n', client->input_size);

	if (newline)
		return (size_t)(newline - client->input) + 1;
	return client->input_ended || client->input_size == REQUEST_BYTES_MAX ? client->input_size
	                                                                      : 0;
}

static bool waits_for_job(const struct control_client *client)
{
	return client->session.has_job && !client->session.job_reply;
}

static bool has_work(const struct control_client *client)
{
	return client->reply || client->session.listing || client->session.has_job ||
	       request_length(client) > 0;
}

static bool make_reply(struct control_client *client, struct instance *instance)
{
	FILE *reply = open_memstream(&client->reply, &client->reply_size);
	size_t length = request_length(client);

	if (!reply)
		return false;
	client->reply_sent = 0;
	if (client->session.listing || client->session.has_job) {
		command_continue(instance, &client->session, reply);
		return fclose(reply) == 0;
	}
	if (length == REQUEST_BYTES_MAX && client->input[length - 1] != '\n') {
		command_refuse(reply,
		               "the request is longer than 16,384 bytes; send one object a line");
		client->input_ended = true;
	} else {
		command_run(instance, &client->session, client->input, length, reply);
	}
	client->input_size -= length;
	memmove(client->input, client->input + length, client->input_size);
	return fclose(reply) == 0;
}

/* A request may bring an open file with it, so that the client's rights and stdin serve. */
static ssize_t receive(struct control_client *client)
{
	_Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
	struct iovec data = {client->input + client->input_size,
	                     REQUEST_BYTES_MAX - client->input_size};
	struct msghdr message = {.msg_iov = &data,
	                         .msg_iovlen = 1,
	                         .msg_control = control,
	                         .msg_controllen = sizeof(control)};
	ssize_t size = recvmsg(client->fd, &message, MSG_CMSG_CLOEXEC);
	const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == sizeof(control)) {
		if (client->session.file >= 0)
			close(client->session.file);
		memcpy(&client->session.file, CMSG_DATA(header), sizeof(int));
	}
	return size;
}

/* Returns false when the client is finished or gone. */
static bool take_turn(struct control_client *client, struct instance *instance)
{
	ssize_t size;

	if (!has_work(client)) {
		size = receive(client);
		if (size < 0)
			return errno == EAGAIN || errno == EINTR;
		client->input_size += (size_t)size;
		client->input_ended = size == 0;
	}
	if (!client->reply && has_work(client) && !make_reply(client, instance))
		return false;
	if (client->reply) {
		size = send(client->fd, client->reply + client->reply_sent,
		            client->reply_size - client->reply_sent, MSG_NOSIGNAL);
		if (size >= 0) {
			client->reply_sent += (size_t)size;
		} else if (errno != EAGAIN && errno != EINTR) {
			/* A script that left without reading still meant the commands it sent. */
			client->reply_sent = client->reply_size;
			session_stop_listing(&client->session);
		}
		if (client->reply_sent == client->reply_size) {
			free(client->reply);
			client->reply = NULL;
		}
	}
	return has_work(client) || !client->input_ended;
}

void control_socket_wait(struct control_socket *control, int milliseconds)
{
	for (unsigned i = 0; i < CONTROL_CLIENTS_MAX; i++) {
		const struct control_client *client = control->clients[i];

		if (client)
			control->polls[i] =
				(struct pollfd){.fd = waits_for_job(client) ? -1 : client->fd,
			                        .events = has_work(client) ? POLLOUT : POLLIN};
	}
	poll(control->polls, ARRAY_SIZE(control->polls), milliseconds);
}

void control_socket_serve(struct control_socket *control, struct instance *instance)
{
	for (unsigned i = 0; i < CONTROL_CLIENTS_MAX; i++) {
		if (control->clients[i] && control->polls[i].revents &&
		    !take_turn(control->clients[i], instance))
			drop_client(control, i);
	}
	if (control->polls[LISTENER].revents)
		accept_client(control);
}

void control_socket_answer(struct control_socket *control, struct instance *instance)
{
	for (unsigned i = 0; i < CONTROL_CLIENTS_MAX; i++) {
		if (control->clients[i] && control->clients[i]->session.job_reply)
			take_turn(control->clients[i], instance);
	}
}
