/* SPDX-License-Identifier: BSD-3-Clause */
#include "state_lock.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "state/state_writer.h"
#include "text/text.h"

bool state_lock_take(struct state_lock *lock, const char *state)
{
	char target[PATH_MAX];
	const char *path = state && realpath(state, target) ? target : state;
	const char *name = path ? basename(path) : NULL;

	lock->fd = -1;
	if (!path || snprintf(lock->path, sizeof(lock->path), "%.*s.%s.lock", (int)(name - path),
	                      path, name) >= (int)sizeof(lock->path))
		return true;
	lock->fd = open_locked(lock->path);
	if (lock->fd != -EWOULDBLOCK)
		return true;
	report("another cuckooflow is running with --state %s; stop it, or give each its own",
	       state);
	return false;
}

void state_lock_release(struct state_lock *lock)
{
	if (lock->fd >= 0) {
		unlink(lock->path);
		close(lock->fd);
	}
}
