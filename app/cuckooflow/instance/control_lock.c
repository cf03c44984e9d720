/* SPDX-License-Identifier: BSD-3-Clause */
#include "control_lock.h"

static struct fair_lock control = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void take(struct fair_lock *lock)
{
	pthread_mutex_lock(&lock->queue);
	pthread_mutex_lock(&lock->turn);
	pthread_mutex_unlock(&lock->queue);
}

void fair_lock(struct fair_lock *lock)
{
	control_unlock();
	take(lock);
	control_lock();
}

void fair_unlock(struct fair_lock *lock)
{
	pthread_mutex_unlock(&lock->turn);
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
