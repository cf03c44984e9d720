/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whoever holds this lock is the engine's control thread for the time being.
 *
 * Contract: the main thread holds it except while it sleeps. Telemetry and metrics take it for a
 * query, and workers on files for a burst. Workers on live ports never do. Waiters take turns.
 */
#ifndef APP_CONTROL_LOCK_H
#define APP_CONTROL_LOCK_H

void control_lock(void);
void control_unlock(void);

#endif
