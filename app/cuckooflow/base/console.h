/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps a stalled reader of stdout or stderr from holding up the run. Each of the two streams is
 * replaced by one that never blocks, and a thread passes its text on. Past a backlog of 64 KiB or
 * more, lines are dropped.
 *
 * Contract: the main thread calls these, once each. In between, any thread may write.
 */
#ifndef APP_CONSOLE_H
#define APP_CONSOLE_H

#include <stdbool.h>

/* Reports why, if it fails. */
bool console_start(void);
/*
 * Waits for the readers, but only briefly after a stop signal. Returns false, and reports why, if
 * stdout has failed, or if it `carries_data` and has not taken it all.
 */
bool console_stop(bool carries_data);

#endif
