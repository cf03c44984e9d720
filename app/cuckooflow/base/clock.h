/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The time that workers stamp on packets, in microseconds. On files it is the capture's own. On
 * live ports it is the monotonic clock, which never steps, and is turned into calendar time only
 * for output. Not the CPU's cycle counter: DPDK only estimates its rate, and times would drift.
 */
#ifndef APP_CLOCK_H
#define APP_CLOCK_H

#include <time.h>

#include "text/text.h"

/* 142 years, so that a restored flow's times from before the boot are on the clock too. */
#define LIVE_CLOCK_AT_BOOT ((uint64_t)1 << 52)

static inline uint64_t system_clock(clockid_t which)
{
	struct timespec now;

	clock_gettime(which, &now);
	return (uint64_t)now.tv_sec * MICROS_PER_SECOND + (uint64_t)now.tv_nsec / 1000;
}

static inline struct timespec time_in(clockid_t which, uint64_t micros)
{
	uint64_t time = system_clock(which) + micros;

	return (struct timespec){(time_t)(time / MICROS_PER_SECOND),
	                         (long)(time % MICROS_PER_SECOND * 1000)};
}

/* Linux answers this without entering the kernel. */
static inline uint64_t live_clock(void)
{
	return LIVE_CLOCK_AT_BOOT + system_clock(CLOCK_MONOTONIC);
}

#endif
