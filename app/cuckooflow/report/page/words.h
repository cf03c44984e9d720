/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers and times as the page words them. Times are microseconds since 1970, shown in UTC. */
#ifndef APP_PAGE_WORDS_H
#define APP_PAGE_WORDS_H

#include <stdint.h>

/* Returned by value, so that several can be arguments of one call. */
struct words {
	char text[64];
};

/*
 * `format` is one of: count (1,234), packets (1,234 packets), flows, size (1.23 kB), short (1.23k),
 * rate (1,234 or 0.12), share (of 1, as 12%) and duration (of microseconds). Any other gives bare
 * digits.
 */
struct words word_number(const char *format, double number);
/* `pattern` is strftime()'s. */
struct words word_time(const char *pattern, uint64_t time);
/* With the date or the milliseconds, if a run from `first` to `last` needs them. */
struct words word_moment(uint64_t time, uint64_t first, uint64_t last);

#endif
