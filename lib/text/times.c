/* SPDX-License-Identifier: BSD-3-Clause */
#include "text.h"

#include <string.h>
#include <time.h>

#define LAST_MICROSECOND_OF_9999 253402300799999999U
#define SECONDS_SIZE (sizeof("1970-01-01T00:00:00") - 1)
#define RECENT_SECONDS 128U

/* strftime() would take a third of an export's time, and records share a few recent seconds. */
static const char *format_seconds(time_t seconds)
{
	static _Thread_local struct {
		time_t seconds;
		char text[SECONDS_SIZE + 1];
	} recent[RECENT_SECONDS];
	size_t i = (size_t)seconds % RECENT_SECONDS;
	struct tm utc;

	if (recent[i].seconds != seconds || !*recent[i].text) {
		recent[i].seconds = seconds;
		strftime(recent[i].text, sizeof(recent[i].text), "%FT%T", gmtime_r(&seconds, &utc));
	}
	return recent[i].text;
}

char *append_time(char *at, uint64_t micros)
{
	uint64_t shown = micros < LAST_MICROSECOND_OF_9999 ? micros : LAST_MICROSECOND_OF_9999;
	char *point =
		mempcpy(at, format_seconds((time_t)(shown / MICROS_PER_SECOND)), SECONDS_SIZE);

	/* The leading 1 keeps the zeros, and then gives way to the point. */
	append_number_quickly(point, MICROS_PER_SECOND + shown % MICROS_PER_SECOND);
	point[0] = '.';
	point[7] = 'Z';
	return point + 8;
}

const char *format_time(char text[TIME_TEXT_SIZE], uint64_t micros)
{
	*append_time(text, micros) = '\0';
	return text;
}
