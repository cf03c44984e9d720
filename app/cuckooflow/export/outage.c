/* SPDX-License-Identifier: BSD-3-Clause */
#include "outage.h"

#include <errno.h>

#include "base/clock.h"

/* One record that gets through is no recovery, or a struggling output would flood the log. */
#define OVER_AFTER (2 * MICROS_PER_SECOND)

static void announce(const struct destination *destination, int error)
{
	report("cannot write records to %s: %s; %s", destination->name,
	       error == EAGAIN ? "it is not keeping up" : strerror(error),
	       destination->kind->remedy(error));
}

void outage_watch(struct outage *outage, const struct destination *destination, uint64_t dropped)
{
	uint64_t faults = destination->faults;

	if (faults != outage->faults || dropped != outage->dropped) {
		if (!outage->ongoing)
			announce(destination,
			         faults != outage->faults ? destination->error : EAGAIN);
		*outage = (struct outage){.ongoing = true,
		                          .faults = faults,
		                          .dropped = dropped,
		                          .delivered = destination->delivered};
	} else if (outage->ongoing && destination->delivered != outage->delivered) {
		uint64_t now = system_clock(CLOCK_MONOTONIC);

		if (outage->recovering_since == 0)
			outage->recovering_since = now;
		outage->ongoing = now - outage->recovering_since < OVER_AFTER;
	}
}
