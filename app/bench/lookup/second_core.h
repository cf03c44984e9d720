/* SPDX-License-Identifier: BSD-3-Clause */
/* A thread that repeats one step, on any CPU but the one that is being timed. */
#ifndef BENCH_SECOND_CORE_H
#define BENCH_SECOND_CORE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct second_core {
	void (*step)(void *context);
	void *context;
	pthread_t thread;
	_Atomic bool stop;
};

/* Set `step` and `context` first. If there is no such CPU, it says that `part` is skipped. */
bool second_core_start(struct second_core *core, const char *part);
void second_core_stop(struct second_core *core);

#endif
