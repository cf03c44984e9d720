/* SPDX-License-Identifier: BSD-3-Clause */
/* The ways to show what changed between two replies. */
#ifndef CTL_VIEWS_H
#define CTL_VIEWS_H

#include <jansson.h>
#include <stdint.h>

struct sample {
	json_t *content; /* the statistics, or an array of rows; NULL before the first reply */
	double seconds; /* on a clock that never steps */
	uint64_t calendar_micros;
};

typedef void view(const struct sample *now, const struct sample *before);

/* For a terminal. */
view draw_stats, draw_top, draw_talkers;
/* One line each, and none until there are rates. */
view print_stats_line, print_stats_object;

#endif
