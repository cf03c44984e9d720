/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds steps of over an hour in packets' times, and tells a stray packet from a real step. */
#ifndef APP_CAPTURE_CLOCK_STEPS_H
#define APP_CAPTURE_CLOCK_STEPS_H

#include "text/text.h"

#define CLOCK_STEP_LEAST ((uint64_t)3600 * MICROS_PER_SECOND) /* a step is more than this */
#define CLOCK_NO_NEXT UINT64_MAX
#define CLOCK_WARNINGS_MAX 10U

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

/* Whether only the next packet can tell if one with this time is a stray. */
static inline bool capture_clock_doubts(const struct capture_clock *clock, uint64_t time)
{
	return !clock->started || (time > clock->now && time - clock->now > CLOCK_STEP_LEAST);
}

/* Takes a packet's time. `next` is that of the one after it, and matters only in doubt. */
static inline struct clock_step capture_clock_take(struct capture_clock *clock, uint64_t time,
                                                   uint64_t next)
{
	struct clock_step step = {.clock_time = time};

	if (capture_clock_doubts(clock, time)) {
		/* A first packet has only the next to be measured by. */
		uint64_t from = clock->started ? clock->now : next;

		if (next < time && (time - next > CLOCK_STEP_LEAST ||
		                    (clock->started && !capture_clock_doubts(clock, next))))
			return (struct clock_step){STEP_STRAY, time - from, from};
		if (clock->started)
			step = (struct clock_step){STEP_AHEAD, time - from, time};
		clock->started = true;
	} else if (time < clock->previous && clock->previous - time > CLOCK_STEP_LEAST) {
		step = (struct clock_step){STEP_BACK, clock->previous - time, time};
	}
	clock->previous = time;
	if (time > clock->now)
		clock->now = time;
	return step;
}

/* Keeps the first steps for a thread that may log. All zero is empty. It has no lock of its own. */
struct clock_warnings {
	struct clock_warning {
		const char *file;
		uint64_t packet; /* its number there, from 1 */
		struct clock_step step;
	} first[CLOCK_WARNINGS_MAX];
	uint64_t count;
	unsigned reported;
};

void clock_warnings_add(struct clock_warnings *warnings, struct clock_warning warning);
/* Reports those that are new. */
void clock_warnings_report(struct clock_warnings *warnings);
/* The same at the end, and says how many were left out. */
void clock_warnings_finish(struct clock_warnings *warnings);

#endif
