/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What makes the page. The sentences are in page.html, and a view is the JSON that fills a part of
 * it. Every list in a view is bounded, however long its source is. Times are microseconds since
 * 1970, and are shown in UTC.
 */
#ifndef APP_PAGE_VIEW_H
#define APP_PAGE_VIEW_H

#include <math.h>

#include "stats/members.h"
#include "text/text.h"

/* What is absent reads as zero. */
static inline double number_in(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

static inline bool text_is(const json_t *object, const char *name, const char *text)
{
	return strcmp(text_in(object, name), text) == 0;
}

static inline double share_of(double part, double whole)
{
	return whole > 0 ? fmin(part / whole, 1) : 0;
}

/* Of the elements of an array from `from` to before `to`. */
static inline double sum_of(const json_t *array, size_t from, size_t to)
{
	double sum = 0;

	for (size_t i = from; i < to && i < json_array_size(array); i++)
		sum += json_number_value(json_array_get(array, i));
	return sum;
}

/* words.c */

/* Returned by value, so that several can be arguments of one call. */
struct words {
	char text[80];
};

/*
 * `format` is one of: count (1,234), packets (1,234 packets), flows, size (1.23 kB), bits (1.23
 * Mbit/s), short (1.23k), rate (1,234 or 0.12), about (12,300), share (of 1, as 12%) and duration
 * (of microseconds). Any other gives bare digits.
 */
struct words word_number(const char *format, double number);
/* `pattern` is strftime()'s. */
struct words word_time(const char *pattern, uint64_t time);
/* With the date or the milliseconds, if the `run` needs them. */
struct words word_moment(uint64_t time, const json_t *run);
uint64_t time_in(const json_t *object, const char *name);

/* tables.c */

/* The `room` rows with the most of `measure`, most first, and the earlier of equals. */
json_t *largest(const json_t *rows, const char *measure, size_t room);
bool holds(const json_t *rows, const json_t *row);
/* A copy of the row, with the members of `more`, which it takes over. */
json_t *extended(const json_t *row, json_t *more);
/* Of a row with `source` and `line`. It also says what kind of decider that is. */
json_t *decider_view(const json_t *row);
json_t *drops_view(const json_t *report);
/* Of an object with `rules` and `stats`: the busiest rows, and those that matched nothing. */
json_t *rules_view(const json_t *policy);
json_t *talkers_view(const json_t *talkers);
json_t *flows_view(const json_t *flows);
/* A diff's groups, under their kinds. */
json_t *groups_view(const json_t *changes);

/* incidents.c: the largest, in the order in which they began. */
json_t *incidents_view(const json_t *report);

/* chart.c: rates by verdict. Places are percentages, so that a chart fits any width. */
json_t *charts_view(const json_t *report);

/*
 * template.c: fills an HTML template from JSON. Every value is escaped, and a long one is
 * shortened.
 *
 *   {{a.b}}            a member of the innermost object that has `a`; {{.}} is the value itself
 *   {{a|format}}       a number, as word_number() writes it
 *   {{#a}}...{{/a}}    once for each element of an array, or once unless it is null, 0 or empty
 *   {{^a}}...{{/a}}    once if the above would give nothing
 *   {{?a}}...{{/a}}    once if it would give something
 *   {{=a}}...{{/a}}    defines a part, which {{>a}} inserts
 *   {{&a}}             a string that the program made, at any length
 */
void template_expand(FILE *out, const char *template, const json_t *values);

#endif
