/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What makes the page. The sentences are in page.html, which is filled from the report, and a view
 * is what has to be worked out for a part of it. Every list that is shown is bounded, however long
 * its source is. Times are microseconds since 1970, and are shown in UTC.
 */
#ifndef APP_PAGE_VIEW_H
#define APP_PAGE_VIEW_H

#include <math.h>

#include "../rows.h"
#include "text/text.h"

#define SECOND ((uint64_t)MICROS_PER_SECOND)
#define DAY (86400 * SECOND)

static inline bool text_is(const json_t *object, const char *name, const char *text)
{
	return strcmp(text_in(object, name), text) == 0;
}

static inline double share_of(double part, double whole)
{
	return whole > 0 ? fmin(part / whole, 1) : 0;
}

/* words.c */

/* Returned by value, so that several can be arguments of one call. */
struct words {
	char text[80];
};

/*
 * `format` is one of: count (1,234), packets (1,234 packets), flows, size (1.23 kB), bits (1.23
 * Mbit/s), short (1.23k), rate (1,234 or 0.12), about (12,300), share (of 1, as 12%), percent (the
 * same for a style) and duration (of microseconds). Any other gives bare digits.
 */
struct words word_number(const char *format, double number);
/* `pattern` is strftime()'s. */
struct words word_time(const char *pattern, uint64_t time);
/* With the date or the milliseconds, if the `run` needs them. */
struct words word_moment(uint64_t time, const json_t *run);
uint64_t time_in(const json_t *object, const char *name);

/* chart.c: rates by verdict. Places are percentages, so that a chart fits any width. */
json_t *charts_view(const json_t *report);

/*
 * template.c: fills an HTML template from JSON. Every value is escaped, and a long one is
 * shortened.
 *
 *   {{a.b}}            a member of the innermost object that has `a`, or an element by number
 *   {{.}} {{@first}}   the value at hand, and whether it is the first of its array
 *   {{a+b}} {{a/b}}    the sum, and the share
 *   {{#a=text}}        whether it is that text or number
 *   {{a|view}}         what that view makes of any of the above
 *   {{#a}}...{{/a}}    once for each element of an array, or once unless it is null, 0 or empty
 *   {{^a}}...{{/a}}    once if the above would give nothing
 *   {{?a}}...{{/a}}    once if it would give something
 *   {{=a}}...{{/a}}    defines a part, which {{>a}} inserts
 *   {{&a}}             a string that the program made, at any length
 */
struct expansion {
	FILE *out;
	const char *template;
	json_t *values;
	json_t *(*apply_view)(const char *name, const json_t *value, const json_t *values);
};

void template_expand(const struct expansion *self);

#endif
