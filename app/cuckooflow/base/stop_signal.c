/* SPDX-License-Identifier: BSD-3-Clause */
#include "stop_signal.h"

#include <signal.h>
#include <stdatomic.h>

/* Set by the handlers, on any thread. */
static atomic_bool requested;
static atomic_bool hung_up;

static void request_stop(int number)
{
	(void)number;
	requested = true;
}

static void request_reload(int number)
{
	(void)number;
	hung_up = true;
}

void reload_signal_install(void)
{
	sigaction(SIGHUP, &(struct sigaction){.sa_handler = request_reload, .sa_flags = SA_RESTART},
	          NULL);
}

bool reload_requested(void)
{
	return atomic_exchange(&hung_up, false);
}

static void do_nothing(int number)
{
	(void)number;
}

void stop_signal_install(void)
{
	/* The handler stays: timeout(1) and some shells deliver one signal twice. */
	const struct sigaction stop = {.sa_handler = request_stop};

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	sigaction(SIGURG, &(struct sigaction){.sa_handler = do_nothing}, NULL);
}

bool stop_requested(void)
{
	return atomic_load_explicit(&requested, memory_order_relaxed);
}

int start_quiet_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	sigset_t all;
	sigset_t before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

void interrupt_thread(pthread_t thread)
{
	pthread_kill(thread, SIGURG);
}
