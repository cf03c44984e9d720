/* SPDX-License-Identifier: BSD-3-Clause */
#include "stop_signal.h"

#include <signal.h>
#include <stdatomic.h>

#include "clock.h"

/* Set by the handlers, on any thread. */
static atomic_bool requested;
static atomic_bool hung_up;

static void note(int number)
{
	if (number == SIGHUP)
		hung_up = true;
	else if (number != SIGURG)
		requested = true;
}

void reload_signal_install(void)
{
	sigaction(SIGHUP, &(struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART}, NULL);
}

bool reload_requested(void)
{
	return atomic_exchange(&hung_up, false);
}

void stop_signal_install(void)
{
	/* The handler stays: timeout(1) and some shells deliver one signal twice. */
	const struct sigaction interrupting = {.sa_handler = note};

	sigaction(SIGINT, &interrupting, NULL);
	sigaction(SIGTERM, &interrupting, NULL);
	sigaction(SIGURG, &interrupting, NULL);
}

bool stop_requested(void)
{
	return atomic_load_explicit(&requested, memory_order_relaxed);
}

int start_quiet_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigset_t before;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, QUIET_STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return error;
}

bool join_within(pthread_t thread, uint64_t micros)
{
	const struct timespec until = time_in(CLOCK_REALTIME, micros);

	return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

void interrupt_thread(pthread_t thread)
{
	pthread_kill(thread, SIGURG);
}
