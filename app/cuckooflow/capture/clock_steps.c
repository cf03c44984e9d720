/* SPDX-License-Identifier: BSD-3-Clause */
#include "clock_steps.h"

#define WARNINGS_MAX 10U

void clock_step_warn(uint64_t *count, const char *file, uint64_t packet, struct clock_step step)
{
	static const char *const meanings[] = {
		[STEP_AHEAD] =
			"ahead of the clock, which steps with it, so timeouts end flows there; "
			"if that is no real gap, shift the times with editcap -t",
		[STEP_BACK] =
			"behind the one before it; the clock does not go back, so timeouts wait "
			"for later times: sort it with reordercap, or shift it with editcap -t",
		[STEP_STRAY] =
			"ahead of the clock, and the next goes back again; it is counted, but "
			"does not move the clock",
	};
	uint64_t seconds = (step.size + MICROS_PER_SECOND / 2) / MICROS_PER_SECOND;
	double hours = (double)seconds / 3600;
	char number[COUNT_TEXT_SIZE];
	char size[COUNT_TEXT_SIZE];

	if (++*count <= WARNINGS_MAX)
		report("%s: warning: packet %s is %s s (%.1f %s) %s", file,
		       format_count(number, packet), format_count(size, seconds),
		       hours < 48 ? hours : hours / 24, hours < 48 ? "hours" : "days",
		       meanings[step.kind]);
}

void clock_steps_conclude(uint64_t count)
{
	char more[COUNT_TEXT_SIZE];

	if (count > WARNINGS_MAX)
		report("warning: the clock has %s more step%s of over an hour; tshark -Y "
		       "'frame.time_delta > 3600 || frame.time_delta < -3600' lists a file's",
		       format_count(more, count - WARNINGS_MAX), plural(count - WARNINGS_MAX));
}
