/* SPDX-License-Identifier: BSD-3-Clause */
#include "tracer.h"

#include <errno.h>
#include <stdlib.h>

bool tracer_init(struct tracer *tracer, unsigned workers)
{
	*tracer =
		(struct tracer){aligned_alloc(_Alignof(struct tap), workers * sizeof(struct tap))};
	while (tracer->taps && tracer->count < workers)
		tracer->taps[tracer->count++] = (struct tap){0};
	return tracer->taps != NULL;
}

void tracer_free(struct tracer *tracer)
{
	for (unsigned i = 0; i < tracer->count; i++)
		free(tracer->taps[i].ring);
	free(tracer->taps);
}

int tracer_claim(struct tracer *tracer)
{
	if (tracer->is_claimed)
		return -EBUSY;
	for (unsigned i = 0; i < tracer->count; i++) {
		if (!tap_prepare(&tracer->taps[i]))
			return -ENOMEM;
	}
	tracer->is_claimed = true;
	return 0;
}

bool tracer_can_start(const struct tracer *tracer)
{
	for (unsigned i = 0; i < tracer->count; i++) {
		if (!tap_is_at_rest(&tracer->taps[i]))
			return false;
	}
	return true;
}

void tracer_start(struct tracer *tracer, const struct trace_selection *selection)
{
	for (unsigned i = 0; i < tracer->count; i++)
		tap_start(&tracer->taps[i], selection);
}

void tracer_release(struct tracer *tracer)
{
	for (unsigned i = 0; i < tracer->count; i++)
		tracer->taps[i].is_on = false;
	tracer->is_claimed = false;
}

struct tap *tracer_next(const struct tracer *tracer)
{
	const struct traced_packet *oldest = NULL;
	struct tap *next = NULL;

	for (unsigned i = 0; i < tracer->count; i++) {
		const struct traced_packet *packet = tap_peek(&tracer->taps[i]);

		if (packet && (!oldest || packet->origin.time < oldest->origin.time)) {
			oldest = packet;
			next = &tracer->taps[i];
		}
	}
	return next;
}

uint64_t tracer_gaps(const struct tracer *tracer)
{
	uint64_t count = 0;

	for (unsigned i = 0; i < tracer->count; i++) {
		const struct traced_packet *packet = tap_peek(&tracer->taps[i]);

		count += packet ? packet->lost_before : tracer->taps[i].lost;
	}
	return count;
}

uint64_t tracer_untaken(const struct tracer *tracer)
{
	uint64_t count = 0;

	for (unsigned i = 0; i < tracer->count; i++)
		count += tracer->taps[i].lost + tap_waiting(&tracer->taps[i]);
	return count;
}
