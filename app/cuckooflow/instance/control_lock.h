/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whoever holds the control lock is the engine's control thread for the time being.
 *
 * Contract: the main thread holds it except while it sleeps. A client's thread takes it for a
 * command, telemetry and metrics for a query, and workers on files for a burst. Workers on live
 * ports never do. Nobody blocks while holding it, and long work yields it between slices.
 */
#ifndef APP_CONTROL_LOCK_H
#define APP_CONTROL_LOCK_H

#include <pthread.h>

#define FAIR_LOCK_CALLS 256U

void control_lock(void);
void control_unlock(void);
/* Gives each waiter a turn. What the engine has returned by pointer is then void. */
void control_yield(void);

/* A ticket lock, since a mutex goes back to whoever has just let go. All zero is a free one. */
struct fair_lock {
	pthread_mutex_t guard; /* of the two counts */
	unsigned issued;
	unsigned served;
	pthread_cond_t calls[FAIR_LOCK_CALLS]; /* by ticket, so that few waiters wake in vain */
};

/* For the holder of the control lock, who lets go of that while waiting. */
void fair_lock(struct fair_lock *lock);
void fair_unlock(struct fair_lock *lock);

#endif
