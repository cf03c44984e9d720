/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_eal.h>

#include "control.h"
#include "outbox.h"

#define REQUEST_BYTES_MAX 16384U
#define CLIENTS_MAX 1024U
#define LISTENER 0U
#define FILES_A_CLIENT 4U /* its own, one that it may send, and as many again for all else */

struct client {
	int fd;
	bool has_spoken;
	struct session session;
	struct outbox outbox;
	bool input_ended;
	size_t input_size;
	char input[REQUEST_BYTES_MAX];
};

static struct {
	struct instance *instance;
	struct sockaddr_un address; /* empty unless the socket is ours to remove */
	unsigned count;
	unsigned limit; /* lower than the maximum where few files may be open */
	struct client *clients[CLIENTS_MAX]; /* the oldest first */
	struct pollfd polls[1 + CLIENTS_MAX]; /* the listener, and then the clients */
} control = {.polls[LISTENER].fd = -1};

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

bool control_socket_open(struct instance *instance, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int length = path ? snprintf(address.sun_path, sizeof(address.sun_path), "%s", path)
	                  : snprintf(address.sun_path, sizeof(address.sun_path),
	                             "%s/cuckooflow.sock", rte_eal_get_runtime_dir());
	struct rlimit files = {0};
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	getrlimit(RLIMIT_NOFILE, &files);
	control.limit = (unsigned)RTE_MIN(files.rlim_cur / FILES_A_CLIENT, CLIENTS_MAX);
	control.instance = instance;
	control.polls[LISTENER] = (struct pollfd){.fd = listener, .events = POLLIN};
	if ((size_t)length >= sizeof(address.sun_path)) {
		report("the control socket's path is longer than 107 bytes; give a shorter "
		       "--socket");
		return false;
	}
	if (!path && !*rte_eal_get_runtime_dir()) {
		report("warning: DPDK has no runtime directory, so there is no control socket; "
		       "give --socket, or set XDG_RUNTIME_DIR");
		control.polls[LISTENER].fd = -1;
		close(listener);
		return true;
	}
	if (is_abandoned(&address))
		unlink(address.sun_path);
	/* On Linux the file takes its mode from the socket, so it is never open to others. */
	if (listener < 0 || fchmod(listener, 0600) != 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(listener, CLIENTS_MAX) != 0) {
		report("cannot listen on %s: %s; %s", address.sun_path, strerror(errno),
		       errno == EADDRINUSE
		               ? "give this instance its own --file-prefix or --socket"
		               : "give --socket a path in a directory that you can write");
		return false;
	}
	control.address = address;
	return true;
}

static void drop_client(unsigned i)
{
	close(control.clients[i]->fd);
	session_end(&control.clients[i]->session);
	outbox_clear(&control.clients[i]->outbox);
	free(control.clients[i]);
	for (control.count--; i < control.count; i++)
		control.clients[i] = control.clients[i + 1];
}

void control_socket_close(void)
{
	while (control.count > 0)
		drop_client(control.count - 1);
	if (control.polls[LISTENER].fd >= 0)
		close(control.polls[LISTENER].fd);
	if (*control.address.sun_path)
		unlink(control.address.sun_path);
}

/* The length of the first request with its newline, or 0 if it has not all come. */
static size_t request_length(const struct client *client)
{
	const char *newline = memchr(client->input, '\n', client->input_size);

	if (newline)
		return (size_t)(newline - client->input) + 1;
	return client->input_ended || client->input_size == REQUEST_BYTES_MAX ? client->input_size
	                                                                      : 0;
}

static bool waits_for_job(const struct client *client)
{
	return client->session.has_job && !client->session.job_reply;
}

/* A stream goes on until its client sends more, so there it is heard even in mid-reply. */
static bool listens_in_stream(const struct client *client)
{
	return client->session.is_stream && !client->input_ended && client->input_size == 0;
}

static bool waits_for_news(const struct client *client)
{
	return client->session.is_stream && client->input_size == 0 &&
	       !client->session.command->has_news(&client->session);
}

static bool has_request(const struct client *client)
{
	return client->session.command || request_length(client) > 0;
}

static bool has_work(const struct client *client)
{
	return client->outbox.first || has_request(client);
}

static bool make_reply(struct client *client)
{
	size_t length = request_length(client);
	char *text = NULL;
	uint64_t change;
	size_t size;
	FILE *reply = open_memstream(&text, &size);

	if (!reply)
		return false;
	client->session.reply = reply;
	if (client->session.command) {
		session_continue(&client->session);
		length = 0;
	} else if (length == REQUEST_BYTES_MAX && client->input[length - 1] != '\n') {
		send_line(
			&client->session,
			failure("the request is longer than 16,384 bytes; send one object a line"));
		client->input_ended = true;
	} else {
		session_run(&client->session, client->input, length);
	}
	client->input_size -= length;
	memmove(client->input, client->input + length, client->input_size);
	change = client->session.change;
	if (!client->session.command)
		client->session.change = 0;
	if (fclose(reply) == 0)
		return outbox_add(&client->outbox, text, size, change);
	free(text);
	return false;
}

