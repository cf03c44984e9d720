/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ends DPDK's telemetry service, which has no call for that. Left alone it serves until the process
 * exits, and its own commands, such as /mempool/list and /ethdev/stats, then read freed memory.
 */
#ifndef APP_TELEMETRY_DRAIN_H
#define APP_TELEMETRY_DRAIN_H

#include <stdbool.h>

/*
 * Hangs up on every client and waits for the service's threads to end. Returns false if they may
 * still be running. Our own queries must not be excluded. It may be called again.
 */
bool telemetry_drain(void);

#endif
