/* SPDX-License-Identifier: BSD-3-Clause */
#include "telemetry_drain.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_log.h>

#include "base/dpdk_compat.h"
#include "text/text.h"

#define ROUND_MICROSECONDS 1000
#define POLITE_ROUNDS 100U /* in which a reply that is under way still gets out */
#define ROUNDS_MAX 5000U

/* A listener, or a connection that it accepted: both bear its path. */
static bool is_telemetry_socket(int fd)
{
	struct sockaddr_un address = {0};
	socklen_t address_size = sizeof(address) - 1;
	int type;
	socklen_t type_size = sizeof(type);

	return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 &&
	       type == SOCK_SEQPACKET &&
	       getsockname(fd, (struct sockaddr *)&address, &address_size) == 0 &&
	       address.sun_family == AF_UNIX &&
	       (fnmatch("*/dpdk_telemetry.v2*", address.sun_path, 0) == 0 ||
	        fnmatch("*/telemetry", address.sun_path, 0) == 0);
}

/* Each thread ends when its accept() or read() fails. */
static bool shut_sockets(int how)
{
	DIR *descriptors = opendir("/proc/self/fd");
	const struct dirent *entry;
	uint64_t fd;

	if (!descriptors)
		return false;
	while ((entry = readdir(descriptors))) {
		/* A copy, because the number may be closed and used again at any moment. */
		int copy = parse_number(entry->d_name, INT_MAX, &fd) ? dup((int)fd) : -1;

		if (copy < 0)
			continue;
		if (is_telemetry_socket(copy))
			shutdown(copy, how);
		close(copy);
	}
	closedir(descriptors);
	return true;
}

/* A client's thread inherits the listener's name. */
static bool names_telemetry_thread(const char *path)
{
	FILE *file = fopen(path, "re");
	char name[32];
	bool is_telemetry;

	/* If it has just ended, look again: it may have started another, or hidden one from us. */
	if (!file)
		return true;
	is_telemetry = !fgets(name, sizeof(name), file) ||
	               fnmatch(TELEMETRY_THREAD_NAMES "\n", name, 0) == 0;
	fclose(file);
	return is_telemetry;
}

static bool threads_remain(void)
{
	glob_t names = {0};
	bool remain = glob("/proc/self/task/*/comm", 0, NULL, &names) != 0;

	for (size_t i = 0; !remain && i < names.gl_pathc; i++)
		remain = names_telemetry_thread(names.gl_pathv[i]);
	globfree(&names);
	return remain;
}

bool telemetry_drain(void)
{
	unsigned quiet_rounds = 0;

	/* The listeners would log their end as an error. */
	rte_log_set_level_pattern("lib.telemetry", RTE_LOG_CRIT);
	for (unsigned round = 0; round < ROUNDS_MAX; round++) {
		if (!shut_sockets(round < POLITE_ROUNDS ? SHUT_RD : SHUT_RDWR))
			return false;
		/* Twice, because a list of threads can skip one while another ends. */
		quiet_rounds = threads_remain() ? 0 : quiet_rounds + 1;
		if (quiet_rounds == 2)
			return true;
		usleep(ROUND_MICROSECONDS);
	}
	return false;
}
