/* SPDX-License-Identifier: BSD-3-Clause */
#include "control_lock.h"

#include <pthread.h>

/* A waiter holds `queue`, and so goes next even if the holder comes straight back. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;

void control_lock(void)
{
	pthread_mutex_lock(&queue);
	pthread_mutex_lock(&turn);
	pthread_mutex_unlock(&queue);
}

void control_unlock(void)
{
	pthread_mutex_unlock(&turn);
}
