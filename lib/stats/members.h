/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading the JSON of statistics and other answers, and printing it for people. */
#ifndef STATS_MEMBERS_H
#define STATS_MEMBERS_H

#include <jansson.h>

/* What is absent reads as zero, or as empty. */
static inline json_int_t count_in(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

static inline const char *text_in(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "";
}

/* A line for each member, on stdout. Empty texts are left out. */
void print_members(json_t *object);
/* A reply's messages and its error, on stderr. */
void report_reply(const json_t *reply);

/* The columns of a mitigation as a shell takes them: proto=udp dport='80 443'. A JSON string. */
json_t *match_to_text(json_t *match);

#endif
