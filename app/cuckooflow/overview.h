/* SPDX-License-Identifier: BSD-3-Clause */
/* Statistics for people to read. */
#ifndef APP_OVERVIEW_H
#define APP_OVERVIEW_H

#include "instance/instance.h"

/* The totals and the top flows, once, at the end of a run. */
void overview_print(FILE *out, const struct instance *instance);
/* One line for --stats-period. */
void overview_print_period(FILE *out, const struct stats *now, const struct stats *before,
                           double seconds);

#endif
