/* SPDX-License-Identifier: BSD-3-Clause */
/* One client's connection: its requests come in, and their replies go out in order. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "commands.h"

#define REQUEST_BYTES_MAX 16384U

/* If memory has run out, it hangs up, as a reply that lacks a line might pass for a whole one. */
void send_line(struct session *session, json_t *line)
{
	if (!session->lines)
		session->lines = json_array();
	if (json_array_append_new(session->lines, line) != 0)
		shutdown(session->fd, SHUT_RDWR);
}

void send_row(struct session *session, const char *kind, json_t *value)
{
	send_line(session, json_pack("{so}", kind, value));
	session->rows++;
}

void send_last_line(struct session *session, json_t *line)
{
	const uint64_t change = journal_own_change();

	if (change) {
		session->change = change;
		session->confirms[json_array_size(session->lines)] = true;
	}
	send_line(session, line);
	if (!session->change || json_array_size(session->lines) >= HELD_LINES_MAX)
		session_flush(session);
	else
		control_yield();
}

bool session_flush(struct session *session)
{
	json_t *failed = journal_sync(session->instance, session->change);
	json_t *line;
	size_t i;

	control_unlock();
	json_array_foreach(session->lines, i, line) {
		json_dumpf(failed && i < HELD_LINES_MAX && session->confirms[i] ? failed : line,
		           session->out, JSON_COMPACT);
		fputc('\n', session->out);
	}
	fflush(session->out);
	memset(session->confirms, false, sizeof(session->confirms));
	json_array_clear(session->lines);
	json_decref(failed);
	control_lock();
	session->change = 0;
	return !ferror(session->out);
}

bool session_pause(struct session *session)
{
	session->was_cut = !session_flush(session) || session->must_end;
	return !session->was_cut;
}

bool session_wait(struct session *session, short events, int milliseconds)
{
	struct pollfd polls[] = {{session->fd}, {events ? session->file : -1, events}};
	const bool has_reader = session_flush(session);

	control_unlock();
	poll(polls, ARRAY_SIZE(polls), milliseconds);
	session->has_next |= recv(session->fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
	control_lock();
	return has_reader && !polls[0].revents && !session->has_next && !session->must_end;
}

/* A request may bring an open file with it, so that the client's rights and stdin serve. */
static ssize_t try_to_receive(struct session *session, struct iovec data)
{
	_Alignas(struct cmsghdr) char ancillary[CMSG_LEN(sizeof(int))];
	struct msghdr message = {.msg_iov = &data,
	                         .msg_iovlen = 1,
	                         .msg_control = ancillary,
	                         .msg_controllen = sizeof(ancillary)};
	ssize_t size = recvmsg(session->fd, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
	const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == sizeof(ancillary)) {
		if (session->received >= 0)
			close(session->received);
		memcpy(&session->received, CMSG_DATA(header), sizeof(int));
	}
	return size;
}

/* Replies are held only while further requests are there, which then share the journal's write. */
static ssize_t receive(struct session *session, struct iovec data)
{
	ssize_t size;

	while ((size = try_to_receive(session, data)) < 0 && errno == EAGAIN) {
		if (session->change)
			session_flush(session);
		session->is_idle = true;
		control_unlock();
		poll(&(struct pollfd){session->fd, POLLIN}, 1, -1);
		control_lock();
	}
	session->is_idle = false;
	session->has_spoken = true;
	return size;
}

/* A script that has left without reading still meant the commands that it sent. */
void session_serve(struct session *session)
{
	char input[REQUEST_BYTES_MAX];
	ssize_t latest = 1; /* what receive() returned */
	size_t size = 0;

	while (!session->must_end && latest >= 0 && (size > 0 || latest > 0)) {
		const char *newline = memchr(input, '\n', size);
		const size_t length = newline ? (size_t)(newline - input) + 1 : size;

		if (newline || latest == 0) {
			size -= length;
			session->has_next = size > 0;
			session_run(session, input, length);
			memmove(input, input + length, size);
		} else if (size < sizeof(input)) {
			latest = receive(session,
			                 (struct iovec){input + size, sizeof(input) - size});
			size += latest > 0 ? (size_t)latest : 0;
		} else {
			send_line(session,
			          failure("the request is longer than 16,384 bytes; send one "
			                  "object a line"));
			break;
		}
	}
	session_flush(session);
}

void session_close(struct session *session)
{
	json_decref(session->lines);
	fclose(session->out);
	if (session->received >= 0)
		close(session->received);
}
