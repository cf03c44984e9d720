/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control socket. Nothing here blocks, and each client gets one short turn at a time, so none
 * can hold up another or the rest of the control thread's work.
 */
#ifndef APP_CONTROL_SOCKET_H
#define APP_CONTROL_SOCKET_H

#include <poll.h>
#include <sys/un.h>

#include "commands.h"

#define CONTROL_CLIENTS_MAX 1024U

struct control_socket {
	struct sockaddr_un address; /* empty unless the socket is ours to remove */
	unsigned count;
	unsigned limit; /* lower than the maximum where few files may be open */
	struct control_client *clients[CONTROL_CLIENTS_MAX]; /* the oldest first */
	struct pollfd polls[1 + CONTROL_CLIENTS_MAX]; /* the listener, and then the clients */
};

/* `path` may be NULL for the default. Reports why, if it fails. Close the socket either way. */
bool control_socket_open(struct control_socket *control, const char *path);
void control_socket_close(struct control_socket *control);

/* Sleeps until a client needs a turn, or the time is up. */
void control_socket_wait(struct control_socket *control, const struct journal *journal,
                         int milliseconds);
void control_socket_serve(struct control_socket *control, struct instance *instance);
/* For the end of a run: answers finished jobs, ends streams, and takes no more requests. */
void control_socket_answer(struct control_socket *control, struct instance *instance);

#endif
