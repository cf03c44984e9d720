/* SPDX-License-Identifier: BSD-3-Clause */
/* The lists of the page, for the template. Each is bounded, however long its source is. */
#ifndef APP_PAGE_TABLES_H
#define APP_PAGE_TABLES_H

#include "series.h"

/* A copy of a row with `source` and `line`, which also says what kind of decider it is. */
json_t *decider_view(const json_t *row);
/* Those that dropped more than `least` packets in the span, most first. */
json_t *droppers_view(const json_t *timeline, const struct step *span, size_t room, double least);
/* Of an object with `rules` and `stats`: the busiest rows, and those that matched nothing. */
json_t *rules_view(const json_t *policy);
json_t *talkers_view(const json_t *talkers);
json_t *flows_view(const json_t *flows);
json_t *inputs_view(const json_t *inputs);
/* A diff's groups, under their kinds. */
json_t *groups_view(const json_t *changes);

#endif
