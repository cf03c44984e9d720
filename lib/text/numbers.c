/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers, durations and times to and from text. */
#include "text.h"

#include <time.h>

#define LAST_MICROSECOND_OF_9999 253402300799999999U
#define SECONDS_SIZE (sizeof("1970-01-01T00:00:00") - 1)
#define RECENT_SECONDS 128U

static const char *read_digits(const char *text, uint64_t *number)
{
	const char *at = text;

	for (*number = 0; *at >= '0' && *at <= '9'; at++) {
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *at - '0', number))
			return NULL;
	}
	return at == text ? NULL : at;
}

bool parse_number(const char *text, uint64_t max, uint64_t *number)
{
	const char *rest = read_digits(text, number);

	/* Not ".000": in much of the world that is a thousands separator. */
	return rest && *number <= max &&
	       (*rest == '\0' || strcmp(rest, ".0") == 0 || strcmp(rest, ".00") == 0);
}

const char *read_scaled(const char *text, uint64_t unit, uint64_t *number)
{
	const char *at = read_digits(text, number);

	if (!at || __builtin_mul_overflow(*number, unit, number))
		return NULL;
	if (*at == '.') {
		for (at++; unit > 1 && *at >= '0' && *at <= '9'; at++) {
			unit /= 10;
			if (__builtin_add_overflow(*number, unit * (uint64_t)(*at - '0'), number))
				return NULL;
		}
	}
	return at;
}

bool parse_count(const char *text, uint64_t max, uint64_t *count)
{
	const char *suffix = strpbrk(text, "KkMm");

	if (!suffix)
		return parse_number(text, max, count);
	return read_scaled(text, *suffix == 'K' || *suffix == 'k' ? 1000 : 1000000, count) ==
	               suffix &&
	       suffix[1] == '\0' && *count <= max;
}

bool parse_duration(const char *text, uint64_t max, uint64_t *seconds)
{
	static const char letters[] = "sSmhHdD";
	static const uint64_t units[] = {1, 1, 60, 3600, 3600, 86400, 86400};
	uint64_t thousandths;
	const char *end = read_scaled(text, 1000, &thousandths);
	const char *letter = end ? end + (*end == ' ') : "";

	if (!*letter || letter[1] || !strchr(letters, *letter))
		return !strpbrk(text, "Mm") && parse_count(text, max, seconds);
	if (__builtin_mul_overflow(thousandths, units[strchr(letters, *letter) - letters],
	                           &thousandths))
		return false;
	*seconds = thousandths / 1000;
	return thousandths % 1000 == 0 && *seconds <= max;
}

char *append_number(char *at, uint64_t number)
{
	char *end = at + 1;

	for (uint64_t rest = number / 10, power = 1; power <= rest; power *= 10)
		end++;
	for (char *digit = end; digit > at; number /= 10)
		*--digit = (char)('0' + number % 10);
	return end;
}

const char *format_count(char text[COUNT_TEXT_SIZE], uint64_t count)
{
	char digits[COUNT_TEXT_SIZE];
	size_t length = (size_t)(append_number(digits, count) - digits);
	char *at = text;

	for (size_t i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	*at = '\0';
	return text;
}

const char *parse_ttl(const char *text, uint32_t *seconds)
{
	uint64_t number = 0;

	if (*text && !parse_duration(text, UINT32_MAX, &number))
		return "is not a ttl; give whole seconds, a duration such as 10m or 2h, or 0 for "
		       "never";
	*seconds = (uint32_t)number;
	return NULL;
}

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
