/* SPDX-License-Identifier: BSD-3-Clause */
/* Plays captures to their end a burst at a time, with progress and warnings on stderr. */
#ifndef APP_PLAYBACK_H
#define APP_PLAYBACK_H

#include "burst.h"

/* Returns whether to go on. */
typedef bool burst_taker(void *context, const struct capture_burst *burst);

/* Returns whether every packet was read and taken. */
bool playback_run(struct capture_merge *captures, burst_taker *take, void *context);

#endif
