/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading the JSON of a report. What is absent reads as zero, or as empty. */
#ifndef APP_PAGE_MEMBERS_H
#define APP_PAGE_MEMBERS_H

#include <jansson.h>

static inline double number_in(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

static inline const char *text_in(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "";
}

/* Of the elements from `from` to before `to`, in the array `name`. */
static inline double sum_in(const json_t *object, const char *name, size_t from, size_t to)
{
	double sum = 0;

	for (size_t i = from; i < to; i++)
		sum += json_number_value(json_array_get(json_object_get(object, name), i));
	return sum;
}

static inline double share_of(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

#endif
