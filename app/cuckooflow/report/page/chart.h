/* SPDX-License-Identifier: BSD-3-Clause */
/* The geometry of a chart of rates by verdict. Places are percentages, so it fits any width. */
#ifndef APP_PAGE_CHART_H
#define APP_PAGE_CHART_H

#include "surge.h"

/* The highest rate, in packets or bits a second. */
double chart_peak(const struct series *series, enum measure measure);
/* For the template. The scale reaches `peak`, and `side` is "before" or "after". */
json_t *chart_view(const struct series *series, enum measure measure, double peak,
                   struct surge surge, const char *side);

#endif
