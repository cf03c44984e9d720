/* SPDX-License-Identifier: BSD-3-Clause */
/* Listens for clients, and gives each a thread. The control lock guards the list of them. */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_eal.h>

#include "base/stop_signal.h"
#include "control.h"
#include "memory/headroom.h"

#define CLIENTS_MAX 1024U
#define CLIENTS_IN_RESERVE 8U /* so many are served even when memory is used up */
#define FILES_A_CLIENT 4U /* its own, one that it may send, and as many again for all else */
#define CHORE_PAUSE 5000U /* microseconds */
#define LEAVING_PAUSE 100U
#define REFUSAL(why) "{\"ok\":false,\"error\":\"" why "\"}\n"

static struct {
	struct instance *instance;
	int listener;
	struct sockaddr_un address; /* empty unless the socket is ours to remove */
	struct session *clients; /* the newest first */
	struct session *newcomer; /* that has no thread yet */
	unsigned count;
	unsigned limit; /* lower than the maximum where few files may be open */
	bool does_chores;
	bool is_stopping;
} control = {.listener = -1};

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
	control.listener = listener;
	/* Or each thread would reserve 64 MiB of address space, and crawl where it cannot. */
	mallopt(M_ARENA_MAX, 1);
	if ((size_t)length >= sizeof(address.sun_path)) {
		report("the control socket's path is longer than 107 bytes; give a shorter "
		       "--socket");
		return false;
	}
	if (!path && !*rte_eal_get_runtime_dir()) {
		report("warning: DPDK has no runtime directory, so there is no control socket; "
		       "give --socket, or set XDG_RUNTIME_DIR");
		control.listener = -1;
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

void control_socket_close(void)
{
	if (control.newcomer)
		session_close(control.newcomer);
	free(control.newcomer);
	if (control.listener >= 0)
		close(control.listener);
	if (*control.address.sun_path)
		unlink(control.address.sun_path);
}

static bool start_thread(void *(*run)(void *argument), void *argument)
{
	pthread_t thread;

	return start_quiet_thread(&thread, run, argument) == 0 && pthread_detach(thread) == 0;
}

static void rest(unsigned micros)
{
	control_unlock();
	usleep(micros);
	control_lock();
}

/* The long work that no client has asked for. Signals that come meanwhile add up to one reload. */
static void *do_chores(void *instance)
{
	control_lock();
	for (; !control.is_stopping; rest(CHORE_PAUSE)) {
		if (reload_requested())
			reload_on_signal(instance);
		journal_keep(instance);
	}
	control.does_chores = false;
	control_unlock();
	return NULL;
}

static void *serve(void *session)
{
	struct session **link = &control.clients;

	control_lock();
	session_serve(session);
	session_close(session);
	while (*link != session)
		link = &(*link)->next;
	*link = (*link)->next;
	control.count--;
	free(session);
	control_unlock();
	return NULL;
}

static bool is_ready(int fd, short events)
{
	return poll(&(struct pollfd){fd, events}, 1, 0) > 0;
}

static void turn_away(int fd, const char *refusal)
{
	send(fd, refusal, strlen(refusal), MSG_DONTWAIT | MSG_NOSIGNAL);
	shutdown(fd, SHUT_RDWR);
}

/*
 * Closes an idle connection of the process that has the most, or else one that has never been used,
 * so that a quiet program with one connection keeps it. Returns whether there was such a one.
 */
static bool make_room(void)
{
	struct session *chosen = NULL;
	unsigned worst = 1;

	for (struct session *each = control.clients; each; each = each->next) {
		unsigned claim = !each->has_spoken;

		for (const struct session *other = control.clients; other; other = other->next)
			claim += other != each && other->client.pid == each->client.pid ? 2 : 0;
		if (each->is_idle && claim >= worst && !is_ready(each->fd, POLLIN)) {
			worst = claim;
			chosen = each;
		}
	}
	if (!chosen)
		return false;
	chosen->must_end = true;
	turn_away(chosen->fd,
	          REFUSAL("this connection was idle, and another needed its place; connect again"));
	/* Or the next client would find it still there, and displace another. */
	for (const unsigned before = control.count; control.count == before;)
		rest(LEAVING_PAUSE);
	return true;
}

static bool has_room(void)
{
	return control.count < control.limit &&
	       (control.count < CLIENTS_IN_RESERVE || memory_has_room(QUIET_STACK_SIZE));
}

static void accept_client(void)
{
	const int fd = accept4(control.listener, NULL, NULL, SOCK_CLOEXEC);
	struct session *session = NULL;
	struct ucred peer = {0};
	FILE *out;

	if (fd < 0) {
		if (errno == EMFILE)
			make_room();
		return;
	}
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
	out = fdopen(fd, "w");
	if (out && (has_room() || make_room()))
		session = malloc(sizeof(*session));
	if (session) {
		*session = (struct session){control.instance, fd, out, -1, peer, .is_idle = true};
		control.newcomer = session;
		return;
	}
	turn_away(fd, REFUSAL("too many clients are connected already; close one"));
	if (out)
		fclose(out);
	else
		close(fd);
}

/* If the system has no further thread to give, it waits for that of another client. */
static void admit_newcomer(void)
{
	if (!start_thread(serve, control.newcomer)) {
		make_room();
		return;
	}
	control.newcomer->next = control.clients;
	control.clients = control.newcomer;
	control.newcomer = NULL;
	control.count++;
}

void control_socket_serve(int milliseconds)
{
	struct pollfd listener = {control.newcomer ? -1 : control.listener, POLLIN};

	if (!control.does_chores)
		control.does_chores = start_thread(do_chores, control.instance);
	control_unlock();
	poll(&listener, 1, milliseconds);
	control_lock();
	if (listener.revents)
		accept_client();
	if (control.newcomer)
		admit_newcomer();
}

void control_socket_stop(void)
{
	control.is_stopping = true;
	while (control.count > 0 || control.does_chores) {
		/* A client still gets its last reply, but only as long as it keeps up. */
		for (struct session *each = control.clients; each; each = each->next) {
			const bool is_stuck = each->must_end && !is_ready(each->fd, POLLOUT);

			shutdown(each->fd, is_stuck ? SHUT_RDWR : SHUT_RD);
			each->must_end = true;
		}
		rest(CHORE_PAUSE);
	}
}
