/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the stretch of a run that looks most like a flood, and what the report knows of it. */
#ifndef APP_PAGE_SURGE_H
#define APP_PAGE_SURGE_H

#include "series.h"

/* The steps from `from` to before `to`. They are equal if no stretch stands out. */
struct surge {
	unsigned from;
	unsigned to;
};

struct surge surge_find(const struct series *series);
/* For the template. NULL if there is neither a surge nor one address under a steady load. */
json_t *surge_view(const json_t *report, const struct series *series, struct surge surge);

#endif
