/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds steps of over an hour in packets' times, and tells a stray packet from a real step. */
#ifndef APP_CAPTURE_CLOCK_STEPS_H
#define APP_CAPTURE_CLOCK_STEPS_H

#include "text/text.h"

#define CLOCK_STEP_LEAST ((uint64_t)3600 * MICROS_PER_SECOND) /* a step is more than this */
#define CLOCK_NO_NEXT UINT64_MAX
#define CLOCK_LOOKAHEAD_MAX 2U

/* All zero is a clock that has not started. Times are microseconds. */
struct capture_clock {
	uint64_t now; /* the greatest time so far, but for strays */
	uint64_t previous;
	bool started;
};

enum step_kind {
	STEP_NONE,
	STEP_AHEAD,
	STEP_BACK,
	STEP_STRAY,
};

struct clock_step {
	enum step_kind kind;
	uint64_t size;
	uint64_t clock_time; /* where the packet moves the engine's clock to */
};

static inline bool is_step_ahead(uint64_t time, uint64_t from)
{
	return time > from && time - from > CLOCK_STEP_LEAST;
}

/*
 * How many later packets it takes to tell if one with this time is a stray. A first packet has no
 * clock to be measured by, and where it disagrees with the second, only the third shows who is off.
 */
static inline unsigned capture_clock_lookahead(const struct capture_clock *clock, uint64_t time)
{
	return clock->started ? is_step_ahead(time, clock->now) : CLOCK_LOOKAHEAD_MAX;
}

/* Takes a packet's time, and those of the two after it, which matter only within the lookahead. */
static inline struct clock_step capture_clock_take(struct capture_clock *clock, uint64_t time,
                                                   uint64_t next, uint64_t after_next)
{
	struct clock_step step = {.clock_time = time};

	if (!clock->started) {
		if (is_step_ahead(time, next) &&
		    (after_next == CLOCK_NO_NEXT || is_step_ahead(time, after_next)))
			return (struct clock_step){STEP_STRAY, time - next, next};
		clock->started = true;
	} else if (is_step_ahead(time, clock->now)) {
		if (is_step_ahead(time, next) || !is_step_ahead(next, clock->now))
			return (struct clock_step){STEP_STRAY, time - clock->now, clock->now};
		step = (struct clock_step){STEP_AHEAD, time - clock->now, time};
	} else if (is_step_ahead(clock->previous, time)) {
		step = (struct clock_step){STEP_BACK, clock->previous - time, time};
	}
	clock->previous = time;
	if (time > clock->now)
		clock->now = time;
	return step;
}

/* Counts a run's steps, and warns of the first few. `packet` is the number in its file, from 1. */
void clock_step_warn(uint64_t *count, const char *file, uint64_t packet, struct clock_step step);
/* At the end of the run, says how many got no warning. */
void clock_steps_conclude(uint64_t count);

#endif
