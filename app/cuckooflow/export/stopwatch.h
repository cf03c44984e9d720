/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measures a wait that reads it several times a second. It leaves out long gaps between readings,
 * so that a pipeline which was suspended and resumed is not taken for a dead output.
 */
#ifndef APP_STOPWATCH_H
#define APP_STOPWATCH_H

#include "base/clock.h"

#define STOPWATCH_GAP_MAX (MICROS_PER_SECOND / 4)

/* Zero it to reset it. The first reading starts it. */
struct stopwatch {
	uint64_t read_at;
	uint64_t elapsed;
};

static inline uint64_t stopwatch_seconds(struct stopwatch *watch)
{
	uint64_t now = system_clock(CLOCK_MONOTONIC);
	uint64_t gap = watch->read_at ? now - watch->read_at : 0;

	watch->elapsed += gap < STOPWATCH_GAP_MAX ? gap : STOPWATCH_GAP_MAX;
	watch->read_at = now;
	return watch->elapsed / MICROS_PER_SECOND;
}

#endif
