/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading a report's numbers, to reckon with. What is absent reads as zero. */
#ifndef APP_PAGE_FIGURES_H
#define APP_PAGE_FIGURES_H

#include "stats/members.h"

static inline double number_in(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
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