/* A request may bring an open file with it, so that the client's rights and stdin serve. */
static ssize_t receive(struct client *client)
{
	_Alignas(struct cmsghdr) char ancillary[CMSG_LEN(sizeof(int))];
	struct iovec data = {client->input + client->input_size,
	                     REQUEST_BYTES_MAX - client->input_size};
	struct msghdr message = {.msg_iov = &data,
	                         .msg_iovlen = 1,
	                         .msg_control = ancillary,
	                         .msg_controllen = sizeof(ancillary)};
	ssize_t size = recvmsg(client->fd, &message, MSG_CMSG_CLOEXEC);
	const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == sizeof(ancillary)) {
		if (client->session.received >= 0)
			close(client->session.received);
		memcpy(&client->session.received, CMSG_DATA(header), sizeof(int));
	}
	return size;
}

/* Returns false when the client is finished or gone. */
static bool take_turn(struct client *client, bool is_last)
{
	const struct journal *journal = &control.instance->journal;

	if ((!has_request(client) && !client->input_ended) || listens_in_stream(client)) {
		ssize_t size = receive(client);

		if (size >= 0) {
			client->has_spoken = true;
			client->input_size += (size_t)size;
			client->input_ended = size == 0;
		} else if (errno != EAGAIN && errno != EINTR) {
			return false;
		}
	}
	client->session.must_end = client->session.is_stream && (is_last || client->input_size > 0);
	if (has_request(client) && !waits_for_job(client) &&
	    (is_last ? client->session.job_reply || client->session.is_stream
	             : outbox_has_room(&client->outbox, journal)) &&
	    !make_reply(client))
		return false;
	/* A script that left without reading still meant the commands it sent. */
	if (!outbox_send(&client->outbox, journal, client->fd))
		session_stop_reply(&client->session);
	return has_work(client) || !client->input_ended;
}

static void turn_away(int fd, const char *why)
{
	dprintf(fd, "{\"ok\":false,\"error\":\"%s\"}\n", why);
}

/*
 * Closes an idle connection of the process that has the most, or else one that has never been used,
 * so that a quiet program with one connection keeps it. Returns whether there was such a one.
 */
static bool make_room(void)
{
	unsigned worst = 0;
	unsigned chosen = 0;

	for (unsigned i = 0; i < control.count; i++) {
		const struct client *client = control.clients[i];
		unsigned others = 0;

		if (has_work(client))
			continue;
		for (unsigned j = 0; j < control.count; j++)
			others += j != i && control.clients[j]->session.client.pid ==
			                            client->session.client.pid;
		if (2 * others + !client->has_spoken > worst) {
			worst = 2 * others + !client->has_spoken;
			chosen = i;
		}
	}
	if (worst == 0)
		return false;
	turn_away(control.clients[chosen]->fd,
	          "this connection was idle, and another needed its place; connect again");
	drop_client(chosen);
	return true;
}

static void accept_client(void)
{
	int fd = accept4(control.polls[LISTENER].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client *client = NULL;
	struct ucred peer = {0};

	if (fd < 0) {
		if (errno == EMFILE)
			make_room();
		return;
	}
	if (control.count < control.limit || make_room())
		client = calloc(1, sizeof(*client));
	if (!client) {
		turn_away(fd, "too many clients are connected already; close one");
		close(fd);
		return;
	}
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
	client->fd = fd;
	client->session = (struct session){control.instance, -1, peer};
	control.clients[control.count++] = client;
}

static short awaited_events(const struct client *client)
{
	const struct journal *journal = &control.instance->journal;

	if (outbox_can_send(&client->outbox, journal))
		return POLLOUT;
	if (waits_for_job(client) || !outbox_has_room(&client->outbox, journal))
		return 0;
	if (waits_for_news(client))
		return listens_in_stream(client) ? POLLIN : 0;
	if (has_request(client))
		return POLLOUT;
	return client->input_ended ? 0 : POLLIN;
}

void control_socket_wait(int milliseconds)
{
	for (unsigned i = 0; i < control.count; i++) {
		const struct client *client = control.clients[i];
		short events = awaited_events(client);

		/* A hang-up is reported whatever the events, and only a stream can act on it. */
		control.polls[1 + i] = (struct pollfd){
			events || client->session.is_stream ? client->fd : -1, events};
	}
	poll(control.polls, 1 + control.count, milliseconds);
}

void control_socket_serve(void)
{
	for (unsigned i = 0, polled = 1; i < control.count; polled++) {
		struct client *client = control.clients[i];
		const short events = control.polls[polled].revents;

		/* With nothing to send, no failed write would tell that its reader has gone. */
		if (events & POLLHUP && client->session.is_stream)
			session_stop_reply(&client->session);
		if (events && !take_turn(client, false))
			drop_client(i);
		else
			i++;
	}
	if (control.polls[LISTENER].revents)
		accept_client();
}

void control_socket_answer(void)
{
	for (unsigned i = 0; i < control.count; i++) {
		struct client *client = control.clients[i];
		size_t before;

		take_turn(client, true);
		do {
			before = client->outbox.size;
			outbox_send(&client->outbox, &control.instance->journal, client->fd);
		} while (client->outbox.size < before);
	}
}
