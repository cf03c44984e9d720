/* SPDX-License-Identifier: BSD-3-Clause */
/* The taps of all the workers as one stream, for one trace at a time. For the control thread. */
#ifndef APP_TRACE_TRACER_H
#define APP_TRACE_TRACER_H

#include "tap.h"

struct tracer {
	struct tap *taps; /* by worker */
	unsigned count;
	bool is_claimed;
};

/* Returns false when out of memory. Free it either way, once the workers have stopped. */
bool tracer_init(struct tracer *tracer, unsigned workers);
void tracer_free(struct tracer *tracer);

/* Fails with -EBUSY or -ENOMEM. */
int tracer_claim(struct tracer *tracer);
/* False while a worker is still copying for the trace before. */
bool tracer_can_start(const struct tracer *tracer);
void tracer_start(struct tracer *tracer, const struct trace_selection *selection);
/* Stops the trace, if it was started, and gives up the claim. */
void tracer_release(struct tracer *tracer);

/* The tap with the oldest packet, or NULL if none has any. */
struct tap *tracer_next(const struct tracer *tracer);
/* The packets that were lost ahead of those that are waiting. */
uint64_t tracer_gaps(const struct tracer *tracer);
/* All that were lost, or are waiting. */
uint64_t tracer_untaken(const struct tracer *tracer);

#endif
