/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a second instance off a --state file, since the last to stop would erase the other's flows.
 */
#ifndef APP_STATE_LOCK_H
#define APP_STATE_LOCK_H

#include <limits.h>
#include <stdbool.h>

/* Each save replaces the state file, so the lock is on a hidden file beside it. */
struct state_lock {
	int fd; /* negative if none is held */
	char path[PATH_MAX];
};

/*
 * `state` may be NULL. Returns false, and reports why, only if another process holds the lock: a
 * path that cannot be written is for the state's own checks to explain.
 */
bool state_lock_take(struct state_lock *lock, const char *state);
void state_lock_release(struct state_lock *lock);

#endif
