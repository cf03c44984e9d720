/* SPDX-License-Identifier: BSD-3-Clause */
#include "text.h"

#include <string.h>
#include <time.h>

#define LAST_MICROSECOND_OF_9999 253402300799999999U
#define RECENT_SECONDS 128U

/* strftime() would take a third of an export's time, and records share a few recent seconds. */
static const char *format_seconds(time_t seconds)
{
	static _Thread_local struct {
		time_t seconds;
		char text[sizeof("1970-01-01T00:00:00")];
	} recent[RECENT_SECONDS];
	size_t i = (size_t)seconds % RECENT_SECONDS;
	struct tm utc;

	if (recent[i].seconds != seconds || !*recent[i].text) {
		recent[i].seconds = seconds;
		strftime(recent[i].text, sizeof(recent[i].text), "%FT%T", gmtime_r(&seconds, &utc));
	}
	return recent[i].text;
}

const char *format_time(char text[TIME_TEXT_SIZE], uint64_t micros)
{
	uint64_t shown = micros < LAST_MICROSECOND_OF_9999 ? micros : LAST_MICROSECOND_OF_9999;
	char *point = stpcpy(text, format_seconds((time_t)(shown / MICROS_PER_SECOND)));

	/* The leading 1 keeps the zeros, and then gives way to the point. */
	memcpy(append_number(point, MICROS_PER_SECOND + shown % MICROS_PER_SECOND), "Z", 2);
	*point = '.';
	return text;
}
