/* SPDX-License-Identifier: BSD-3-Clause */
#include "control_lock.h"

static struct fair_lock control;

static void take(struct fair_lock *lock)
{
	pthread_mutex_lock(&lock->guard);
	for (const unsigned ticket = lock->issued++; ticket != lock->served;)
		pthread_cond_wait(&lock->calls[ticket % FAIR_LOCK_CALLS], &lock->guard);
	pthread_mutex_unlock(&lock->guard);
}

void fair_lock(struct fair_lock *lock)
{
	control_unlock();
	take(lock);
	control_lock();
}

void fair_unlock(struct fair_lock *lock)
{
	unsigned next;

	pthread_mutex_lock(&lock->guard);
	next = ++lock->served;
	pthread_mutex_unlock(&lock->guard);
	pthread_cond_broadcast(&lock->calls[next % FAIR_LOCK_CALLS]);
}

void control_lock(void)
{
	take(&control);
}

void control_unlock(void)
{
	fair_unlock(&control);
}

void control_yield(void)
{
	control_unlock();
	control_lock();
}
