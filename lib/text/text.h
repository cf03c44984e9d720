/* SPDX-License-Identifier: BSD-3-Clause */
/* Text from and for people: numbers, messages, and other people's text made safe to show. */
#ifndef TEXT_TEXT_H
#define TEXT_TEXT_H

#include <endian.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t"
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(pattern, first) __attribute__((format(printf, pattern, first)))

#define MICROS_PER_SECOND 1000000U
#define TIME_TEXT_SIZE 32
#define COUNT_TEXT_SIZE 28
#define LABEL_BYTES_MAX 255U

#define OUT_OF_MEMORY "out of memory; free some and try again"

enum exit_status {
	EXIT_DONE,
	EXIT_FAILED, /* bad input, failed output, or no such flow */
	EXIT_USAGE,
	EXIT_CHANGED, /* diff --fail-on-change */
};

/* Decimal digits only, but for the ".0" that a spreadsheet or data frame adds. */
bool parse_number(const char *text, uint64_t max, uint64_t *number);
/* The same with an optional K (10^3) or M (10^6), which may follow a fraction: 1.5M. */
bool parse_count(const char *text, uint64_t max, uint64_t *count);

/* Seconds, which may have a K, or a number with s, m, h or d. */
bool parse_duration(const char *text, uint64_t max, uint64_t *seconds);
/* A number, which may have a fraction, times `unit`, a power of ten. Gives the end, or NULL. */
const char *read_scaled(const char *text, uint64_t unit, uint64_t *number);
/* With thousands separators. Returns `text`. */
const char *format_count(char text[COUNT_TEXT_SIZE], uint64_t count);
/* Writes the digits without a terminator, and returns their end. */
char *append_number(char *at, uint64_t number);

/* The same, with no branch on the length to mispredict. It may spoil 7 bytes past the end. */
static inline char *append_number_quickly(char *at, uint64_t number)
{
	uint64_t digits;
	uint64_t high;
	unsigned zeros;

	if (number >= 100000000)
		return append_number(at, number);
	/* Splits it into two lanes of four digits, then four of two, then eight of one. */
	digits = number / 10000 | number % 10000 << 32;
	high = digits * 10486 >> 20 & 0x0000007f0000007fU;
	digits = high | (digits - 100 * high) << 16;
	high = digits * 103 >> 10 & 0x000f000f000f000fU;
	digits = high | (digits - 10 * high) << 8;
	zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
	memcpy(at, &(uint64_t){htole64((digits | 0x3030303030303030U) >> 8 * zeros)}, 8);
	return at + 8 - zeros;
}

/* Likewise for microseconds since 1970, in RFC 3339 form. */
char *append_time(char *at, uint64_t micros);
/* Returns `text`. */
const char *format_time(char text[TIME_TEXT_SIZE], uint64_t micros);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* These three return NULL, or what is wrong, in words that follow the value. */
const char *parse_ttl(const char *text, uint32_t *seconds);
const char *label_problem(const char *label);
const char *any_label_problem(const char *label); /* it need not be known to be UTF-8 */

bool is_utf8(const char *text, size_t size);
/* Cuts spaces of any script from both ends, in place. */
char *trim(char *text);

/* Control characters, direction overrides and invalid bytes come out as escapes. */
void write_for_terminal(FILE *out, const char *text);
/* One that no spreadsheet takes for a formula. Only a terminal gets escapes: a file must load. */
void write_csv_field(FILE *out, const char *text, bool is_for_terminal);
/* Undoes the guard that write_csv_field() puts before such a field. */
const char *strip_formula_guard(const char *field);

/* Prints one line, safe for a terminal whatever the arguments hold. */
void write_line(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same on stderr, after the program's name. */
void report(const char *format, ...) PRINTF_LIKE(1, 2);
/* Reports each line of a message that libcuckooflow gave, and frees it. NULL is allowed. */
void report_lines(char *lines);

#endif
