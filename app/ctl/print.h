/* SPDX-License-Identifier: BSD-3-Clause */
/* Replies, on stdout. */
#ifndef CTL_PRINT_H
#define CTL_PRINT_H

#include <jansson.h>

/* On one line. */
void print_json(const json_t *object);
/* A line for each member. */
void print_members(json_t *object);
/* A flows file that also has the counters. The header goes by the first flow, or NULL. */
void print_flows_header(const json_t *flow);
void print_flows_row(const json_t *flow);

#endif
