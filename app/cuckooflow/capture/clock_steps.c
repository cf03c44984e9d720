/* SPDX-License-Identifier: BSD-3-Clause */
#include "clock_steps.h"

void clock_warnings_add(struct clock_warnings *warnings, struct clock_warning warning)
{
	if (warnings->count < CLOCK_WARNINGS_MAX)
		warnings->first[warnings->count] = warning;
	warnings->count++;
}

static void report_step(const struct clock_warning *warning)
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
	uint64_t seconds = (warning->step.size + MICROS_PER_SECOND / 2) / MICROS_PER_SECOND;
	double hours = (double)seconds / 3600;
	char number[COUNT_TEXT_SIZE];
	char size[COUNT_TEXT_SIZE];

	report("%s: warning: packet %s is %s s (%.1f %s) %s", warning->file,
	       format_count(number, warning->packet), format_count(size, seconds),
	       hours < 48 ? hours : hours / 24, hours < 48 ? "hours" : "days",
	       meanings[warning->step.kind]);
}

void clock_warnings_report(struct clock_warnings *warnings)
{
	while (warnings->reported < warnings->count && warnings->reported < CLOCK_WARNINGS_MAX)
		report_step(&warnings->first[warnings->reported++]);
}

void clock_warnings_finish(struct clock_warnings *warnings)
{
	uint64_t more;
	char count[COUNT_TEXT_SIZE];

	clock_warnings_report(warnings);
	more = warnings->count - warnings->reported;
	if (more > 0)
		report("warning: the clock has %s more step%s of over an hour; tshark -Y "
		       "'frame.time_delta > 3600 || frame.time_delta < -3600' lists a file's",
		       format_count(count, more), plural(more));
}
