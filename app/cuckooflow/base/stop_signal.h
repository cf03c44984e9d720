/* SPDX-License-Identifier: BSD-3-Clause */
/* SIGINT and SIGTERM ask for a clean stop. On ports, SIGHUP asks for a reload. */
#ifndef APP_STOP_SIGNAL_H
#define APP_STOP_SIGNAL_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define QUIET_STACK_SIZE (2U << 20) /* enough for a feed of JSON that nests as deep as it may */

/* The signals also interrupt a blocked read, since nothing else would end it. */
void stop_signal_install(void);
bool stop_requested(void);

void reload_signal_install(void);
/* Whether one has come since the last call. */
bool reload_requested(void);

/* As pthread_create(), for a thread that takes no signal, so that none breaks off its writes. */
int start_quiet_thread(pthread_t *thread, void *(*run)(void *argument), void *argument);
/* Returns false if the thread is still running after that time. */
bool join_within(pthread_t thread, uint64_t micros);
/* Breaks another thread out of a blocked read. */
void interrupt_thread(pthread_t thread);

#endif
