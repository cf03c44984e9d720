/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <time.h>

#include "view.h"

PRINTF_LIKE(1, 2) static struct words say(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

static struct words counted(double number, const char *noun)
{
	char text[COUNT_TEXT_SIZE];
	const uint64_t count = (uint64_t)fmin(fmax(round(number), 0), 0x1p63);

	format_count(text, count);
	return noun ? say("%s %s%s", text, noun, plural(count)) : say("%s", text);
}

/* Three significant digits, and never an exponent. */
static struct words rounded(double number)
{
	struct words words;
	char *end;

	if (number >= 100 || number <= 0)
		return counted(number, NULL);
	words = say("%.*f", (int)fmin(2 - floor(log10(number)), 20), number);
	for (end = strchr(words.text, '\0'); end[-1] == '0';)
		end--;
	end[end[-1] == '.' ? -1 : 0] = '\0';
	return words;
}

static struct words with_prefix(double number, const char *gap, const char *unit)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
	size_t power = 0;

	for (; number >= 999.5 && power + 1 < ARRAY_SIZE(prefixes); power++)
		number /= 1000;
	return say("%s%s%s%s", rounded(number).text, gap, prefixes[power], unit);
}

/* Rounding must not turn some into none, or most into all. */
static struct words share(double part)
{
	if (part > 0 && part < 0.001)
		return say("<0.1%%");
	if (part < 1 && part > 0.999)
		return say(">99.9%%");
	return say("%.*f%%", (part > 0 && part < 0.1) || (part > 0.99 && part < 1), part * 100);
}

/* For estimates, whose further digits would mislead. */
static struct words about(double number)
{
	const double unit = pow(10, fmax(floor(log10(fmax(number, 1))) - 2, 0));

	return counted(round(number / unit) * unit, NULL);
}

/* From two minutes on, it is in whole units of two sizes, as in 4 minutes 50 seconds. */
static struct words duration(double micros)
{
	static const struct unit {
		const char *name;
		double seconds;
	} units[] = {{"day", 86400}, {"hour", 3600}, {"minute", 60}, {"second", 1}};
	const double seconds = micros / MICROS_PER_SECOND;
	const struct words few = rounded(seconds < 1 ? micros / 1000 : seconds);

	for (const struct unit *unit = units; unit + 1 < units + ARRAY_SIZE(units); unit++) {
		const double whole = round(seconds / unit[1].seconds) * unit[1].seconds;
		const double rest = fmod(whole, unit->seconds) / unit[1].seconds;

		if (whole >= 2 * unit->seconds)
			return say("%s%s%s", counted(floor(whole / unit->seconds), unit->name).text,
			           rest > 0 ? " " : "",
			           rest > 0 ? counted(rest, unit[1].name).text : "");
	}
	return say("%s %ssecond%s", few.text, seconds < 1 ? "milli" : "",
	           strcmp(few.text, "1") ? "s" : "");
}

struct words word_number(const char *format, double number)
{
	if (strcmp(format, "count") == 0)
		return counted(number, NULL);
	if (strcmp(format, "packets") == 0)
		return counted(number, "packet");
	if (strcmp(format, "flows") == 0)
		return counted(number, "flow");
	if (strcmp(format, "size") == 0)
		return with_prefix(number, " ", "B");
	if (strcmp(format, "bits") == 0)
		return with_prefix(number, " ", "bit/s");
	if (strcmp(format, "about") == 0)
		return about(number);
	if (strcmp(format, "short") == 0)
		return with_prefix(number, "", "");
	if (strcmp(format, "rate") == 0)
		return rounded(number);
	if (strcmp(format, "share") == 0)
		return share(number);
	if (strcmp(format, "percent") == 0)
		return say("%.2f%%", 100 * number);
	if (strcmp(format, "duration") == 0)
		return duration(number);
	return say("%.*f", number == floor(number) ? 0 : 2, number);
}

struct words word_time(const char *pattern, uint64_t time)
{
	const time_t seconds = (time_t)(time / MICROS_PER_SECOND);
	struct words words = {""};
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		strftime(words.text, sizeof(words.text), pattern, &parts);
	return words;
}

uint64_t time_in(const json_t *object, const char *name)
{
	struct tm parts = {0};
	const char *rest = strptime(text_in(object, name), "%Y-%m-%dT%T.", &parts);

	return rest ? (uint64_t)timegm(&parts) * MICROS_PER_SECOND + strtoul(rest, NULL, 10) : 0;
}

struct words word_moment(uint64_t time, const json_t *run)
{
	const uint64_t first = time_in(run, "first");
	const uint64_t last = time_in(run, "last");
	const char *pattern = first / DAY == last / DAY ? "%T" : "%-d %b %Y %T";

	return last > first && last - first < 10 * MICROS_PER_SECOND
	               ? say("%s.%03u", word_time(pattern, time).text,
	                     (unsigned)(time / 1000 % 1000))
	               : word_time(pattern, time + MICROS_PER_SECOND / 2);
}
