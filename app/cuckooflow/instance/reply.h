/* SPDX-License-Identifier: BSD-3-Clause */
/* The outcome of a command, as the JSON object that its client gets. */
#ifndef APP_REPLY_H
#define APP_REPLY_H

#include "stats/members.h"
#include "text/text.h"

/* {"ok": false, "error": TEXT} */
PRINTF_LIKE(1, 2) static inline json_t *failure(const char *format, ...)
{
	va_list arguments;
	json_t *text;

	va_start(arguments, format);
	text = json_vsprintf(format, arguments);
	va_end(arguments);
	return json_pack("{sb so}", "ok", false, "error",
	                 text ? text : json_string("the request is not UTF-8"));
}

/* {"ok": true, NAME: VALUE}, taking the value over. */
static inline json_t *success(const char *name, json_t *value)
{
	return json_pack("{sb so}", "ok", true, name, value);
}

/* A ttl, rounded up so that only "never" is 0. */
static inline json_t *seconds_left(uint64_t micros)
{
	return json_integer(
		(json_int_t)(micros / MICROS_PER_SECOND + (micros % MICROS_PER_SECOND != 0)));
}

#endif
